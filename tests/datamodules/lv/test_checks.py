from dataclasses import replace

import numpy as np
import pytest

from edgewalk.datamodules.copies import check_stated_parts, find_copies
from edgewalk.datamodules.lv.checks import check_labels
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import Stack


@pytest.fixture(scope="module")
def exams():
    return phantom_exams(3)


def relabelled(exams, change, patient="phantom002"):
    return [replace(exam, labels=change(exam.labels)) if patient in (exam.patient, None) else exam for exam in exams]


def as_pictures(exams):
    return [
        replace(exam, stack=Stack(image[None], None), labels=labels[None])
        for exam in exams
        for image, labels in zip(exam.stack.slices, exam.labels, strict=True)
    ]


@pytest.mark.parametrize("layout", [list, as_pictures])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels * (labels == 2), r"no mask has the cavity's label \(label=1\)"),
        (lambda labels: labels * (labels == 1), r"no mask has the wall's label \(wall_label=2\)"),
        (lambda labels: np.array([0, 2, 1], np.uint8)[labels], "cavity and wall are swapped"),
        (lambda labels: np.where(labels == 2, 2, np.roll(labels == 1, 50, axis=2)), "the wall does not surround"),
        (lambda labels: labels[..., ::-1], "the mask seems mirrored left to right"),
        (lambda labels: labels.swapaxes(1, 2), "the mask seems transposed"),
    ],
)
def test_a_mislabelled_patient_is_named_with_the_cause(exams, layout, change, cause):
    check_labels(layout(exams), 1, 2)
    with pytest.raises(InputError, match=f"patient phantom002.*: {cause}"):
        check_labels(layout(relabelled(exams, change)), 1, 2)


def test_labels_that_occur_nowhere(exams):
    with pytest.raises(InputError, match=r"wall_label=7\) occurs in no mask"):
        check_labels(relabelled(exams, lambda labels: labels * (labels == 1), None), 1, 7)
    with pytest.raises(InputError, match=r"label=7\) occurs in no mask"):
        check_labels(relabelled(exams, lambda labels: labels * (labels == 2), None), 7, 2)


def test_the_wall_named_as_the_cavity(exams):
    walls = [replace(exam, labels=(exam.labels == 2).astype(np.uint8), has_walls=False) for exam in exams]
    with pytest.raises(InputError, match=r"phantom001.*marks a ring"):
        check_labels(walls, 2, None)


def test_dark_blood_passes_and_its_slices_in_reverse_do_not(exams):
    dark = [replace(exam, stack=Stack(1 - exam.stack.slices, None)) for exam in exams]
    check_labels(dark, 1, 2)
    with pytest.raises(InputError, match="in reverse slice order"):
        check_labels(relabelled(dark, lambda labels: labels[::-1]), 1, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values"), [("acdc", (None, None)), ("mnms", (1, 2)), ("sunnybrook-png", (None, None))]
)
def test_the_public_sets_pass(name, values, real, tmp_path):
    data = load_lv_data(real / name, tmp_path, *values, phantoms=0)
    check_labels(data.exams, *values)
    copies = find_copies(data.exams)
    check_stated_parts(copies, data.stated_parts)
    expected = [("patient074", "patient076")] if name == "acdc" else []
    assert [(first.patient, second.patient) for first, second in copies] == expected
