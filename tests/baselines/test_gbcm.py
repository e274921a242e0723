import numpy as np
import pytest

from edgewalk.baselines.gbcm import correct_tip

LEFT = 0
RIGHT = 1


def pocket(side):
    """Draw dark fluid whose floor ends at (72, 72)."""
    image = np.full((145, 145), 200, np.uint8)
    image[50:73, 72:] = 30
    return image if side == LEFT else np.fliplr(image).copy()


@pytest.mark.parametrize("side", [LEFT, RIGHT])
def test_a_tip_moves_to_where_the_floor_begins(side):
    tip = correct_tip(pocket(side), np.array([75.0, 70]), side, threshold=30, patch=9)
    assert tip == pytest.approx([72, 72], abs=2)


@pytest.mark.parametrize("side", [LEFT, RIGHT])
def test_a_tip_with_no_floor_in_its_patch_stays(side):
    tip = correct_tip(pocket(side), np.array([20.0, 20]), side, threshold=30, patch=9)
    assert tip.tolist() == [20, 20]
