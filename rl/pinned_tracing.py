"""The pin agent's environment: one lap beside the geometric control's curve, choosing how far to leave it at each ray.

An agent that never moves traces the control. The numbers here are judgements, and stored weights depend on them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from edgewalk.rl.environment import Environment, StepResult
from edgewalk.rl.pin_curves import CONTROL, Pins, at_turns, pin_weights, ray_turns, through_pins
from edgewalk.rl.radial_tracing import LARGEST_RADIUS, RADII, directions, sample_rays
from edgewalk.settings.lv import PinRules

# The layers of a view: the image, the logits of the contour's own region and of the one beside it, and its edge.
GREY, OWN_REGION, OTHER_REGION, EDGE = range(LAYERS := 4)
LOGIT_SCALE = 4  # a view holds logits divided by this
CONTOUR_KINDS = 3

LOOK_RAYS = (-2, 1, 4)  # relative to the agent, which lands on the second
LOOK_RADII = (-8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0)
SHAPE_RAYS = (-16, -8, -4, -2, 2, 4, 8, 16, 32)  # at which it is told how the contours run
PIN_RADII = (-3.0, 0.0, 3.0)  # at which it is shown the view round the pins
UNSURE_LOGIT = 2  # the network is unsure of the band between minus and plus this
NEAR_AND_FAR = (0.05, 0.25)  # shares of a lap, over which two measures of a pin's nearness fade
RAY_FACTS = 17 + 2 * len(SHAPE_RAYS) + LAYERS * (len(PIN_RADII) + 1) + CONTOUR_KINDS
OBSERVATION_SIZE = len(LOOK_RAYS) * len(LOOK_RADII) * LAYERS + RAY_FACTS + 1
START_OFFSET = 1.5  # the spread of a training start's distance from the control

# The columns of a state, which checkpoints store.
SCENE, RAY, OFFSET, STEPS = range(4)


class PinScenes(NamedTuple):
    """Contours with their pins. Several may share a view."""

    view: Tensor  # (n,), an index into the views
    kind: Tensor  # (n,), which of the three contours it is
    unpinned: Tensor  # (n, ray)
    pins: Pins


class Guides(NamedTuple):
    """What the agent is told of each scene."""

    view: Tensor
    control: Tensor  # (n, ray)
    facts: Tensor  # (n, ray, fact)


def level_radii(logits: Tensor, level: Tensor | float) -> Tensor:
    """Find where a region's logits (..., radius) last fall below a level, which may differ from ray to ray."""
    above = logits.flip(-1).cummax(dim=-1).values.flip(-1) - torch.as_tensor(level, device=logits.device)[..., None]
    inner, outer = above[..., :-1], above[..., 1:]
    return (inner / (inner - outer).clamp(min=1e-6)).clamp(0, 1).sum(dim=-1)


def guides_of(views: Tensor, scenes: PinScenes) -> Guides:
    """Work out the control, and what the pins say about each ray. `views` is (view, ray, radius, layer)."""
    unpinned, pins = scenes.unpinned, scenes.pins
    rays = unpinned.shape[1]
    turns = ray_turns(unpinned)
    control = through_pins(unpinned, pins)
    weights = pin_weights(pins, turns, CONTROL)
    shares = weights / weights.sum(dim=2, keepdim=True)  # these interpolate between the pins, and do not fade
    unpinned_at_pins = at_turns(unpinned, pins.turns)
    residuals = (pins.radii - unpinned_at_pins) * pins.used

    # What lies round the pins, and in the strip by which they move the contour.
    round_pins = pins.radii[..., None] + pins.radii.new_tensor(PIN_RADII)
    looked_at = torch.cat([round_pins, (pins.radii - residuals / 2)[..., None]], dim=2)
    pin_rays = (pins.turns * rays).round().long() % rays
    at_pins = sample_rays(views.reshape(-1, LAYERS), scenes.view[:, None] * rays + pin_rays, looked_at)

    # A pin may say "draw at this level of the network's logits", which moves a contour most where it is unsure.
    logits = views[scenes.view, :, :, OWN_REGION].float() * LOGIT_SCALE
    pin_levels = at_pins[:, :, PIN_RADII.index(0), OWN_REGION, None] * LOGIT_SCALE
    unsure = level_radii(logits, -UNSURE_LOGIT) - level_radii(logits, UNSURE_LOGIT)
    lengths = [
        control - unpinned,
        level_radii(logits, 0) - control,
        level_radii(logits, (shares @ pin_levels).squeeze(2)) - control,
        level_radii(logits, (weights @ pin_levels).squeeze(2)) - control,
        unsure,
        (shares @ at_turns(unsure, pins.turns)[..., None]).squeeze(2),
        unsure.mean(dim=1, keepdim=True).expand_as(unsure),
        *(curve.roll(-step, dims=1) - curve for curve in (control, unpinned) for step in SHAPE_RAYS),
    ]
    plain = [control / 16 - 2, unpinned.mean(dim=1, keepdim=True) / 16 - 2, 1 / pins.used.sum(dim=1, keepdim=True)]
    plain.append(weights.sum(dim=2))
    for direction in (1, -1):  # the next pin ahead, and the last one behind
        apart = (direction * (pins.turns[:, None] - turns[..., None]) % 1).where(pins.used[:, None], 1)
        distance, nearest = apart.min(dim=2)
        lengths.append(residuals.gather(1, nearest))
        plain += [(-distance / reach).exp() for reach in NEAR_AND_FAR]
    kinds = torch.eye(CONTOUR_KINDS, device=views.device)[scenes.kind, None].expand(-1, rays, -1)
    facts = [
        _squashed(torch.stack(lengths, dim=2)),
        torch.stack([fact.expand_as(control) for fact in plain], dim=2),
        shares @ at_pins.flatten(2),
        kinds,
    ]
    return Guides(scenes.view, control, torch.cat(facts, dim=2).half())


