import torch

from edgewalk.networks.blocks import mixed_precision
from edgewalk.networks.resnets import FirstPNet


def test_the_published_first_p_net_gives_a_46_cell_map():
    network = FirstPNet(width=64).eval()
    with torch.no_grad(), mixed_precision(torch.device("cpu")):
        maps = network(torch.zeros(1, 4, 368, 368))
    assert maps.edge.shape == (1, 1, 46, 46)
