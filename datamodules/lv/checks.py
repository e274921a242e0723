"""Refusing cardiac labels that cannot be right, before anything learns from them or is scored on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edgewalk.console import tell
from edgewalk.datamodules.lv.coverage import check_coverage
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.shapes import are_mostly_round, check_right_ventricle, check_shapes
from edgewalk.datamodules.lv.sources import StoredMasks
from edgewalk.datamodules.mask_fit import outline_contrast, wrong_shift, wrong_slices, wrong_turn
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE

# By how much a turned mask must fit better; in Sunnybrook's training and validation slices, chance gives up to 0.9.
GAIN_IN_ONE_SLICE = 1.0
# The step across the outline is 0.41 or more in the training and validation stacks of ACDC and M&Ms. With another
# patient's mask it is mostly under 0.2, and under 0.8 wherever that mask is moved.
SMALLEST_CONTRAST = 0.2
CONVINCING_CONTRAST = 0.8
FEWEST_SLICES_FOR_CONTRAST = 5  # single slices of Sunnybrook can show no step at all


def check_labels(
    exams: Sequence[Exam],
    label: int | None,
    wall_label: int | None,
    root: Path | None = None,
    rv_label: int | None = None,
) -> None:
    """Raise `InputError` with the first patient whose labels are missing, swapped or not on the heart.

    The masks in `root`, where the exams were read from, show which value the cavity has if it is not `label`.
    """
    cavity_name = "the cavity's label" + (f" (label={label})" if label else "")
    wall_name = "the wall's label" + (f" (wall_label={wall_label})" if wall_label else "")
    if label is not None and label == wall_label:
        raise InputError(f"label and wall_label are both {label}; the cavity and the wall need a value each")
    if rv_label is not None and rv_label in (label, wall_label):
        raise InputError(f"rv_label={rv_label} is the cavity's or the wall's too; each needs a value of its own")
    if not _occurs(CAVITY, exams):
        raise InputError(f"{cavity_name} occurs in no mask, from {exams[0].patient} on; name its value with label=N")
    has_walls = any(exam.has_walls for exam in exams)
    if has_walls and not _occurs(MYOCARDIUM, exams):
        raise InputError(f"{wall_name} occurs in no mask; name the myocardium's value, or leave wall_label out")
    if rv_label is not None and not _occurs(RIGHT_VENTRICLE, exams):
        raise InputError(
            f"rv_label={rv_label} marks nothing beside the cavity and the wall in any mask; "
            "name the right ventricle's value, or leave rv_label out"
        )

    groups = list(_groups(exams))
    are_round = are_mostly_round([group for _, group in groups])
    stored = StoredMasks(root)
    for whose, group in groups:
        with prefix_errors(whose):
            if not _occurs(CAVITY, group):
                raise InputError(f"no mask has {cavity_name}; give it the same value as the others, or remove it")
            if has_walls and not _occurs(MYOCARDIUM, group):
                raise InputError(f"no mask has {wall_name}; label the wall, or remove the patient")
            check_shapes(group, are_round, stored)
            check_right_ventricle(group)
            _check_fit(group, whose)
            check_coverage(group)
    pictures = [exam for exam in exams if len(exam.labels) == 1]
    if pictures:  # a patient may have too few slices to show what all of them together do
        whose = f"all patients, from {pictures[0].patient} on"
        with prefix_errors(whose):
            _check_fit(pictures, whose)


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


def _check_fit(exams: Sequence[Exam], whose: str) -> None:
    """A cavity's outline runs along an edge of its image. If not, name the cause that explains this best."""
    marked = [exam for exam in exams if (exam.labels == CAVITY).any()]
    images = [exam.stack.slices for exam in marked]
    cavities = [exam.labels == CAVITY for exam in marked]
    tried = (
        (wrong_turn(images, cavities, GAIN_IN_ONE_SLICE), "save it in the image's orientation"),
        (wrong_slices(images, cavities, GAIN_IN_ONE_SLICE), "save each outline on the slice that it was drawn on"),
        (wrong_shift(images, cavities), "save it with the image's origin and crop"),
    )
    contrast = np.mean([outline_contrast(image, cavity) for image, cavity in zip(images, cavities, strict=True)])
    if found := [(misfit, remedy) for misfit, remedy in tried if misfit]:
        misfit, remedy = max(found, key=lambda pair: pair[0].gain)
        doubt = ", or check that it belongs to this scan" if contrast + misfit.gain < CONVINCING_CONTRAST else ""
        raise InputError(f"the mask seems {misfit.cause} against its image, and no header says so; {remedy}{doubt}")
    slices = sum(cavity.any(axis=(1, 2)).sum() for cavity in cavities)
    if slices >= FEWEST_SLICES_FOR_CONTRAST and contrast < SMALLEST_CONTRAST:
        fault = "the cavity's outline follows no edge in its image; check that the mask belongs to this scan"
        if len(images[0]) > 1:
            raise InputError(fault)
        tell(f"Note on {whose}: {fault}.")  # Sunnybrook's pictures have such a patient, and are used as published
