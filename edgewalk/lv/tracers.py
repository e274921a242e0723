"""From First-P-Net's maps to contours: by an agent's walk, or straight from the maps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour, rescale
from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.lv.maps import OWN_SLICE
from edgewalk.networks.blocks import resize
from edgewalk.networks.q_networks import QNetwork, perceptron
from edgewalk.networks.resnets import next_p_net_body
from edgewalk.networks.unet import CAVITY_MAP, OUTER_MAP, Maps
from edgewalk.rl import grid_tracing, radial_tracing
from edgewalk.rl.environment import Environment
from edgewalk.rl.grid_tracing import GridTracing
from edgewalk.rl.radial_tracing import RADII, RADIUS, RAY, RadialTracing, directions, true_radii, unroll
from edgewalk.rl.rollout import rollout
from edgewalk.settings.lv import AGENT_FEATURES, TracerSettings

RIDGE_RAYS = 64  # points of a contour that is read straight from an edge map
# For a region's centre. Both are judgements.
FAINT_REGION_DEPTH = 1  # in logits: a faint region is taken to reach this far below its peak
REGION_SHARPNESS = 4  # multiplies the logits, so that the wide background weighs next to nothing

# The layers that are unrolled for the radial agent. First-P-Net's features follow them.
GREY, CAVITY_REGION, OUTER_REGION, CAVITY_EDGE, OUTER_EDGE, FIRST_FEATURE = range(6)
# One agent walks both contours, so it is shown the maps of its own contour in the same places.
LAYERS_SEEN = {
    CAVITY_MAP: (GREY, CAVITY_REGION, OUTER_REGION, CAVITY_EDGE),
    OUTER_MAP: (GREY, OUTER_REGION, CAVITY_REGION, OUTER_EDGE),
}


@dataclass
class Trace:
    """One crop's contours, in its pixels."""

    cavity: np.ndarray = field(default_factory=lambda: NO_CONTOUR)
    outer: np.ndarray = field(default_factory=lambda: NO_CONTOUR)
    walk: np.ndarray = field(default_factory=lambda: NO_CONTOUR)  # round the cavity, from the first point on
    closed: bool = True
    right_ventricle: np.ndarray = field(default_factory=lambda: NO_CONTOUR)


class Examples(NamedTuple):
    """Crops to learn from, with soft masks (n, 2, y, x) of the cavity and the outer contour."""

    crops: Tensor
    maps: Maps
    masks: Tensor


def first_points(edge: Tensor, size: int) -> Tensor:
    """Find the highest cell of each edge map (n, y, x), as (x, y) in pixels of a crop of `size`."""
    map_side = edge.shape[-1]
    highest = edge.flatten(1).argmax(dim=1)
    column = highest % map_side
    row = highest // map_side
    return (torch.stack([column, row], dim=1) + 0.5) * (size / map_side) - 0.5


def trace_without_agent(maps: Maps, size: int) -> list[Trace]:
    """Outline the region maps or, where there is only an edge map, follow its ridge round the crop's centre."""
    if maps.region is not None:
        return [_outline_regions(logits) for logits in maps.region.cpu().numpy()]
    assert maps.edge is not None
    return [Trace(cavity=ridge) for ridge in _ridges(_channel(maps.edge, CAVITY_MAP), size)]


def _outline_regions(logits: np.ndarray) -> Trace:
    cavity = largest_contour(logits[CAVITY_MAP], level=0)
    outer = largest_contour(logits[OUTER_MAP], level=0)
    return Trace(cavity, outer, closed=len(cavity) > 0)


def _ridges(edge: Tensor, size: int) -> np.ndarray:
    """Find the highest point of each edge map (n, 1, y, x) along rays from the crop's centre."""
    centres = edge.new_full((len(edge), 2), (size - 1) / 2)
    along_rays = unroll(resize(edge, size), centres, RIDGE_RAYS).squeeze(-1)
    pixels_per_sample = size / 2 / RADII
    radii = along_rays.argmax(dim=2) * pixels_per_sample
    points = centres[:, None] + radii[..., None] * directions(RIDGE_RAYS, radii.device)
    return points.cpu().numpy()


