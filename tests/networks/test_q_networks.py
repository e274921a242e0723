import pytest
import torch
from support import configure
from torch import nn

from edgewalk.lv.tracers import GridTracer
from edgewalk.networks.q_networks import QNetwork


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("float32_head", [False, True])
def test_close_q_values_tie_in_bfloat16_unless_the_head_is_float32(dueling, float32_head):
    network = QNetwork(nn.Identity(), features=4, actions=2, dueling=dueling, float32_head=float32_head)
    network.advantage.bias.data = torch.tensor([10.0, 10.01])
    with torch.autocast("cpu", torch.bfloat16):
        ((first, second),) = network(torch.zeros(1, 4)).tolist()
    assert second - first == pytest.approx(0.01 if float32_head else 0, abs=1e-4)


def test_next_p_net_gives_q_values_finer_than_bfloat16():
    network = GridTracer(configure("preset=paper").lv.agent).network.eval()
    with torch.autocast("cpu", torch.bfloat16):
        q_values = network(torch.rand(4, 5, 17, 17))
    assert not torch.equal(q_values, q_values.bfloat16().float())
