"""The pin agent: it retraces a contour through the points that a user has put on its border."""

import torch
from torch import Tensor, nn

from edgewalk.lv.maps import OWN_SLICE
from edgewalk.networks.q_networks import QNetwork, perceptron
from edgewalk.networks.unet import CAVITY_MAP, OUTER_MAP, Maps
from edgewalk.rl.pin_curves import NARROW, Pins, through_pins
from edgewalk.rl.pinned_tracing import (
    LOGIT_SCALE,
    OBSERVATION_SIZE,
    OFFSET,
    RAY,
    SCENE,
    PinnedTracing,
    PinScenes,
    guides_of,
)
from edgewalk.rl.radial_tracing import unroll
from edgewalk.rl.rollout import rollout
from edgewalk.settings.lv import PinSettings

CAVITY_KIND, OUTER_KIND, RIGHT_KIND = range(3)
LARGEST_LOGIT = 12  # beyond it, networks differ in ways that say nothing about the border


def pin_views(crops: Tensor, maps: Maps, kind: int, centres: Tensor, rays: int) -> Tensor:
    """Unroll what the agent sees of one kind of contour. The right ventricle has the cavity's place in its own maps."""
    assert maps.region is not None and maps.edge is not None
    own, other = (OUTER_MAP, CAVITY_MAP) if kind == OUTER_KIND else (CAVITY_MAP, OUTER_MAP)
    regions = maps.region.clamp(-LARGEST_LOGIT, LARGEST_LOGIT) / LOGIT_SCALE
    layers = [crops[:, OWN_SLICE], regions[:, own], regions[:, other], maps.edge[:, own].sigmoid()]
    return unroll(torch.stack(layers, dim=1), centres, rays).half()


class PinTracer(nn.Module):
    def __init__(self, settings: PinSettings) -> None:
        super().__init__()
        self.rules = settings.rules
        body = perceptron(OBSERVATION_SIZE, settings.width)
        self.network = QNetwork(body, settings.width, len(self.rules.moves), settings.dueling)

    def retrace(self, views: Tensor, kind: Tensor, unpinned: Tensor, pins: Pins) -> Tensor:
        """Give the radii (n, ray) of contours through their pins: the mean of a walk each way round."""
        count = len(views)
        mirrored_pins = pins._replace(turns=-pins.turns % 1)
        both_ways = PinScenes(
            view=torch.arange(2 * count, device=views.device),
            kind=kind.repeat(2),
            unpinned=torch.cat([unpinned, _mirrored(unpinned)]),
            pins=Pins(*map(torch.cat, zip(pins, mirrored_pins, strict=True))),
        )
        one_way, other_way = self._walk(torch.cat([views, _mirrored(views)]), both_ways).split(count)
        return through_pins((one_way + _mirrored(other_way)) / 2, pins, NARROW)

    def _walk(self, views: Tensor, scenes: PinScenes) -> Tensor:
        """Walk each lap in overlapping stretches at once, which takes a fraction of the steps, and average them."""
        guides = guides_of(views, scenes)
        env = PinnedTracing(self.rules, views, guides)
        first_rays = torch.arange(0, self.rules.rays, self.rules.start_every, device=views.device)
        start = env.start(*torch.cartesian_prod(scenes.view, first_rays).unbind(dim=1))
        states = rollout(self.network, env, start).states[:, 1 + self.rules.lead_in :].flatten(0, 1)
        places = (states[:, SCENE] * self.rules.rays + states[:, RAY]).long()
        offsets = torch.zeros_like(guides.control).flatten()
        offsets.scatter_reduce_(0, places, states[:, OFFSET], "mean", include_self=False)
        return guides.control + offsets.view_as(guides.control)


def _mirrored(by_ray: Tensor) -> Tensor:
    """Reverse the rays of (n, ray, ...), keeping the first in place."""
    return by_ray.flip(1).roll(1, dims=1)
