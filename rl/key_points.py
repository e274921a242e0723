"""The key-point agents' environment (SARLM): step from a first guess towards a lesion's tip.

Distances are in scan pixels.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.rl.environment import Environment, StepResult, push
from edgewalk.settings.cscr import KeyPointRules

WINDOW = 145  # a scene: the agent's box, the patch round it, and room for the start offsets

# The paper's numbers.
BOX = 80  # the agent stays in a square of this side round its start
PAPER_OFFSETS = (4, 6, 8, 10, 12, 14)  # of a training start from the tip, either way on each axis
VALIDATION_OFFSETS = (-14, -4, 4, 14)
ARRIVED_WITHIN = 1  # of the tip, which ends a training episode
HISTORY = 4  # patches in a state
RECENT_VALUES = 16  # Q values that the stop rule reads at a time
LEVEL_BELOW = 0.3  # the difference between the means of their halves
LEVEL_TIMES_TO_STOP = 2

# The default agent's training starts: mostly near, with a tail of poor first guesses. Both values are judgements.
START_SCALE_SIGMA = 0.7  # of the log-normal factor on `start_spread`
FARTHEST_START = 24  # on each axis

# These bring a Q network's inputs to a few units either side of zero. Stored weights depend on them.
GREY_UNIT = 48
GREY_SHIFT = 2
WALKED_UNIT = 8

SCENES_A_BLUR = 256  # bounds the memory that their float copies take

# The columns of a state, which checkpoints store.
SCENE = 0
STEPS = 1
START = slice(2, 4)
TRAIL = slice(4, 4 + 2 * HISTORY)  # (x, y) of the last positions, from old to new
POSITION = slice(TRAIL.stop - 2, TRAIL.stop)
PREVIOUS_POSITION = slice(POSITION.start - 2, POSITION.start)


def settled(values: Tensor) -> Tensor:
    """Apply the paper's stop rule to the best Q values so far, (episodes, steps): have they levelled out?"""
    episodes, steps = values.shape
    if steps < RECENT_VALUES:
        return values.new_zeros(episodes, dtype=torch.bool)
    spans = values.unfold(1, size=RECENT_VALUES, step=1)
    older_mean, newer_mean = spans.unflatten(2, (2, RECENT_VALUES // 2)).mean(dim=3).unbind(dim=2)
    level = (older_mean - newer_mean).abs() < LEVEL_BELOW
    return level.sum(dim=1) >= LEVEL_TIMES_TO_STOP


class KeyPointSearch(Environment):
    reward_terms = ("approach", "steps")

    def __init__(self, rules: KeyPointRules, windows: Tensor, truth: Tensor | None = None) -> None:
        """`windows` are uint8 (n, 145, 145). Training also needs `truth`, the tip's (x, y) in each."""
        self.rules = rules
        self.truth = truth
        self.device = windows.device
        self.max_steps = rules.test_steps if truth is None else rules.training_steps
        self.moves = torch.tensor(rules.moves, dtype=torch.float, device=self.device)
        self.actions = len(self.moves)
        self.longest_move = float(max(max(stride) for stride in rules.strides))

        self.near_patches = _all_patches(windows, rules.patch)
        if rules.view == "context":
            # Twice as wide, at half the resolution.
            self.wide_patches = _all_patches(_blur(windows), 2 * rules.patch)[..., ::2, ::2]

        negative_offsets = [-offset for offset in PAPER_OFFSETS]
        self.paper_offsets = torch.tensor([*negative_offsets, *PAPER_OFFSETS], device=self.device)
        if rules.start_spread is not None:
            self.start_spread = torch.tensor(rules.start_spread, device=self.device)

    def start(self, scene: Tensor, offset: Tensor) -> Tensor:
        """Begin episodes at `offset` from their windows' centres."""
        start = offset.float() + WINDOW // 2
        steps = torch.zeros_like(scene)
        trail = start.repeat(1, HISTORY)
        return torch.cat([scene[:, None], steps[:, None], start, trail], dim=1)

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        scene = self.random_index(len(self.near_patches), count, generator)
        if self.rules.start_spread is None:
            return self.start(scene, self._draw_paper_offsets(count, generator))
        return self.start(scene, self._draw_spread_offsets(count, generator))

    def _draw_paper_offsets(self, count: int, generator: torch.Generator) -> Tensor:
        picked = self.random_index(len(self.paper_offsets), 2 * count, generator)
        return self.paper_offsets[picked].view(count, 2)

    def _draw_spread_offsets(self, count: int, generator: torch.Generator) -> Tensor:
        noise = torch.randn(count, 3, generator=generator, device=self.device)
        direction, scale_noise = noise.split([2, 1], dim=1)
        scale = (START_SCALE_SIGMA * scale_noise).exp()
        return (direction * scale * self.start_spread).round().clamp(-FARTHEST_START, FARTHEST_START)

    def observe(self, state: Tensor) -> Tensor:
        if self.rules.view == "history":
            return self._history_view(state)
        return self._context_view(state)

    def _history_view(self, state: Tensor) -> Tensor:
        """Stack the patches at the last positions."""
        scene = state[:, SCENE].long()
        trail = state[:, TRAIL].unflatten(1, (HISTORY, 2))
        patches = _cut(self.near_patches, scene[:, None], trail, reach=self.rules.patch // 2)
        return patches.contiguous(memory_format=torch.channels_last)

    def _context_view(self, state: Tensor) -> Tensor:
        """Stack a near patch, a wide one, and two planes that hold the x and y of the way walked."""
        scene = state[:, SCENE].long()
        position = self.position(state)
        patch = self.rules.patch
        near = _cut(self.near_patches, scene, position, reach=patch // 2)
        wide = _cut(self.wide_patches, scene, position, reach=patch)
        walked = (position - state[:, START]) / WALKED_UNIT
        walked_planes = walked[:, None, None].expand(-1, patch, patch, 2)
        return torch.cat([near[..., None], wide[..., None], walked_planes], dim=3).permute(0, 3, 1, 2)

    def step(self, state: Tensor, action: Tensor) -> StepResult:
        start = state[:, START]
        position = self.position(state)
        steps = state[:, STEPS] + 1
        next_position = (position + self.moves[action]).clamp(start - BOX // 2, start + BOX // 2)

        if self.rules.can_stop:
            stays = (next_position == position).all(dim=1)
            turns_back = (next_position == state[:, PREVIOUS_POSITION]).all(dim=1)
            terminal = stays | turns_back
            next_position = torch.where(terminal[:, None], position, next_position)
        elif self.truth is not None:
            terminal = (next_position - self._tip(state)).norm(dim=1) <= ARRIVED_WITHIN
        else:
            terminal = torch.zeros_like(action, dtype=torch.bool)

        next_state = state.clone()
        next_state[:, STEPS] = steps
        next_state[:, TRAIL] = push(state[:, TRAIL], next_position)
        return StepResult(next_state, terminal, timed_out=~terminal & (steps >= self.max_steps))

    def rewards(self, state: Tensor, next_state: Tensor) -> Tensor:
        tip = self._tip(state)
        position = self.position(state)
        next_position = self.position(next_state)
        fall_in_distance = (position - tip).norm(dim=1) - (next_position - tip).norm(dim=1)
        approach = fall_in_distance.clamp(-self.longest_move, self.longest_move)
        step_charge = -self.rules.step_cost * (next_position - position).norm(dim=1)
        return torch.stack([approach, step_charge], dim=1)

    def position(self, state: Tensor) -> Tensor:
        return state[..., POSITION]

    def _tip(self, state: Tensor) -> Tensor:
        assert self.truth is not None
        return self.truth[state[:, SCENE].long()]


def _all_patches(windows: Tensor, side: int) -> Tensor:
    """View every square of each window, as (scene, top, left, y, x). Nothing is copied."""
    return windows.unfold(1, size=side, step=1).unfold(2, size=side, step=1)


def _cut(patches: Tensor, scene: Tensor, position: Tensor, reach: int) -> Tensor:
    """Take the patch that starts `reach` above and left of each position, or the nearest that fits, and scale it."""
    last_corner = patches.shape[1] - 1
    left, top = (position.long() - reach).clamp(0, last_corner).unbind(dim=-1)
    return patches[scene, top, left] / GREY_UNIT - GREY_SHIFT


def _blur(windows: Tensor) -> Tensor:
    """Average each 2 x 2 pixels, so that taking every second pixel loses none."""
    blurred = []
    for some in windows.split(SCENES_A_BLUR):
        means = F.avg_pool2d(some[:, None].float(), kernel_size=2, stride=1)
        blurred.append(means.squeeze(1).round().byte())
    return torch.cat(blurred)
