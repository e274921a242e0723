"""The default tracer's environment: one lap round a centre, choosing how far to move in or out at each ray.

The angle only grows and the radius stays positive, so every lap is a closed, simple polygon.
Radii count samples along a ray. The numbers here are judgements, not the paper's, and stored weights depend on them.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.rl.environment import Environment, StepResult
from edgewalk.settings.lv import RadialRules

RADII = 64  # samples along a ray, from the centre to half the crop's side
LARGEST_RADIUS = RADII - 1
SMALLEST_GAP = 0.25  # from the centre, or from the contour inside
MASK_SHARPENING = 4  # of a soft mask's edge, before its radii are measured
START_ERROR_SCALE = 3  # of a training start's distance from the true contour

# An observation is the maps at these rays and radii, relative to the agent, then a few facts about the agent.
LOOK_RAYS = (0, 1, 3)  # it lands on the second
LOOK_RADII = (-10.0, -6.0, -3.5, -2.0, -1.0, 0.0, 1.0, 2.0, 3.5, 6.0, 10.0)
OWN_FACTS = 3  # its radius, its last move, and whether it walks the outer contour

# The columns of a state, which checkpoints store.
SCENE = 0
RAY = 1
RADIUS = 2
LAST_MOVE = 3
STEPS = 4


def observation_size(channels: int) -> int:
    return len(LOOK_RAYS) * len(LOOK_RADII) * channels + OWN_FACTS


def directions(rays: int, device: torch.device) -> Tensor:
    """Give each ray's unit vector, as (ray, xy)."""
    angles = torch.arange(rays, device=device) * (2 * math.pi / rays)
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def unroll(maps: Tensor, centres: Tensor, rays: int) -> Tensor:
    """Sample square maps (n, channel, y, x) along rays from their centres, as (n, ray, radius, channel)."""
    # In grid_sample's coordinates a map runs from -1 to 1.
    grid_centres = (centres + 0.5) * 2 / maps.shape[-1] - 1
    reach = torch.arange(RADII, device=maps.device)[:, None] / RADII
    grid = grid_centres[:, None, None] + directions(rays, maps.device)[:, None] * reach
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)


def true_radii(masks: Tensor, centres: Tensor, rays: int) -> Tensor:
    """Measure how far soft masks (n, y, x) reach along each ray."""
    along_rays = unroll(masks[:, None], centres, rays).squeeze(3)
    inside = ((along_rays - 0.5) * MASK_SHARPENING + 0.5).clamp(0, 1)
    # Read from the far end, the running maximum fills any hole on the way to the centre.
    filled = inside.flip(2).cummax(dim=2).values
    # The sample at the centre stands for only half a step outwards.
    return (filled.sum(dim=2) - 0.5).clamp(min=SMALLEST_GAP)


def sample_rays(samples: Tensor, rays: Tensor, radii: Tensor) -> Tensor:
    """Interpolate unrolled maps, which have a row for each radius of each ray, as (n, ray, radius, channel).

    `rays` is (n, ray) and counts through all scenes. `radii` is (n, ray or 1, radius).
    """
    # Just short of the last sample, so that every radius has a sample on each side.
    radii = radii.clamp(0, LARGEST_RADIUS - 0.001)
    rows = rays[:, :, None] * RADII + radii.long()
    shape = (*rows.shape, -1)
    inner_sample = samples.index_select(0, rows.flatten()).view(shape).float()
    outer_sample = samples.index_select(0, rows.flatten() + 1).view(shape).float()
    return torch.lerp(inner_sample, outer_sample, radii.frac()[..., None])


