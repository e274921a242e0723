"""The default tracer's world: one lap round a centre, choosing how far to move in or out at each ray.

The angle only grows and the radius stays positive, so every lap is a closed, simple polygon.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.rl.environment import Environment, Transition
from edgewalk.settings.lv import RadialRules

SCENE, RAY, RADIUS, LAST_MOVE, STEPS = range(5)
RADII = 64  # samples along a ray, from the centre to half the crop's side
LOOK_RAYS = (0, 1, 3)  # relative to the agent; it lands on the second
LOOK_RADII = (-10.0, -6.0, -3.5, -2.0, -1.0, 0.0, 1.0, 2.0, 3.5, 6.0, 10.0)
SMALLEST_GAP = 0.25  # from the centre, or from the contour inside


def observation_size(channels: int) -> int:
    return len(LOOK_RAYS) * len(LOOK_RADII) * channels + 3


def directions(rays: int, device: torch.device) -> Tensor:
    angles = torch.arange(rays, device=device) * (2 * math.pi / rays)
    return torch.stack([angles.cos(), angles.sin()], 1)


def unroll(maps: Tensor, centres: Tensor, rays: int) -> Tensor:
    """Square maps (n, c, y, x) as (n, ray, radius, c)."""
    reach = torch.arange(RADII, device=maps.device)[:, None] / RADII
    grid = ((centres + 0.5) * 2 / maps.shape[-1] - 1)[:, None, None] + directions(rays, maps.device)[:, None] * reach
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)


def true_radii(masks: Tensor, centres: Tensor, rays: int) -> Tensor:
    """How far a soft mask (n, y, x) reaches along each ray."""
    inside = ((unroll(masks[:, None], centres, rays)[..., 0] - 0.5) * 4 + 0.5).clamp(0, 1)
    return (inside.flip(2).cummax(2).values.sum(2) - 0.5).clamp(min=SMALLEST_GAP)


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
        self.rules, self.centres, self.is_outer, self.truth = rules, centres, is_outer.float(), truth
        self.device = device = unrolled.device
        self.samples = unrolled.reshape(-1, unrolled.shape[-1])
        self.floor = SMALLEST_GAP + (
            centres.new_zeros(len(centres), rules.rays) if inner_radii is None else inner_radii
        )
        self.pixels_per_sample = crop_size / 2 / RADII
        self.moves = torch.tensor(rules.moves, device=device)
        self.look_rays = torch.tensor(LOOK_RAYS, device=device)
        self.look_radii = torch.tensor(LOOK_RADII, device=device)
        self.directions = directions(rules.rays, device)
        self.actions, self.max_steps = len(rules.moves), rules.lead_in + rules.rays

    def start(self, first_points: Tensor) -> Tensor:
        """One episode a scene."""
        x, y = (first_points - self.centres).T
        ray = (torch.atan2(y, x) * self.rules.rays / (2 * math.pi)).round() % self.rules.rays
        radius = (torch.hypot(x, y) / self.pixels_per_sample).clamp(SMALLEST_GAP, RADII - 1)
        return self._new_state(torch.arange(len(ray), device=self.device), ray, radius)

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        assert self.truth is not None
        scene = self.random_index(len(self.centres), count, generator)
        ray = self.random_index(self.rules.rays, count, generator)
        # Cubing gives mostly near starts and a few lost ones, from which the agent learns to return.
        error = 3 * torch.randn(count, generator=generator, device=self.device) ** 3
        return self._new_state(scene, ray, (self.truth[scene, ray] + error).clamp(SMALLEST_GAP, RADII - 1))

    def _new_state(self, scene: Tensor, ray: Tensor, radius: Tensor) -> Tensor:
        return F.pad(torch.stack([scene.float(), ray.float(), radius], 1), (0, 2))

    def observe(self, state: Tensor) -> Tensor:
        scene = state[:, SCENE].long()
        rays = (state[:, RAY, None].long() + self.look_rays) % self.rules.rays
        radii = (state[:, RADIUS, None] + self.look_radii).clamp(0, RADII - 1.001)
        rows = (((scene[:, None] * self.rules.rays + rays) * RADII)[..., None] + radii.long()[:, None]).flatten()
        shape = (len(state), len(LOOK_RAYS), len(LOOK_RADII), -1)
        near, far = (self.samples.index_select(0, index).view(shape).float() for index in (rows, rows + 1))
        seen = torch.lerp(near, far, radii.frac()[:, None, :, None])
        own = torch.stack([state[:, RADIUS] / 16 - 2, state[:, LAST_MOVE] / 2, self.is_outer[scene]], 1)
        return torch.cat([seen.flatten(1), own], 1)

    @staticmethod
    def as_layers(observation: Tensor) -> Tensor:
        """(n, channel, ray, radius), for looking at."""
        return observation[:, :-3].unflatten(1, (len(LOOK_RAYS), len(LOOK_RADII), -1)).permute(0, 3, 1, 2)

    def step(self, state: Tensor, action: Tensor) -> Transition:
        scene, ray, radius, _, steps = state.unbind(1)
        ray = (ray + 1) % self.rules.rays
        moved = (radius + self.moves[action]).clamp(max=RADII - 1).maximum(self.floor[scene.long(), ray.long()])
        following = torch.stack([scene, ray, moved, moved - radius, steps + 1], 1)
        # The edge goes on after a lap, so for learning its end is a time-out.
        lap_done = steps + 1 >= self.max_steps
        return Transition(following, torch.zeros_like(lap_done), lap_done)

    def rewards(self, state: Tensor, following: Tensor) -> Tensor:
        assert self.truth is not None
        true_radius = self.truth[state[:, SCENE].long(), following[:, RAY].long()]
        approach = (state[:, RADIUS] - true_radius).abs() - (following[:, RADIUS] - true_radius).abs()
        bend = -self.rules.bend_penalty * (following[:, LAST_MOVE] - state[:, LAST_MOVE]).abs()
        return torch.stack([approach, bend], 1)

    def position(self, state: Tensor) -> Tensor:
        reach = state[..., RADIUS, None] * self.pixels_per_sample * self.directions[state[..., RAY].long()]
        points = self.centres[state[..., SCENE].long()] + reach
        return points if self.rules.sub_pixel else points.round()
