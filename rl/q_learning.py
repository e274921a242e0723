"""The Q-learning update that every agent shares."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.rl.environment import Environment
from edgewalk.rl.replay import Batch


def epsilon_greedy(values: Tensor, epsilon: float, generator: torch.Generator | None = None) -> Tensor:
    greedy = values.argmax(1)
    if not epsilon:
        return greedy
    random = torch.randint(values.shape[1], greedy.shape, generator=generator, device=values.device)
    explore = torch.rand(greedy.shape, generator=generator, device=values.device) < epsilon
    return torch.where(explore, random, greedy)


def td_loss(
    online: nn.Module, target: nn.Module, environment: Environment, batch: Batch, discount: float, double: bool
) -> tuple[Tensor, Tensor]:
    """The squared temporal-difference error, and the mean value of the actions taken."""
    with torch.no_grad():
        following = environment.observe(batch.following)
        next_values = target(following)
        best = (online(following) if double else next_values).argmax(1, keepdim=True)
        wanted = batch.reward + discount * next_values.gather(1, best)[:, 0] * ~batch.terminal
    # Batch norm learns from replayed states alone; agents act and bootstrap in eval mode.
    online.train()
    values = online(environment.observe(batch.state)).gather(1, batch.action[:, None])[:, 0]
    online.eval()
    return F.mse_loss(values, wanted), values.detach().mean()
