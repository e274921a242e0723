"""What is known of a simulated scene still holds after it has been bent."""

import numpy as np
import pytest

from edgewalk.datamodules.cscr.masks import tips_of_mask
from edgewalk.datamodules.cscr.posing import pose
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import ABOVE, drawn_retina, flatten


def outermost_tips(pockets):
    left_to_right = sorted(pockets.reshape(-1, 2).tolist())
    return np.array([left_to_right[0], left_to_right[-1]])


@pytest.mark.parametrize("seed", range(8))
def test_simulated_tips_are_the_ends_of_the_fluid_in_any_pose(seed):
    rng = np.random.default_rng(seed)
    scene = simulate(drawn_retina(seed), rng, [(260.0, 480.0)])
    view = pose(scene, rng, width=600, height=400, variety=1.0, focus=370)
    # A pocket's mask is in pieces where its roof touches the floor.
    ends_of_fluid = outermost_tips(tips_of_mask(view.fluid > 20))
    assert ends_of_fluid == pytest.approx(outermost_tips(view.pockets), abs=4)


def test_flattening_finds_the_pigment_epithelium():
    healthy = simulate(drawn_retina(0), np.random.default_rng(2), [])
    bent = pose(healthy, np.random.default_rng(0), width=750, height=500, variety=0)
    brightness_by_row = flatten(bent.image).mean(axis=1)
    first_searched = ABOVE - 4
    steepest_fall = first_searched + np.argmin(np.diff(brightness_by_row[first_searched:]))
    last_row_of_epithelium = ABOVE + 7
    assert abs(steepest_fall - last_row_of_epithelium) <= 1
