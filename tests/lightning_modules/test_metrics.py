"""Cases small enough to work out on paper. tests/evaluation/test_lv_scores.py compares the scores with medpy's."""

import numpy as np
import pytest

from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.lightning_modules.metrics import CONTOUR_SCORES, ContourScores, dice, hausdorff

EMPTY = np.zeros((3, 4, 12), bool)


def voxels(*positions):
    mask = EMPTY.copy()
    for position in positions:
        mask[position] = True
    return mask


def rectangle(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def scores_against_a_square(points):
    """Score points against a square of 10 x 10 pixels of 0.5 mm, whose nearest corner is (5.5, 7.5)."""
    true_mask = np.zeros((32, 32), bool)
    true_mask[8:18, 6:16] = True
    metric = ContourScores()
    metric.update(points, true_mask, rectangle(5.5, 7.5, 15.5, 17.5), mm_per_pixel=0.5)
    (row,) = metric.compute().tolist()
    return dict(zip(CONTOUR_SCORES, row, strict=True))


def test_dice_is_twice_the_overlap_over_both_sizes():
    predicted = voxels((0, 0, 0), (0, 0, 1))
    true = voxels((0, 0, 1), (1, 0, 1), (2, 0, 1))
    assert dice(predicted, true) == 2 * 1 / (2 + 3)


def test_hausdorff_is_the_longer_of_the_two_ways_in_mm():
    one = voxels((0, 0, 0))
    two = voxels((0, 0, 0), (1, 2, 6))
    spacing = (12, 2, 0.5)  # the second voxel is 12, 4 and 3 mm away along the axes
    assert hausdorff(one, two, spacing) == pytest.approx(13)
    assert hausdorff(two, one, spacing) == pytest.approx(13)


def test_one_empty_mask_scores_worst():
    some = voxels((1, 1, 1))
    for predicted, true in ((EMPTY, some), (some, EMPTY)):
        assert dice(predicted, true) == 0
        assert hausdorff(predicted, true, (1, 1, 1)) == pytest.approx(13)  # the diagonal of 3 x 4 x 12


def test_two_empty_masks_agree():
    assert dice(EMPTY, EMPTY) == 1
    assert hausdorff(EMPTY, EMPTY, (1, 1, 1)) == 0


def test_the_scores_of_a_contour_that_is_too_small():
    # It holds 6 x 6 of the 100 true pixels. Its corners are 2 px from the true sides, and further from the true corners.
    scores = scores_against_a_square(rectangle(7.5, 9.5, 13.5, 15.5))
    assert scores == pytest.approx({"f_measure": 72 / 136, "precision": 1, "recall": 0.36, "apd": 2, "apd_mm": 1})


def test_no_contour_is_scored_as_a_point_in_the_corner():
    apd = np.hypot(5.5, 7.5)
    scores = scores_against_a_square(NO_CONTOUR)
    assert scores == pytest.approx({"f_measure": 0, "precision": 0, "recall": 0, "apd": apd, "apd_mm": apd / 2})
