"""The published state, actions, rewards and stopping rule, on worked cases."""

from typing import get_args

import numpy as np
import pytest
import torch
from support import configure

from edgewalk.imaging.contours import rasterise
from edgewalk.rl.grid_tracing import NEIGHBOURS, STEPS, GridTracing
from edgewalk.settings.lv import RewardTerm

RIGHT = NEIGHBOURS.index((1, 0))
DOWN = NEIGHBOURS.index((0, 1))
LEFT = NEIGHBOURS.index((-1, 0))
UP = NEIGHBOURS.index((0, -1))
DOWN_LEFT = NEIGHBOURS.index((-1, 1))

CORNER = (100, 100)  # the square's top left
SQUARE = torch.zeros(1, 368, 368, dtype=torch.bool)
SQUARE[:, 100:251, 100:251] = True


def paper_env(mask=SQUARE, **changed_rules):
    """Build one scene, whose grey level is its x and whose edge map is 0.25 everywhere."""
    rules = configure("preset=paper", "budget=full").lv.agent.grid.replace(**changed_rules)
    grey = torch.arange(368.0).expand(1, 1, 368, 368)
    edge = torch.full((1, 1, 46, 46), 0.25)
    return GridTracing(rules, grey, edge, mask)


def walk(env, start, actions):
    """Take the actions in one episode. Returns the result of each."""
    state = env.start(torch.tensor([start], dtype=torch.float))
    results = []
    for action in actions:
        result = env.step(state, torch.tensor([action]))
        results.append(result)
        state = result.next_state
    return results


def last_state(env, start, actions):
    return walk(env, start, actions)[-1].next_state


def last_rewards(env, start, actions):
    *_, before, after = walk(env, start, actions)
    return env.rewards(before.next_state, after.next_state)[0].tolist()


def points_of(env, results):
    return np.array([env.position(result.next_state)[0].tolist() for result in results])


def test_the_full_budget_is_the_published_schedule():
    lv = configure("preset=paper", "budget=full").lv
    assert lv.crop.size == 368
    assert (lv.network.learning_rate, lv.network.batch_size, lv.network.epochs) == (1e-5, 1, 10)
    published = {
        "discount": 0.9,
        "epsilon": (0.2, 0.2),
        "replay": 21000,
        "prefill": 21000,
        "batch_size": 256,
        "learning_rate": 1e-4,
        "target_period": 2000,
        "environments": 1,
    }
    assert {key: getattr(lv.agent, key) for key in published} == published


@pytest.mark.parametrize(
    ("start", "actions", "rd_re_rp"),
    [
        pytest.param(CORNER, [RIGHT] * 10, [0, 0.5, 0], id="a line has no area"),
        pytest.param(CORNER, [RIGHT] * 30 + [DOWN] * 6, [1, 0.5, 0], id="round a corner"),
        pytest.param(CORNER, [RIGHT] * 30 + [DOWN] * 20 + [UP] * 6, [-1, 0.5, 0], id="turning back"),
        pytest.param((100, 96), [RIGHT, LEFT] * 12, [0, 0.3, -0.5], id="huddling 4 px off the edge"),
    ],
)
def test_rewards_along_a_square(start, actions, rd_re_rp):
    assert last_rewards(paper_env(), start, actions) == pytest.approx(rd_re_rp)


@pytest.mark.parametrize("term", get_args(RewardTerm))
def test_every_reward_that_the_settings_allow_can_be_given_alone(term):
    assert len(last_rewards(paper_env(rewards=[term]), CORNER, [RIGHT] * 2)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_line_integral_equals_a_rasterised_iou(seed):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:368, :368]
    disc = np.hypot(x - rng.uniform(160, 200), y - rng.uniform(160, 200)) < 80
    octagon = np.repeat(np.arange(8), rng.integers(8, 12, 8))
    actions = octagon[: rng.integers(35, 64)].tolist()

    env = paper_env(torch.from_numpy(disc)[None])
    start = (160, 95)
    results = walk(env, start, actions)
    off_pixel_centres = np.array([0.001, 0.002])
    points = np.vstack([start, points_of(env, results)]) + off_pixel_centres
    for dropped in (0, 5):
        polygon = rasterise(points[: len(points) - dropped], disc.shape)
        rasterised_iou = (polygon & disc).sum() / (polygon | disc).sum()
        assert env.iou(results[-1].next_state, dropped).item() == pytest.approx(rasterised_iou, abs=0.01)


def test_diagonals_move_five_on_both_axes():
    env = paper_env()
    assert env.position(last_state(env, (50, 50), [DOWN_LEFT])).tolist() == [[45, 55]]


def test_an_episode_does_not_end_in_its_first_100_steps():
    results = walk(paper_env(), CORNER, [RIGHT, LEFT] * 50)
    assert not any(result.terminal for result in results)


def test_after_step_100_the_agent_slows_and_ends_near_its_first_point():
    env = paper_env()
    results = walk(env, CORNER, [RIGHT] * 30 + [DOWN] * 30 + [LEFT] * 30 + [UP] * 29)
    distances_home = np.linalg.norm(points_of(env, results) - CORNER, axis=1)
    assert distances_home[-9:].tolist() == [45, 40, 35, 32, 29, 26, 23, 20, 17]
    *earlier, last = results
    assert last.terminal
    assert not any(result.terminal for result in earlier)


def test_step_300_is_a_time_out_and_not_a_terminal_state():
    env = paper_env()
    state = last_state(env, CORNER, [RIGHT] * 20)
    state[:, STEPS] = 299
    result = env.step(state, torch.tensor([RIGHT]))
    assert result.timed_out
    assert not result.terminal


def test_the_state_has_the_published_layers():
    env = paper_env()
    grey, sobel, close_edge, whole_edge, past_points = env.observe(last_state(env, CORNER, [RIGHT] * 2))[0]
    assert grey[0].tolist() == list(range(85, 136))
    assert sobel.unique().tolist() == [2]
    assert torch.allclose(close_edge, torch.tensor(0.25))
    assert torch.allclose(whole_edge, torch.tensor(0.25))
    assert past_points.nonzero().tolist() == [[25, 15], [25, 20], [25, 25]]


def test_a_window_at_the_border_is_cut_and_stretched():
    env = paper_env()
    grey, *_ = env.observe(env.start(torch.tensor([[5.0, 100]])))[0]
    assert grey.shape == (51, 51)
    assert (grey[0, 0], grey[0, -1]) == (0, 30)


def test_layers_are_switches():
    env = paper_env(layers="SP")
    assert env.observe(last_state(env, CORNER, [RIGHT] * 2)).shape == (1, 3, 51, 51)
