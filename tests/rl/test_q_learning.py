from types import SimpleNamespace

import pytest
import torch
from torch import nn

from edgewalk.rl.q_learning import td_loss
from edgewalk.rl.replay import Batch


class FixedQValues(nn.Module):
    def __init__(self, q_values):
        super().__init__()
        self.q_values = torch.tensor([q_values])

    def forward(self, observation):
        return self.q_values.expand(len(observation), -1)


@pytest.mark.parametrize(
    ("double", "terminal", "td_target"),
    [
        (False, False, 1 + 0.5 * 8),  # the target network's best value
        (True, False, 1 + 0.5 * 2),  # its value of the online network's best action
        (True, True, 1),  # the reward alone
    ],
)
def test_the_update_on_a_worked_case(double, terminal, td_target):
    online = FixedQValues([-3.0, 4.0])
    target = FixedQValues([8.0, 2.0])
    env = SimpleNamespace(observe=lambda state: state)
    batch = Batch(
        state=torch.zeros(1, 1),
        action=torch.tensor([0]),
        reward=torch.ones(1),
        next_state=torch.zeros(1, 1),
        terminal=torch.tensor([terminal]),
    )
    loss, mean_q = td_loss(online, target, env, batch, discount=0.5, double=double)
    assert mean_q.item() == -3
    assert loss.item() == (td_target + 3) ** 2
    assert not online.training
