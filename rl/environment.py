"""What the learner and the rollout ask of an environment."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor


class Transition(NamedTuple):
    state: Tensor
    terminal: Tensor  # nothing follows, so nothing is bootstrapped
    timed_out: Tensor  # the episode stops, but the state still has a value


class Environment(ABC):
    """Many episodes at once, over a bank of scenes.

    A state is one row of floats that starts with its scene's index. Environments keep nothing about running
    episodes, so replay stores those rows instead of patches, and a checkpoint of them is complete.
    Only `training_start` and `rewards` need the truth.
    """

    actions: int
    max_steps: int
    reward_terms: tuple[str, ...]
    device: torch.device

    @abstractmethod
    def training_start(self, count: int, generator: torch.Generator) -> Tensor: ...

    @abstractmethod
    def observe(self, state: Tensor) -> Tensor: ...

    @abstractmethod
    def step(self, state: Tensor, action: Tensor) -> Transition: ...

    @abstractmethod
    def rewards(self, state: Tensor, following: Tensor) -> Tensor:
        """(episodes, reward terms)."""

    @abstractmethod
    def position(self, state: Tensor) -> Tensor:
        """(x, y) in the scene's pixels."""

    def random_index(self, below: int, count: int, generator: torch.Generator) -> Tensor:
        return torch.randint(below, (count,), generator=generator, device=self.device)