def _channel(images: Tensor, index: int) -> Tensor:
    """Take one channel, as (n, 1, y, x)."""
    return images[:, index : index + 1]


class Tracer(nn.Module, ABC):
    """Next-P-Net with the environment that it walks in."""

    network: QNetwork

    @abstractmethod
    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        """Gather batches of labelled crops into one environment that gives rewards."""

    @abstractmethod
    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        """Walk round the cavity of each crop that has one and, with `walls`, round its outer contour."""


class _RadialScenes(NamedTuple):
    """What the radial agent can see of a batch of crops."""

    centres: Tensor  # (n, 2), from which the rays start
    layers: Tensor  # (n, ray, radius, layer)

    def seen_for(self, contour: int) -> Tensor:
        """Pick the layers that the agent is shown while it walks the cavity's or the outer contour."""
        features = range(FIRST_FEATURE, self.layers.shape[-1])
        return self.layers[..., [*LAYERS_SEEN[contour], *features]].half()


class RadialTracer(Tracer):
    """The default agent. It walks a lap round the cavity, then one round the wall."""

    def __init__(self, settings: TracerSettings) -> None:
        super().__init__()
        self.rules = settings.radial
        self.epsilon = settings.test_epsilon
        layer_count = len(LAYERS_SEEN[CAVITY_MAP])
        if self.rules.features:
            layer_count += AGENT_FEATURES
        body = perceptron(radial_tracing.observation_size(layer_count), settings.width)
        self.network = QNetwork(body, settings.width, len(self.rules.moves), settings.dueling)

    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        seen, centres, is_outer, truth = [], [], [], []
        for crops, maps, masks in examples:
            crop_size = crops.shape[-1]
            is_labelled = masks.amax(dim=(2, 3)) > 0.5
            scenes = self._scenes(crops, maps, has_cavity=is_labelled[:, CAVITY_MAP])
            for contour in (CAVITY_MAP, OUTER_MAP):
                keep = is_labelled[:, contour].clone()
                if contour == OUTER_MAP:
                    keep[1::2] = False  # the cavity matters more, so it gets twice the scenes
                seen.append(scenes.seen_for(contour)[keep])
                centres.append(scenes.centres[keep])
                is_outer.append(torch.full_like(keep, contour == OUTER_MAP)[keep])
                truth.append(true_radii(masks[:, contour], scenes.centres, self.rules.rays)[keep])
        return RadialTracing(
            self.rules, torch.cat(seen), torch.cat(centres), torch.cat(is_outer), crop_size, truth=torch.cat(truth)
        )

    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        assert maps.edge is not None
        crop_size = crops.shape[-1]
        last_lap = slice(-self.rules.rays, None)  # what comes before it is the lead-in
        scenes = self._scenes(crops, maps, has_cavity)

        cavity_walks, cavity_radii = self._walk(scenes, CAVITY_MAP, maps.edge, crop_size)
        traces = []
        for walk, crop_has_cavity in zip(cavity_walks, has_cavity.tolist(), strict=True):
            traces.append(Trace(cavity=walk[last_lap], walk=walk) if crop_has_cavity else Trace())

        if walls:
            inner_radii = cavity_radii * has_cavity[:, None]
            outer_walks, _ = self._walk(scenes, OUTER_MAP, maps.edge, crop_size, inner_radii)
            for trace, walk in zip(traces, outer_walks, strict=True):
                trace.outer = walk[last_lap]
        return traces

    def _scenes(self, crops: Tensor, maps: Maps, has_cavity: Tensor) -> _RadialScenes:
        """Unroll each crop and its maps round the centre of its cavity or, without one, of its muscle."""
        assert maps.region is not None and maps.edge is not None
        logits = torch.where(has_cavity[:, None, None], maps.region[:, CAVITY_MAP], maps.region[:, OUTER_MAP])
        centres = self._centres(logits)
        # All are scaled to about the range of the grey values. Trained weights depend on these scales.
        layers = [_channel(crops, OWN_SLICE), (maps.region / 3).tanh(), maps.edge.sigmoid()]
        if self.rules.features:
            assert maps.features is not None
            layers.append(maps.features / 2)
        return _RadialScenes(centres, unroll(torch.cat(layers, dim=1), centres, self.rules.rays))

    def _centres(self, logits: Tensor) -> Tensor:
        return centres_of_mass(logits)

    def _walk(
        self, scenes: _RadialScenes, contour: int, edge: Tensor, crop_size: int, inner_radii: Tensor | None = None
    ) -> tuple[np.ndarray, Tensor]:
        """Walk one contour of each scene. Returns all points walked, and the last lap's radius on each ray."""
        is_outer = scenes.centres.new_full((len(edge),), contour == OUTER_MAP, dtype=torch.bool)
        env = RadialTracing(self.rules, scenes.seen_for(contour), scenes.centres, is_outer, crop_size, inner_radii)
        start = env.start(first_points(edge[:, contour], crop_size))
        states = rollout(self.network, env, start, self.epsilon).states
        lap = states[:, -self.rules.rays :]
        radii = lap.new_zeros(len(lap), self.rules.rays).scatter(1, lap[..., RAY].long(), lap[..., RADIUS])
        return env.position(states).cpu().numpy(), radii


