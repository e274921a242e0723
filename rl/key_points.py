"""The key-point agents' world (SARLM): step from a first guess towards a lesion's tip."""

import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.rl.environment import Environment, Transition
from edgewalk.settings.cscr import KeyPointRules

WINDOW = 145  # a scene: the agent's box, the patch round it, and room for the start offsets
BOX = 80
SCENE, STEPS, START, TRAIL = 0, 1, slice(2, 4), slice(4, 12)
PAPER_OFFSETS = (4, 6, 8, 10, 12, 14)
VALIDATION_OFFSETS = (-14, -4, 4, 14)


def settled(values: Tensor) -> Tensor:
    """The paper's stop: of the last 16 Q values, the halves' means differ by under 0.3, seen twice."""
    if values.shape[1] < 16:
        return torch.zeros_like(values[:, 0], dtype=torch.bool)
    halves = values.unfold(1, 16, 1).unflatten(2, (2, 8)).mean(3)
    return ((halves[..., 0] - halves[..., 1]).abs() < 0.3).sum(1) >= 2


class KeyPointSearch(Environment):
    reward_terms = ("approach", "steps")

    def __init__(self, rules: KeyPointRules, windows: Tensor, truth: Tensor | None = None) -> None:
        """`windows` are uint8 (n, 145, 145). With `truth` (n, xy) this is the training world."""
        self.rules, self.truth, self.device = rules, truth, windows.device
        self.moves = torch.tensor(rules.moves, dtype=torch.float, device=self.device)
        self.actions, self.max_steps = len(self.moves), rules.test_steps if truth is None else rules.training_steps
        self.longest_move = float(max(map(max, rules.strides)))
        self.near = windows.unfold(1, rules.patch, 1).unfold(2, rules.patch, 1)
        if rules.view == "context":
            blurred = [F.avg_pool2d(part[:, None].float(), 2, 1)[:, 0].round().byte() for part in windows.split(256)]
            self.wide = torch.cat(blurred).unfold(1, 2 * rules.patch, 1).unfold(2, 2 * rules.patch, 1)[..., ::2, ::2]
        self.offsets = torch.tensor([sign * size for sign in (-1, 1) for size in PAPER_OFFSETS], device=self.device)
        self.spread = torch.tensor(rules.start_spread or [0, 0], device=self.device)

    def start(self, scene: Tensor, offset: Tensor) -> Tensor:
        """At `offset` from the window's centre."""
        point = offset.float() + WINDOW // 2
        return torch.cat([scene[:, None], torch.zeros_like(scene[:, None]), point.repeat(1, 5)], 1)

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        scene = self.random_index(len(self.near), count, generator)
        if self.rules.start_spread is None:
            return self.start(
                scene, self.offsets[self.random_index(len(self.offsets), 2 * count, generator)].view(-1, 2)
            )
        noise = torch.randn(count, 3, generator=generator, device=self.device)
        return self.start(scene, (noise[:, :2] * (0.7 * noise[:, 2:]).exp() * self.spread).round().clamp(-24, 24))

    def observe(self, state: Tensor) -> Tensor:
        scene, patch = state[:, SCENE].long(), self.rules.patch
        if self.rules.view == "history":
            x, y = (state[:, TRAIL].unflatten(1, (4, 2)).long() - patch // 2).clamp(0, self.near.shape[1] - 1).unbind(2)
            return (self.near[scene[:, None], y, x] / 48 - 2).contiguous(memory_format=torch.channels_last)
        here = self.position(state)
        layers = []
        for patches, reach in ((self.near, patch // 2), (self.wide, patch)):
            x, y = (here.long() - reach).clamp(0, patches.shape[1] - 1).T
            layers.append(patches[scene, y, x] / 48 - 2)
        walked = ((here - state[:, START]) / 8)[:, None, None].expand(-1, patch, patch, 2)
        return torch.cat([torch.stack(layers, 3), walked], 3).permute(0, 3, 1, 2)

    def step(self, state: Tensor, action: Tensor) -> Transition:
        start, here, steps = state[:, START], self.position(state), state[:, STEPS, None] + 1
        there = (here + self.moves[action]).clamp(start - BOX // 2, start + BOX // 2)
        if self.rules.can_stop:
            terminal = (there == here).all(1) | (there == state[:, -4:-2]).all(1)
            there = torch.where(terminal[:, None], here, there)
        elif self.truth is not None:
            terminal = (there - self.truth[state[:, SCENE].long()]).norm(dim=1) <= 1
        else:
            terminal = torch.zeros_like(action, dtype=torch.bool)
        following = torch.cat([state[:, :1], steps, start, state[:, TRAIL][:, 2:], there], 1)
        return Transition(following, terminal, ~terminal & (steps[:, 0] >= self.max_steps))

    def rewards(self, state: Tensor, following: Tensor) -> Tensor:
        assert self.truth is not None
        tip, here, there = self.truth[state[:, SCENE].long()], self.position(state), self.position(following)
        fall = ((here - tip).norm(dim=1) - (there - tip).norm(dim=1)).clamp(-self.longest_move, self.longest_move)
        return torch.stack([fall, -self.rules.step_cost * (there - here).norm(dim=1)], 1)

    def position(self, state: Tensor) -> Tensor:
        return state[..., -2:]
