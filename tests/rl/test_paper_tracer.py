"""The published state, actions, rewards and stopping rule, on worked cases."""

import numpy as np
import pytest
import torch
from support import configure

from edgewalk.imaging.contours import rasterise
from edgewalk.rl.grid_tracing import NEIGHBOURS, STEPS, GridTracing
from edgewalk.rl.tracing_rewards import clustering_penalty, edge_reward

RIGHT, DOWN, LEFT, UP = (NEIGHBOURS.index(move) for move in ((1, 0), (0, 1), (-1, 0), (0, -1)))
SQUARE = torch.zeros(1, 368, 368, dtype=torch.bool)
SQUARE[:, 100:251, 100:251] = True


def world(mask=SQUARE, **changes):
    rules = configure("preset=paper", "budget=full").lv.agent.grid.replace(**changes)
    return GridTracing(rules, torch.arange(368.0).expand(1, 1, 368, 368), torch.full((1, 1, 46, 46), 0.25), mask)


def walk(environment, start, actions):
    state, moves = environment.start(torch.tensor([start], dtype=torch.float)), []
    for action in actions:
        moves.append(environment.step(state, torch.tensor([action])))
        state = moves[-1].state
    return moves


def test_the_full_budget_is_the_published_schedule():
    lv = configure("preset=paper", "budget=full").lv
    first, agent = lv.network, lv.agent
    assert (lv.crop.size, first.learning_rate, first.batch_size, first.epochs) == (368, 1e-5, 1, 10)
    keys = ("discount", "epsilon", "replay", "prefill", "batch_size", "learning_rate", "target_period", "environments")
    assert [getattr(agent, key) for key in keys] == [0.9, (0.2, 0.2), 21000, 21000, 256, 1e-4, 2000, 1]


def test_edge_reward():
    assert edge_reward(torch.tensor([0, 4, 10, 30.0])).tolist() == pytest.approx([0.5, 0.3, 0, 0])


def test_clustering_penalty_uses_the_larger_axis_of_the_last_twenty_points():
    line = torch.stack([torch.arange(50.0) * 5, torch.zeros(50)], 1)
    stuck = torch.cat([line[:30], line[29:31].repeat(10, 1)])
    assert clustering_penalty(torch.stack([line, stuck, stuck]), torch.tensor([50, 50, 19])).tolist() == [0, -0.5, 0]


def test_rewards_along_a_square():
    environment = world()

    def last_rewards(start, actions):
        before, after = walk(environment, start, actions)[-2:]
        return environment.rewards(before.state, after.state)[0].tolist()

    assert last_rewards((100, 100), [RIGHT] * 10) == pytest.approx([0, 0.5, 0])  # a line has no area
    assert last_rewards((100, 100), [RIGHT] * 30 + [DOWN] * 6) == pytest.approx([1, 0.5, 0])
    assert last_rewards((100, 100), [RIGHT] * 30 + [DOWN] * 20 + [UP] * 6) == pytest.approx([-1, 0.5, 0])
    assert last_rewards((100, 96), [RIGHT, LEFT] * 12) == pytest.approx([0, 0.3, -0.5])


@pytest.mark.parametrize("seed", range(5))
def test_the_line_integral_equals_a_rasterised_iou(seed):
    rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:368, :368]
    mask = np.hypot(columns - rng.uniform(160, 200), rows - rng.uniform(160, 200)) < 80
    actions = np.repeat(np.arange(8), rng.integers(8, 12, 8))[: rng.integers(35, 64)].tolist()
    environment = world(torch.from_numpy(mask)[None])
    moves = walk(environment, (160, 95), actions)
    points = np.array([(160, 95), *(environment.position(move.state)[0].tolist() for move in moves)])
    for dropped in (0, 5):
        polygon = rasterise(points[: len(points) - dropped] + np.array([0.001, 0.002]), mask.shape)
        expected = (polygon & mask).sum() / (polygon | mask).sum()
        assert environment.iou(moves[-1].state, dropped).item() == pytest.approx(expected, abs=0.01)


def test_diagonals_move_five_on_both_axes():
    assert walk(world(), (50, 50), [NEIGHBOURS.index((-1, 1))])[0].state[0, -2:].tolist() == [45, 55]


def test_an_episode_ends_near_the_first_point_only_after_step_100():
    assert not any(move.terminal for move in walk(world(), (100, 100), [RIGHT, LEFT] * 50))
    moves = walk(world(), (100, 100), [RIGHT] * 30 + [DOWN] * 30 + [LEFT] * 30 + [UP] * 29)
    assert [move.state[0, -1].item() - 100 for move in moves[-9:]] == [45, 40, 35, 32, 29, 26, 23, 20, 17]
    assert [move.terminal.item() for move in moves].index(True) == len(moves) - 1


def test_step_300_is_a_time_out_and_not_a_terminal_state():
    environment = world()
    state = walk(environment, (100, 100), [RIGHT] * 20)[-1].state
    state[:, STEPS] = 299
    moved = environment.step(state, torch.tensor([RIGHT]))
    assert (moved.timed_out.item(), moved.terminal.item()) == (True, False)


def test_the_state_has_the_published_layers():
    environment = world()
    grey, sobel, close, whole, past = environment.observe(walk(environment, (100, 100), [RIGHT] * 2)[-1].state)[0]
    assert grey[0].tolist() == list(range(85, 136))
    assert sobel.unique().tolist() == [2]
    assert torch.allclose(torch.stack([close, whole]), torch.tensor(0.25))
    assert past.nonzero().tolist() == [[25, 15], [25, 20], [25, 25]]


def test_a_window_at_the_border_is_cut_and_stretched():
    environment = world()
    grey = environment.observe(environment.start(torch.tensor([[5.0, 100]])))[0, 0]
    assert (grey.shape, grey[0, 0], grey[0, -1]) == ((51, 51), 0, 30)


def test_layers_and_rewards_are_switches():
    environment = world(layers="SP", rewards=["Rd"])
    before, after = walk(environment, (100, 100), [RIGHT] * 2)
    assert environment.observe(after.state).shape == (1, 3, 51, 51)
    assert environment.rewards(before.state, after.state).shape == (1, 1)
