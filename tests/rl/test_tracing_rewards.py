import pytest
import torch

from edgewalk.rl.tracing_rewards import clustering_penalty, edge_reward


def test_edge_reward():
    distances = torch.tensor([0, 4, 10, 30.0])
    assert edge_reward(distances).tolist() == pytest.approx([0.5, 0.3, 0, 0])


def test_clustering_penalty_uses_the_larger_axis_of_the_last_twenty_points():
    line = torch.stack([torch.arange(50.0) * 5, torch.zeros(50)], dim=1)
    to_and_fro = line[29:31].repeat(10, 1)
    stuck = torch.cat([line[:30], to_and_fro])
    penalties = clustering_penalty(torch.stack([line, stuck, stuck]), points_so_far=torch.tensor([50, 50, 19]))
    assert penalties.tolist() == [0, -0.5, 0]
