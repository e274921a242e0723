"""From First-P-Net's maps to contours: by an agent's walk, or straight from the maps."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour, rescale
from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.networks.blocks import resize
from edgewalk.networks.q_networks import QNetwork, perceptron
from edgewalk.networks.resnets import next_p_net_body
from edgewalk.networks.unet import Maps
from edgewalk.rl import grid_tracing, radial_tracing
from edgewalk.rl.environment import Environment
from edgewalk.rl.grid_tracing import GridTracing
from edgewalk.rl.radial_tracing import RADII, RADIUS, RAY, RadialTracing, directions, true_radii, unroll
from edgewalk.rl.rollout import rollout
from edgewalk.settings.lv import AGENT_FEATURES, TracerSettings


@dataclass
class Trace:
    """One crop's contours, in its pixels."""

    cavity: np.ndarray = field(default_factory=lambda: NO_CONTOUR)
    outer: np.ndarray = field(default_factory=lambda: NO_CONTOUR)
    walk: np.ndarray = field(default_factory=lambda: NO_CONTOUR)  # round the cavity, from the first point on
    closed: bool = True


class Examples(NamedTuple):
    """Crops to learn from, with soft masks (n, 2, y, x) of the cavity and the outer contour."""

    crops: Tensor
    maps: Maps
    masks: Tensor


def first_points(edge: Tensor, size: int) -> Tensor:
    """The highest cell of each edge map (n, y, x), in pixels of a crop of `size`."""
    cell, side = edge.flatten(1).argmax(1), edge.shape[-1]
    return (torch.stack([cell % side, cell // side], 1) + 0.5) * (size / side) - 0.5


def trace_without_agent(maps: Maps, size: int) -> list[Trace]:
    """The region map's outline or, where there is only an edge map, its ridge round the crop's centre."""
    if maps.region is not None:
        outlines = [[largest_contour(logits, 0) for logits in pair] for pair in maps.region.cpu().numpy()]
        return [Trace(cavity, outer, closed=len(cavity) > 0) for cavity, outer in outlines]
    assert maps.edge is not None
    centres = maps.edge.new_full((len(maps.edge), 2), (size - 1) / 2)
    radii = unroll(resize(maps.edge[:, :1], size), centres, 64)[..., 0].argmax(2) * (size / 2 / RADII)
    rings = centres[:, None] + radii[..., None] * directions(64, radii.device)
    return [Trace(ring) for ring in rings.cpu().numpy()]


class Tracer(nn.Module):
    """Next-P-Net with the world that it walks in."""

    network: QNetwork

    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        raise NotImplementedError

    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        raise NotImplementedError


class RadialTracer(Tracer):
    def __init__(self, settings: TracerSettings) -> None:
        super().__init__()
        self.rules, self.epsilon, width = settings.radial, settings.test_epsilon, settings.width
        inputs = radial_tracing.observation_size(4 + AGENT_FEATURES * self.rules.features)
        self.network = QNetwork(perceptron(inputs, width), width, len(self.rules.moves), settings.dueling)

    def _scenes(self, crops: Tensor, maps: Maps, has_cavity: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Each crop's centre, and what the agent sees along its rays for the cavity and for the outer contour."""
        assert maps.region is not None and maps.edge is not None and maps.features is not None
        logits = torch.where(has_cavity[:, None, None], maps.region[:, 0], maps.region[:, 1])
        # Relative to the peak, so that a faint region still has a centre.
        weight = (4 * (logits - (logits.amax((1, 2), keepdim=True) - 1).clamp(max=0))).sigmoid()
        along = torch.arange(crops.shape[-1], device=crops.device)
        centres = torch.stack([(weight.sum(axis) * along).sum(1) for axis in (1, 2)], 1) / weight.sum((1, 2))[:, None]
        layers = [crops[:, 1:2], (maps.region / 3).tanh(), maps.edge.sigmoid()]
        unrolled = unroll(torch.cat(layers + [maps.features / 2] * self.rules.features, 1), centres, self.rules.rays)
        features = list(range(5, unrolled.shape[-1]))
        return centres, [unrolled[..., own + features].half() for own in ([0, 1, 2, 3], [0, 2, 1, 4])]

    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        parts = []
        for crops, maps, masks in examples:
            present = masks.amax((2, 3)) > 0.5
            centres, views = self._scenes(crops, maps, present[:, 0])
            for contour, view in enumerate(views):
                keep = present[:, contour].clone()
                keep[1::2] &= contour == 0  # the cavity matters more, so it gets twice the scenes
                radii = true_radii(masks[:, contour], centres, self.rules.rays)
                parts.append((view[keep], centres[keep], torch.full_like(keep, contour)[keep], radii[keep]))
        unrolled, centres, is_outer, truth = map(torch.cat, zip(*parts, strict=True))
        return RadialTracing(self.rules, unrolled, centres, is_outer, crops.shape[-1], truth=truth)

    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        assert maps.edge is not None
        size, rays = crops.shape[-1], self.rules.rays
        centres, views = self._scenes(crops, maps, has_cavity)
        traces, inner = [Trace() for _ in crops], None
        for contour in range(1 + walls):
            world = RadialTracing(
                self.rules, views[contour], centres, torch.full_like(has_cavity, contour), size, inner
            )
            start = world.start(first_points(maps.edge[:, contour], size))
            states = rollout(self.network, world, start, self.epsilon).states[:, : world.max_steps + 1]
            lap = states[:, -rays:]
            inner = centres.new_zeros(len(lap), rays).scatter(1, lap[..., RAY].long(), lap[..., RADIUS])
            inner *= has_cavity[:, None]
            for trace, walk, wanted in zip(
                traces, world.position(states).cpu().numpy(), has_cavity.tolist(), strict=True
            ):
                if contour:
                    trace.outer = walk[-rays:]
                elif wanted:
                    trace.cavity, trace.walk = walk[-rays:], walk
        return traces


class GridTracer(Tracer):
    """The paper's agent. It traces the cavity alone."""

    def __init__(self, settings: TracerSettings) -> None:
        super().__init__()
        self.rules, self.epsilon, width = settings.grid, settings.test_epsilon, settings.width
        body = next_p_net_body(1 + len(self.rules.layers), width)
        self.network = QNetwork(body, 8 * width, len(grid_tracing.NEIGHBOURS), settings.dueling)

    def training_environment(self, examples: Iterable[Examples]) -> Environment:
        parts = []
        for crops, maps, masks in examples:
            assert maps.edge is not None
            cavity = resize(masks[:, :1], PAPER_CROP_SIZE)[:, 0] > 0.5
            keep = cavity.flatten(1).any(1)
            parts.append((crops[keep, 1:2], maps.edge[keep, :1].sigmoid(), cavity[keep]))
        return GridTracing(self.rules, *map(torch.cat, zip(*parts, strict=True)))

    def trace(self, crops: Tensor, maps: Maps, has_cavity: Tensor, walls: bool) -> list[Trace]:
        assert maps.edge is not None
        world = GridTracing(self.rules, crops[:, 1:2], maps.edge[:, :1].sigmoid())
        walks = rollout(self.network, world, world.start(first_points(maps.edge[:, 0], PAPER_CROP_SIZE)), self.epsilon)
        paths = rescale(world.position(walks.states).cpu().numpy(), crops.shape[-1] / PAPER_CROP_SIZE)
        ends = zip(paths, walks.lengths.tolist(), walks.terminal.tolist(), has_cavity.tolist(), strict=True)
        return [
            Trace(path[: steps + 1], walk=path[: steps + 1], closed=closed) if wanted else Trace()
            for path, steps, closed, wanted in ends
        ]
