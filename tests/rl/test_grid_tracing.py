"""The published state, actions, rewards and stopping rule, on worked cases."""

from typing import get_args

import numpy as np
import pytest
import torch
from support import configure

from edgewalk.imaging.contours import rasterise
from edgewalk.rl.grid_tracing import NEIGHBOURS, STEPS, GridTracing, published_returns
from edgewalk.rl.tracing_rewards import DROPPED_POINTS
from edgewalk.settings.lv import RewardTerm

RIGHT = NEIGHBOURS.index((1, 0))
DOWN = NEIGHBOURS.index((0, 1))
LEFT = NEIGHBOURS.index((-1, 0))
UP = NEIGHBOURS.index((0, -1))
DOWN_LEFT = NEIGHBOURS.index((-1, 1))

CORNER = (100, 100)  # the square's top left
LAP = [RIGHT] * 30 + [DOWN] * 30 + [LEFT] * 30 + [UP] * 29  # clockwise from there, until it closes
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


def test_the_full_budget_has_the_published_rules():
    lv = configure("preset=paper", "budget=full").lv
    rules = lv.agent.grid
    assert (rules.homing_after, rules.iou_span) == (100, DROPPED_POINTS)
    assert not any([rules.signed_iou, rules.bootstrap_closing, lv.network.augment, lv.network.anneal])
    departures = {"signed_iou", "iou_span", "edge_weight", "closing_area", "bootstrap_closing"}
    assert not departures & set(rules.plain())  # so stored runs keep their keys


@pytest.mark.parametrize(("signed_iou", "anticlockwise_rd"), [(False, 1), (True, -1)])
def test_a_signed_iou_pays_one_way_round(signed_iou, anticlockwise_rd):
    env = paper_env(rewards=["Rd"], signed_iou=signed_iou)
    assert last_rewards(env, CORNER, [RIGHT] * 30 + [DOWN] * 6) == [1]
    assert last_rewards(env, CORNER, [DOWN] * 30 + [RIGHT] * 6) == [anticlockwise_rd]


@pytest.mark.parametrize(("iou_span", "steps_back_that_pay"), [(5, 2), (3, 1), (1, 0)])
def test_a_step_back_pays_unless_the_span_is_short(iou_span, steps_back_that_pay):
    env = paper_env(rewards=["Rd"], iou_span=iou_span)
    rewards = [last_rewards(env, CORNER, [RIGHT] * 30 + [DOWN] * 20 + [UP] * back)[0] for back in range(1, 5)]
    assert rewards == [1] * steps_back_that_pay + [-1] * (4 - steps_back_that_pay)


@pytest.mark.parametrize("bootstrap_closing", [False, True])
def test_closing_ends_the_episode_and_may_keep_its_value(bootstrap_closing):
    env = paper_env(bootstrap_closing=bootstrap_closing)
    *earlier, last = walk(env, CORNER, LAP)
    assert not any(result.terminal or result.timed_out or env.is_closed(result.next_state) for result in earlier)
    assert env.is_closed(last.next_state)
    assert (last.terminal.item(), last.timed_out.item()) == (not bootstrap_closing, bootstrap_closing)


def test_the_edge_weight_scales_re_alone():
    assert last_rewards(paper_env(edge_weight=3), CORNER, [RIGHT] * 30 + [DOWN] * 6) == pytest.approx([1, 1.5, 0])


@pytest.mark.parametrize("mask", [SQUARE, None], ids=["training", "inference"])
def test_a_walk_must_enclose_the_closing_area(mask):
    def closes(actions, closing_area):
        env = paper_env(mask, closing_area=closing_area)
        return walk(env, CORNER, actions)[-1].terminal.item()

    out_and_back = [DOWN] * 51 + [UP] * 51
    assert closes(out_and_back, closing_area=0)
    assert not closes(out_and_back, closing_area=1)
    assert closes(LAP, closing_area=150**2)
    assert not closes(LAP, closing_area=150**2 + 1)


def test_the_quick_budget_closes_a_short_lap_that_the_published_rules_do_not():
    short_lap = [RIGHT] * 20 + [DOWN] * 20 + [LEFT] * 20 + [UP] * 20
    quick = paper_env(**configure("preset=paper", "budget=quick").lv.agent.grid.plain())
    assert quick.is_closed(last_state(quick, CORNER, short_lap))
    published = paper_env()
    assert not published.is_closed(last_state(published, CORNER, short_lap))


@pytest.mark.parametrize("actions", [LAP, [DOWN] * 30 + [RIGHT] * 20 + [LEFT, RIGHT] * 15 + [DOWN_LEFT] * 4, [UP]])
def test_a_finished_walk_earns_what_the_published_environment_paid(actions):
    env = paper_env()
    results = walk(env, CORNER, actions)
    states = torch.cat([result.next_state for result in results])
    paid = env.rewards(states, states).sum(dim=0).tolist()
    returns = published_returns(np.vstack([CORNER, points_of(env, results)]), SQUARE[0].numpy(), stride=5)
    assert returns == pytest.approx(dict(zip(env.reward_terms, paid, strict=True)))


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
    results = walk(env, CORNER, LAP)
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
