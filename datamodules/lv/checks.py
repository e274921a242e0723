"""Refusing cardiac labels that cannot be right, before anything learns from them or is scored on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.mask_fit import wrong_turn
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM

# In the training and validation stacks of ACDC and M&Ms, the wall runs along 94% or more of the cavity's border,
# and the cavity covers its own centre in nearly every slice, as the wall does in nearly none.
SMALLEST_WALLED_SHARE = 0.5
LARGEST_HOLLOW_SHARE = 0.5
# By how much a turned mask must fit better; in Sunnybrook's training and validation slices, chance gives up to 0.9.
GAIN_IN_ONE_SLICE = 1.0
NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def check_labels(exams: Sequence[Exam], label: int | None, wall_label: int | None) -> None:
    """Raise `InputError` with the first patient whose labels are missing, swapped or not on the heart."""
    cavity_name = "the cavity's label" + (f" (label={label})" if label else "")
    wall_name = "the wall's label" + (f" (wall_label={wall_label})" if wall_label else "")
    if label is not None and label == wall_label:
        raise InputError(f"label and wall_label are both {label}; the cavity and the wall need a value each")
    if not _occurs(CAVITY, exams):
        raise InputError(f"{cavity_name} occurs in no mask, from {exams[0].patient} on; name its value with label=N")
    has_walls = any(exam.has_walls for exam in exams)
    if has_walls and not _occurs(MYOCARDIUM, exams):
        raise InputError(f"{wall_name} occurs in no mask; name the myocardium's value, or leave wall_label out")

    for whose, group in _groups(exams):
        with prefix_errors(whose):
            if not _occurs(CAVITY, group):
                raise InputError(f"no mask has {cavity_name}; give it the same value as the others, or remove it")
            if has_walls and not _occurs(MYOCARDIUM, group):
                raise InputError(f"no mask has {wall_name}; label the wall, or remove the patient")
            _check_shapes([labels for exam in group for labels in exam.labels if (labels == CAVITY).any()])
            _check_turn(group)
    pictures = [exam for exam in exams if len(exam.labels) == 1]
    if pictures:  # a patient may have too few slices to show what all of them together do
        with prefix_errors(f"all patients, from {pictures[0].patient} on"):
            _check_turn(pictures)


def _groups(exams: Sequence[Exam]) -> Iterator[tuple[str, list[Exam]]]:
    """Yield each stack by itself, and each patient's single slices together, since one may show no heart."""
    slices_by_patient = defaultdict(list)
    for exam in exams:
        if len(exam.labels) > 1:
            yield f"patient {exam.patient}, {exam.name}", [exam]
        else:
            slices_by_patient[exam.patient].append(exam)
    for patient, slices in slices_by_patient.items():
        yield f"patient {patient}", slices


def _occurs(value: int, exams: Sequence[Exam]) -> bool:
    return any((exam.labels == value).any() for exam in exams)


def _check_shapes(slices: list[np.ndarray]) -> None:
    """A cavity is a disc, and the wall a ring round it."""
    at_centres = np.array([_at_centre(labels) for labels in slices])
    if np.mean(at_centres == MYOCARDIUM) > LARGEST_HOLLOW_SHARE:
        raise InputError(
            "cavity and wall are swapped: the cavity's label surrounds the wall's; check label= and wall_label="
        )
    if np.mean(at_centres != CAVITY) > LARGEST_HOLLOW_SHARE:
        raise InputError("the cavity's label marks a ring, as the wall's would; name the cavity's value with label=N")

    borders = [labels[_just_outside(labels == CAVITY)] for labels in slices if (labels == MYOCARDIUM).any()]
    if borders and np.mean(np.concatenate(borders) == MYOCARDIUM) < SMALLEST_WALLED_SHARE:
        raise InputError(
            "the wall does not surround the cavity, so one of the two labels marks something else, such as the right "
            "ventricle; check label= and wall_label="
        )


def _at_centre(labels: np.ndarray) -> int:
    """Give the label at the centre of gravity of what is marked as the cavity."""
    y, x = np.argwhere(labels == CAVITY).mean(axis=0).round().astype(int)
    return labels[y, x]


def _just_outside(region: np.ndarray) -> np.ndarray:
    return cv2.dilate(region.astype(np.uint8), NEIGHBOURS) > region


def _check_turn(exams: Sequence[Exam]) -> None:
    cavities = [exam.labels == CAVITY for exam in exams]
    if turn := wrong_turn([exam.stack.slices for exam in exams], cavities, GAIN_IN_ONE_SLICE):
        raise InputError(
            f"the mask seems {turn} against its image, and no header says so; save it in the image's orientation"
        )