class RightTracer(RadialTracer):
    """The right ventricle's agent. Its crops are cut so that their middle is the best centre."""

    def _centres(self, logits: Tensor) -> Tensor:
        return logits.new_full((len(logits), 2), (logits.shape[-1] - 1) / 2)


def centres_of_mass(logits: Tensor) -> Tensor:
    """Find the (x, y) centre of each square region map (n, y, x)."""
    # Relative to the peak, so that a faint region still has a centre.
    peak = logits.amax(dim=(1, 2), keepdim=True)
    level = (peak - FAINT_REGION_DEPTH).clamp(max=0)
    weight = (REGION_SHARPNESS * (logits - level)).sigmoid()
    coordinates = torch.arange(logits.shape[-1], device=logits.device)
    x_moment = (weight.sum(dim=1) * coordinates).sum(dim=1)
    y_moment = (weight.sum(dim=2) * coordinates).sum(dim=1)
    return torch.stack([x_moment, y_moment], dim=1) / weight.sum(dim=(1, 2))[:, None]


class GridTracer(Tracer):
    """The paper's agent. It traces the cavity alone."""

    def __init__(self, settings: TracerSettings) -> None:
        super().__init__()
        self.rules = settings.grid
        self.epsilon = settings.test_epsilon
        layer_count = 1 + len(self.rules.layers)  # grey is always shown
        body = next_p_net_body(layer_count, settings.width)
        body_outputs = 8 * settings.width
        self.network = QNetwork(body, body_outputs, len(grid_tracing.NEIGHBOURS), settings.dueling, float32_head=True)

    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        greys, edges, cavities = [], [], []
        for crops, maps, masks in examples:
            assert maps.edge is not None
            cavity = resize(_channel(masks, CAVITY_MAP), PAPER_CROP_SIZE).squeeze(1) > 0.5
            has_cavity = cavity.flatten(1).any(dim=1)
            greys.append(_channel(crops, OWN_SLICE)[has_cavity])
            edges.append(_channel(maps.edge, CAVITY_MAP)[has_cavity].sigmoid())
            cavities.append(cavity[has_cavity])
        return GridTracing(self.rules, torch.cat(greys), torch.cat(edges), torch.cat(cavities))

    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        assert maps.edge is not None
        env = GridTracing(self.rules, _channel(crops, OWN_SLICE), _channel(maps.edge, CAVITY_MAP).sigmoid())
        start = env.start(first_points(maps.edge[:, CAVITY_MAP], PAPER_CROP_SIZE))
        walks = rollout(self.network, env, start, self.epsilon)
        paths = rescale(env.position(walks.states).cpu().numpy(), crops.shape[-1] / PAPER_CROP_SIZE)
        steps = walks.lengths.tolist()
        closed = env.is_closed(walks.states[:, -1]).tolist()
        traces = []
        for index, crop_has_cavity in enumerate(has_cavity.tolist()):
            walk = paths[index, : steps[index] + 1]
            traces.append(Trace(cavity=walk, walk=walk, closed=closed[index]) if crop_has_cavity else Trace())
        return traces
