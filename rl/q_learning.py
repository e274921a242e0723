"""The Q-learning update that every agent shares."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.rl.environment import Environment
from edgewalk.rl.replay import Batch


def epsilon_greedy(q_values: Tensor, epsilon: float, generator: torch.Generator | None = None) -> Tensor:
    """Choose the best action of each row or, with probability `epsilon`, a random one."""
    greedy_action = q_values.argmax(dim=1)
    if epsilon == 0:
        return greedy_action
    episodes, actions = q_values.shape
    random_action = torch.randint(actions, (episodes,), generator=generator, device=q_values.device)
    explores = torch.rand(episodes, generator=generator, device=q_values.device) < epsilon
    return torch.where(explores, random_action, greedy_action)


def td_loss(
    online: nn.Module, target: nn.Module, env: Environment, batch: Batch, discount: float, double: bool
) -> tuple[Tensor, Tensor]:
    """Compute the mean squared temporal-difference error. Also returns the mean Q value of the actions taken."""
    with torch.no_grad():
        next_observation = env.observe(batch.next_state)
        next_q_values = target(next_observation)
        # In Double DQN the online network picks the next action, and the target network only values it.
        choosing_q_values = online(next_observation) if double else next_q_values
        next_action = choosing_q_values.argmax(dim=1)
        next_value = _value_of(next_action, next_q_values)
        td_target = batch.reward + discount * next_value * ~batch.terminal

    # Batch norm learns from replayed states alone; agents act and bootstrap in eval mode.
    online.train()
    q_values = online(env.observe(batch.state))
    online.eval()
    q_taken = _value_of(batch.action, q_values)
    return F.mse_loss(q_taken, td_target), q_taken.detach().mean()


def _value_of(action: Tensor, q_values: Tensor) -> Tensor:
    return q_values.gather(1, action[:, None]).squeeze(1)
