"""Turning back, stalling and rewards, on walks round a disc in the paper's crop."""

import numpy as np
import pytest

from edgewalk.evaluation.walk_scores import score_walk

CENTRE = 183.5
RADIUS = 92
DISC = np.hypot(*(np.indices((368, 368)) - CENTRE)) < RADIUS


def arc(start, stop):
    """Give the angles of a walk in degrees, about one stride apart."""
    return np.arange(start, stop, 3 if stop > start else -3)


def scores_of(*angles):
    radians = np.radians(np.concatenate(angles))
    return score_walk(CENTRE + (RADIUS - 0.5) * np.c_[np.cos(radians), np.sin(radians)], DISC, stride=5)


@pytest.mark.parametrize(
    ("angles", "turned_back", "stalled"),
    [
        pytest.param([arc(0, 360)], 0, 0, id="clockwise"),
        pytest.param([arc(90, -270)], 0, 0, id="anticlockwise"),
        pytest.param([arc(0, 180), arc(180, 174), arc(174, 360)], 0, 0, id="two steps back"),
        pytest.param([arc(0, 180), arc(180, 0)], 1, 0, id="back the way it came"),
        pytest.param([arc(0, 180), [180, 183] * 20], 0, 1, id="to and fro"),
    ],
)
def test_walks_that_turn_back_or_stall(angles, turned_back, stalled):
    scores = scores_of(*angles)
    assert (scores["turned_back"], scores["stalled"]) == (turned_back, stalled)


def test_a_lap_on_the_contour_earns_nearly_all_that_it_can():
    steps = 119
    scores = scores_of(arc(0, 360))
    assert 0.9 * steps < scores["reward_rd"] <= steps
    assert 0.9 * steps / 2 < scores["reward_re"] <= steps / 2
    assert scores["reward_rp"] == 0
