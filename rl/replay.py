"""A ring of transitions that stays on the device."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

# The columns of a row, which checkpoints store.
ACTION = 0
REWARD = 1
TERMINAL = 2
STATES = slice(3, None)  # the state, then the next state


class Batch(NamedTuple):
    """Transitions, one a row."""

    state: Tensor
    action: Tensor
    reward: Tensor
    next_state: Tensor
    terminal: Tensor


class Replay:
    def __init__(self, capacity: int, state_size: int, device: torch.device) -> None:
        self.capacity = capacity
        self.device = device
        self.rows = torch.zeros(capacity, STATES.start + 2 * state_size, device=device)
        self.written = 0

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def add(self, batch: Batch) -> None:
        """Write transitions over the oldest ones."""
        scalars = torch.stack([batch.action.float(), batch.reward, batch.terminal.float()], dim=1)
        rows = torch.cat([scalars, batch.state, batch.next_state], dim=1)
        slots = torch.arange(self.written, self.written + len(rows), device=self.device) % self.capacity
        self.rows[slots] = rows
        self.written += len(rows)

    def sample(self, count: int, generator: torch.Generator) -> Batch:
        """Draw transitions uniformly, with replacement."""
        slots = torch.randint(len(self), (count,), generator=generator, device=self.device)
        rows = self.rows[slots]
        state, next_state = rows[:, STATES].chunk(2, dim=1)
        return Batch(
            state=state,
            action=rows[:, ACTION].long(),
            reward=rows[:, REWARD],
            next_state=next_state,
            terminal=rows[:, TERMINAL].bool(),
        )

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "written": self.written}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.rows.copy_(saved["rows"])
        self.written = saved["written"]
