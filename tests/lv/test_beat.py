"""The checks and the smoothing over a beat, on curves with a known answer."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewalk.lv.cine import SHORTEST_SPELL, nearest_phases, one_spell
from edgewalk.lv.synchrony import synchrony_flags

WIDTHS = np.array([0, 900, 1000, 980, 900, 800, 650, 450, 200, 0])


def areas_of(starts, ef, seed=0):
    """Give areas (phase, slice) of slices that are fullest at `starts`, as shares of the beat."""
    times = np.arange(20)[:, None] / 20 - starts
    emptied = ef * (1 - np.cos(2 * np.pi * times)) / 2
    return WIDTHS * (1 - emptied + np.random.default_rng(seed).normal(0, 0.015, times.shape))


@pytest.mark.parametrize("ef", [0, 0.03, 0.08, 0.25, 0.7])
@pytest.mark.parametrize("apex_lag", [0, 0.35])
def test_a_weak_or_dyssynchronous_heart_is_in_step(ef, apex_lag):
    assert not any(synchrony_flags(areas_of(np.linspace(0, apex_lag, 10), ef, seed)) for seed in range(50))


@pytest.mark.parametrize("ef", [0.15, 0.6])
def test_slices_that_start_at_random_give_no_figures(ef):
    flags = [synchrony_flags(areas_of(starts, ef)) for starts in np.random.default_rng(0).random((200, 10))]
    assert np.mean([[flag.withholds for flag in found] == ["volumes"] for found in flags]) > 0.97


@pytest.mark.parametrize("first", [3, 4, 5])
@pytest.mark.parametrize("lag", [0.2, 0.35, 0.5, 0.8])
def test_two_blocks_out_of_step_give_no_figures(first, lag):
    (flag,) = synchrony_flags(areas_of(lag * (np.arange(10) >= first), ef=0.3))
    assert flag.withholds == "volumes"


@pytest.mark.parametrize("lag", [-0.1, 0.075, 0.1, 0.125])
def test_slices_that_drift_give_no_figures(lag):
    (flag,) = synchrony_flags(areas_of(lag * np.arange(10), ef=0.3))
    assert flag.withholds == "volumes"


def test_three_slices_far_apart_may_lag_more():
    assert not synchrony_flags(areas_of(0.16 * (np.arange(10) > 5), ef=0.6)[:, 1::3])


@pytest.mark.parametrize("odd", [1, 4])
def test_one_slice_out_of_step_is_named(odd):
    (flag,) = synchrony_flags(areas_of(0.5 * (np.arange(10) == odd), ef=0.5))
    assert (flag.slice, flag.withholds) == (odd, None)


@given(seed=st.integers(0, 10**6), count=st.integers(2, 16))
def test_one_spell_is_the_best_of_all(seed, count):
    rng = np.random.default_rng(seed)
    evidence = rng.normal(size=count)
    anchor = rng.integers(count)
    spells = [np.zeros(count, bool), np.ones(count, bool)]
    for length in range(SHORTEST_SPELL, count - SHORTEST_SPELL + 1):
        spells += [np.roll(np.arange(count) < length, anchor - before) for before in range(length)]
    assert (one_spell(evidence, anchor) == max(spells, key=lambda spell: spell @ evidence)).all()


def test_one_spell_takes_little_memory_for_many_phases():
    evidence = np.cos(np.linspace(0, 2 * np.pi, 3000))
    tracemalloc.start()
    spell = one_spell(evidence, 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (spell == (evidence > 0)).all() and peak < 5e6


def test_the_nearest_phase_may_lie_round_the_end_of_the_beat():
    nearest, apart = nearest_phases(np.isin(np.arange(10), [1, 5]))
    assert nearest.tolist() == [1, 1, 1, 1, 5, 5, 5, 5, 1, 1]
    assert apart.tolist() == [1, 0, 1, 2, 1, 0, 1, 2, 3, 2]
