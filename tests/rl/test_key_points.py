"""The published starts, state, reward and stopping rules, on worked cases."""

import math

import pytest
import torch
from support import configure
from support.scenes import WEDGE_TIP, wedges

from edgewalk.rl.key_points import PAPER_OFFSETS, KeyPointSearch, settled


@pytest.fixture
def env():
    rules = configure("task=cscr", "preset=paper").cscr.agent.rules
    windows, tips = wedges(1)
    return KeyPointSearch(rules, windows, tips)


@pytest.fixture
def state(env):
    """Two episodes, 2 and 5 pixels from the tip."""
    return env.start(scene=torch.zeros(2), offset=torch.tensor([[2, 0], [4, 3]]))


def step_left(env, state):
    left = env.rules.moves.index((-1, 0))
    return env.step(state, torch.full((len(state),), left))


def test_training_starts_at_the_papers_offsets(env):
    offsets = env.position(env.training_start(500, torch.Generator())) - WEDGE_TIP
    assert set(offsets.abs().flatten().tolist()) == set(PAPER_OFFSETS)


def test_the_state_is_four_patches(env, state):
    assert env.observe(state).shape == (2, 4, 32, 32)


def test_training_ends_within_a_pixel_of_the_tip(env, state):
    assert step_left(env, state).terminal.tolist() == [True, False]


def test_the_reward_is_the_fall_in_distance(env, state):
    rewards = env.rewards(state, step_left(env, state).next_state)
    assert rewards.sum(dim=1).tolist() == pytest.approx([2 - 1, 5 - math.hypot(3, 3)])


def test_the_agent_stays_in_its_box(env, state):
    for _ in range(60):
        state = step_left(env, state).next_state
    x, _ = (env.position(state) - WEDGE_TIP).unbind(dim=1)
    assert x.tolist() == [2 - 40, 4 - 40]


@pytest.mark.parametrize(("steps", "level_stops"), [(15, False), (16, False), (17, True), (30, True)])
def test_the_q_value_stop_needs_two_level_windows(steps, level_stops):
    falling = -torch.arange(steps) / 10
    level = torch.ones(steps)
    assert settled(torch.stack([falling, level])).tolist() == [False, level_stops]