def _squashed(lengths: Tensor) -> Tensor:
    """Scale lengths along a ray to a few units either side of zero."""
    return (lengths / 3).asinh()


class PinnedTracing(Environment):
    reward_terms = ("approach",)

    def __init__(
        self, rules: PinRules, views: Tensor, guides: Guides, truth: Tensor | None = None, drawn: Tensor | None = None
    ) -> None:
        """Training needs each scene's true radii, and the scenes to draw from, each listed as often as it matters."""
        self.rays = views.shape[1]
        self.samples = views.reshape(-1, LAYERS)
        self.guides = guides
        self.truth = truth
        self.drawn = drawn
        self.device = views.device
        self.actions = len(rules.moves)
        self.max_steps = rules.steps_a_walk
        self.moves = torch.tensor(rules.moves, device=self.device)
        self.look_rays = torch.tensor(LOOK_RAYS, device=self.device)
        self.look_radii = torch.tensor(LOOK_RADII, device=self.device)

    def start(self, scene: Tensor, ray: Tensor) -> Tensor:
        """Begin episodes on the control's curve."""
        zeros = torch.zeros(len(scene), device=self.device)
        return torch.stack([scene, ray, zeros, zeros], dim=1)

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        assert self.drawn is not None
        scene = self.drawn[self.random_index(len(self.drawn), count, generator)]
        state = self.start(scene, self.random_index(self.rays, count, generator))
        state[:, OFFSET] = START_OFFSET * torch.randn(count, generator=generator, device=self.device)
        return state

    def observe(self, state: Tensor) -> Tensor:
        scene, ray = state[:, SCENE].long(), state[:, RAY].long()
        offset = state[:, OFFSET, None]
        rays = (ray[:, None] + self.look_rays) % self.rays
        radii = self.guides.control[scene[:, None], rays] + offset
        seen = sample_rays(
            self.samples, self.guides.view[scene, None] * self.rays + rays, radii[..., None] + self.look_radii
        )
        facts = self.guides.facts[scene, (ray + 1) % self.rays]
        return torch.cat([seen.flatten(1), facts, _squashed(offset)], dim=1)

    def step(self, state: Tensor, action: Tensor) -> StepResult:
        scene, ray, offset, steps = state.unbind(dim=1)
        offset = (offset + self.moves[action]).clamp(-LARGEST_RADIUS, LARGEST_RADIUS)
        next_state = torch.stack([scene, (ray + 1) % self.rays, offset, steps + 1], dim=1)
        # The contour goes on after a walk, so for learning its end is a time-out.
        done = next_state[:, STEPS] >= self.max_steps
        return StepResult(next_state, terminal=torch.zeros_like(done), timed_out=done)

    def rewards(self, state: Tensor, next_state: Tensor) -> Tensor:
        assert self.truth is not None
        place = next_state[:, SCENE].long(), next_state[:, RAY].long()
        true_offset = self.truth[place] - self.guides.control[place]
        error_without_move = (state[:, OFFSET] - true_offset).abs()
        return (error_without_move - (next_state[:, OFFSET] - true_offset).abs())[:, None]

    def position(self, state: Tensor) -> Tensor:
        """Give the agent's (x, y) from the rays' centre, in units of their length."""
        scene, ray = state[..., SCENE].long(), state[..., RAY].long()
        radius = self.guides.control[scene, ray] + state[..., OFFSET]
        return radius[..., None] / RADII * directions(self.rays, self.device)[ray]
