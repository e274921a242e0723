"""A ring of transitions that stays on the device."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Batch(NamedTuple):
    state: Tensor
    action: Tensor
    reward: Tensor
    following: Tensor
    terminal: Tensor


class Replay:
    def __init__(self, capacity: int, state_size: int, device: torch.device) -> None:
        self.rows = torch.zeros(capacity, 2 * state_size + 3, device=device)
        self.written = 0

    def __len__(self) -> int:
        return min(self.written, len(self.rows))

    def add(self, batch: Batch) -> None:
        scalars = torch.stack([batch.action.float(), batch.reward, batch.terminal.float()], 1)
        slots = torch.arange(self.written, self.written + len(scalars), device=self.rows.device) % len(self.rows)
        self.rows[slots] = torch.cat([scalars, batch.state, batch.following], 1)
        self.written += len(scalars)

    def sample(self, count: int, generator: torch.Generator) -> Batch:
        rows = self.rows[torch.randint(len(self), (count,), generator=generator, device=self.rows.device)]
        state, following = rows[:, 3:].chunk(2, 1)
        return Batch(state, rows[:, 0].long(), rows[:, 1], following, rows[:, 2].bool())

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "written": self.written}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.rows.copy_(saved["rows"])
        self.written = saved["written"]
