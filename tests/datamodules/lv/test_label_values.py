from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import pytest
from support.datasets import with_right_ventricle, write_set

from edgewalk.datamodules.lv.checks import check_labels
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.lv.label_values import recognise_values
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.errors import InputError


def discs(*circles):
    """Draw each (x, radius, value) over those before it."""
    labels = np.zeros((100, 200), np.uint8)
    for x, radius, value in circles:
        cv2.circle(labels, (x, 50), radius, value, cv2.FILLED)
    return labels


HEART = ((100, 30, 2), (100, 20, 1))


@pytest.mark.parametrize(("cavity", "wall", "right"), list(permutations((1, 2, 255))))
def test_a_ring_what_it_encloses_and_one_more_value(cavity, wall, right):
    left = ((100, 30, wall), (100, 20, cavity))
    assert recognise_values([discs((75, 30, right), *left), discs()]) == (cavity, wall, right)
    assert recognise_values([discs(*left)]) == (cavity, wall, None)


@pytest.mark.parametrize(
    "circles",
    [
        pytest.param([(40, 20, 1), (100, 20, 2)], id="no ring"),
        pytest.param([*HEART, (95, 4, 3)], id="papillary muscle"),
        pytest.param([*HEART, (125, 6, 3)], id="scar"),
        pytest.param([(100, 36, 3), *HEART], id="two rings"),
        pytest.param([(75, 30, 3), (170, 10, 4), *HEART], id="four values"),
    ],
)
def test_what_is_ambiguous_is_not_recognised(circles):
    assert recognise_values([discs(*circles)]) is None


@pytest.fixture(scope="module")
def exams():
    return phantom_exams(3)[::2]


def test_the_right_ventricle_is_read_only_when_it_is_asked_for(exams, tmp_path):
    root = write_set(tmp_path / "set", exams, values=(5, 9, 7))

    def load(label=None, wall_label=None, **options):
        return load_lv_data(root, tmp_path / "home/cache", label, wall_label, 0, **options)

    left, both = load(), load(right_ventricle=True)
    assert (str(left.recognised), str(both.recognised)) == ("label=5 wall_label=9", "label=5 wall_label=9 rv_label=7")
    assert left.key == load(5, 9).key != both.key
    assert both.key == load(5, 9, rv_label=7, right_ventricle=True).key
    np.testing.assert_array_equal(left.exams[0].labels, exams[0].labels)
    np.testing.assert_array_equal(both.exams[0].labels, with_right_ventricle(exams[0].labels))
    assert both.exams[0].has_right_ventricle and not left.exams[0].has_right_ventricle
    assert not load(5).exams[0].has_walls
    with pytest.raises(InputError, match="several labels"):
        load(wall_label=7)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels, "rv_label=3 marks nothing"),
        (lambda labels: np.where(labels == 2, 3, labels), "lies in or round the left"),
        (lambda labels: labels + corner(labels), "lies far from the left"),
    ],
)
def test_a_right_ventricle_that_is_none(exams, change, cause):
    wrong = [replace(exam, labels=change(exam.labels), has_walls=False, has_right_ventricle=True) for exam in exams]
    with pytest.raises(InputError, match=cause):
        check_labels(wrong, 1, None, rv_label=3)


def corner(labels):
    marked = np.zeros_like(labels)
    marked[:, :2, :2] = 3
    return marked


def test_the_right_ventricle_does_not_hide_a_slice_without_the_left(exams):
    labels = with_right_ventricle(exams[0].labels)
    labels[3] *= labels[3] == 3
    with pytest.raises(InputError, match="the labels skip slice 4"):
        check_labels([replace(exams[0], labels=labels, has_right_ventricle=True)], 1, 2)
