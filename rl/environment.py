"""What the learner and the rollout ask of an environment."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor


class StepResult(NamedTuple):
    next_state: Tensor
    terminal: Tensor  # nothing follows, so nothing is bootstrapped
    timed_out: Tensor  # the episode stops, but the next state still has a value


class Environment(ABC):
    """Many episodes at once, over a bank of scenes.

    A state is one row of floats that starts with its scene's index. Environments keep nothing about running
    episodes, so replay stores those rows instead of patches, and a checkpoint of them is complete. The order of a
    row's columns is therefore a stored format.

    Only `training_start` and `rewards` need the truth. No method may read a tensor's values into Python, since
    that would make every step wait for the GPU.
    """

    actions: int
    max_steps: int
    reward_terms: tuple[str, ...]
    device: torch.device

    @abstractmethod
    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        """Draw the first states of `count` training episodes."""

    @abstractmethod
    def observe(self, state: Tensor) -> Tensor:
        """Build the Q network's input."""

    @abstractmethod
    def step(self, state: Tensor, action: Tensor) -> StepResult:
        """Take one action in each episode."""

    @abstractmethod
    def rewards(self, state: Tensor, next_state: Tensor) -> Tensor:
        """Reward a step term by term, as (episodes, reward terms)."""

    @abstractmethod
    def position(self, state: Tensor) -> Tensor:
        """Give the agent's (x, y) in the scene's pixels."""

    def random_index(self, below: int, count: int, generator: torch.Generator) -> Tensor:
        return torch.randint(below, (count,), generator=generator, device=self.device)


def push(history: Tensor, newest: Tensor) -> Tensor:
    """Append `newest` to each row of `history`, and drop as many of the oldest columns."""
    width = newest.shape[1]
    return torch.cat([history[:, width:], newest], dim=1)