class RadialTracing(Environment):
    reward_terms = ("approach", "bend")

    def __init__(
        self,
        rules: RadialRules,
        unrolled: Tensor,
        centres: Tensor,
        is_outer: Tensor,
        crop_size: int,
        inner_radii: Tensor | None = None,
        truth: Tensor | None = None,
    ) -> None:
        """The agent stays outside `inner_radii`, (n, ray). Training also needs `truth`, from `true_radii`."""
        self.rules = rules
        self.centres = centres
        self.is_outer = is_outer.float()
        self.truth = truth
        self.device = unrolled.device
        self.actions = len(rules.moves)
        self.max_steps = rules.lead_in + rules.rays
        self.pixels_per_sample = crop_size / 2 / RADII
        # One row for each radius of each ray of each scene, so that a single look-up serves every episode.
        self.samples = unrolled.reshape(-1, unrolled.shape[-1])

        if inner_radii is None:
            inner_radii = centres.new_zeros(len(centres), rules.rays)
        self.smallest_radii = inner_radii + SMALLEST_GAP

        self.moves = torch.tensor(rules.moves, device=self.device)
        self.look_rays = torch.tensor(LOOK_RAYS, device=self.device)
        self.look_radii = torch.tensor(LOOK_RADII, device=self.device)
        self.directions = directions(rules.rays, self.device)

    def start(self, first_points: Tensor) -> Tensor:
        """Begin one episode in each scene, on the ray nearest its first point."""
        rays = self.rules.rays
        scene = torch.arange(len(first_points), device=self.device)
        x, y = (first_points - self.centres).unbind(dim=1)
        ray = (torch.atan2(y, x) * rays / (2 * math.pi)).round() % rays
        radius = torch.hypot(x, y) / self.pixels_per_sample
        return _first_state(scene, ray, radius)

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        assert self.truth is not None
        scene = self.random_index(len(self.centres), count, generator)
        ray = self.random_index(self.rules.rays, count, generator)
        # Cubing gives mostly near starts and a few lost ones, from which the agent learns to return.
        error = START_ERROR_SCALE * torch.randn(count, generator=generator, device=self.device) ** 3
        return _first_state(scene, ray, self.truth[scene, ray] + error)

    def observe(self, state: Tensor) -> Tensor:
        scene = state[:, SCENE].long()
        # Scaled to a few units either side of zero, as the maps are.
        radius = state[:, RADIUS] / 16 - 2
        last_move = state[:, LAST_MOVE] / 2
        own_facts = torch.stack([radius, last_move, self.is_outer[scene]], dim=1)
        return torch.cat([self._look(scene, state).flatten(1), own_facts], dim=1)

    def _look(self, scene: Tensor, state: Tensor) -> Tensor:
        """Interpolate the maps round the agent, as (n, ray, radius, channel)."""
        rays = (state[:, RAY, None].long() + self.look_rays) % self.rules.rays
        radii = state[:, RADIUS, None, None] + self.look_radii
        return sample_rays(self.samples, scene[:, None] * self.rules.rays + rays, radii)

    @staticmethod
    def as_layers(observation: Tensor) -> Tensor:
        """Lay an observation's maps out for looking at, as (n, channel, ray, radius)."""
        maps = observation[:, :-OWN_FACTS].unflatten(1, (len(LOOK_RAYS), len(LOOK_RADII), -1))
        return maps.permute(0, 3, 1, 2)

    def step(self, state: Tensor, action: Tensor) -> StepResult:
        scene = state[:, SCENE]
        radius = state[:, RADIUS]
        steps = state[:, STEPS] + 1
        next_ray = (state[:, RAY] + 1) % self.rules.rays
        smallest_radius = self.smallest_radii[scene.long(), next_ray.long()]
        next_radius = (radius + self.moves[action]).clamp(max=LARGEST_RADIUS).maximum(smallest_radius)
        next_state = _state(scene, next_ray, next_radius, last_move=next_radius - radius, steps=steps)
        # The edge goes on after a lap, so for learning its end is a time-out.
        lap_done = steps >= self.max_steps
        return StepResult(next_state, terminal=torch.zeros_like(lap_done), timed_out=lap_done)

    def rewards(self, state: Tensor, next_state: Tensor) -> Tensor:
        assert self.truth is not None
        true_radius = self.truth[state[:, SCENE].long(), next_state[:, RAY].long()]
        error_without_move = (state[:, RADIUS] - true_radius).abs()
        error = (next_state[:, RADIUS] - true_radius).abs()
        bend = (next_state[:, LAST_MOVE] - state[:, LAST_MOVE]).abs()
        return torch.stack([error_without_move - error, -self.rules.bend_penalty * bend], dim=1)

    def position(self, state: Tensor) -> Tensor:
        centre = self.centres[state[..., SCENE].long()]
        direction = self.directions[state[..., RAY].long()]
        points = centre + state[..., RADIUS, None] * self.pixels_per_sample * direction
        return points if self.rules.sub_pixel else points.round()


def _state(scene: Tensor, ray: Tensor, radius: Tensor, last_move: Tensor, steps: Tensor) -> Tensor:
    return torch.stack([scene, ray, radius, last_move, steps], dim=1)


def _first_state(scene: Tensor, ray: Tensor, radius: Tensor) -> Tensor:
    zeros = torch.zeros_like(radius)
    radius = radius.clamp(SMALLEST_GAP, LARGEST_RADIUS)
    return _state(scene.float(), ray.float(), radius, last_move=zeros, steps=zeros)
