"""Whether every slice that shows the ventricle is labelled, since an empty mask teaches that a slice shows none."""

from collections.abc import Sequence

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM

# In the training and validation stacks of ACDC and M&Ms, the cavity is labelled in one run of 4 slices or more, which
# is half of the stack or more, and at least 0.84 times as long as the cavity is wide.
FEWEST_SLICES = 4
SMALLEST_LABELLED_SHARE = 0.5
SHORTEST_CAVITY = 0.75
WIDEST_APEX = 0.6  # as a share of the largest area; 0.5 at most where under 60% of such a stack is labelled
SMALLEST_SHARE_OF_PICTURES = 0.4  # their order and distance are not known, so only the share can tell
# Judgements: a part of a stack may have slices beyond the ventricle, more if the ventricle runs out of its other end,
# and a cavity may close where it is small.
MOST_SLICES_BEYOND = 2
MOST_SLICES_BEYOND_ONE_END = 4
SMALLEST_AREA_AT_GAP = 0.2  # as a share of the largest
MOST_SLICES_LISTED = 6  # in a message
REMEDY = (
    "an empty mask says that its slice shows no ventricle, so label every slice that shows it, "
    "or keep only the labelled slices, each as a file of its own"
)


def check_coverage(exams: Sequence[Exam]) -> None:
    """Raise `InputError` if a stack, or a patient's single slices, are labelled only here and there."""
    areas = np.concatenate([(exam.labels == CAVITY).sum(axis=(1, 2)) for exam in exams])
    is_empty = np.concatenate([_is_unlabelled(exam) for exam in exams])
    labelled, empty = np.count_nonzero(areas), np.count_nonzero(is_empty)
    share = labelled / (labelled + empty)
    is_stack = len(exams[0].labels) > 1
    if is_stack:
        is_sparse = share <= SMALLEST_LABELLED_SHARE and (_is_too_short(exams[0], areas) or _has_no_apex(areas))
    else:
        is_sparse = share < SMALLEST_SHARE_OF_PICTURES
    runs_out = is_stack and (areas[0] or areas[-1])
    if is_sparse and empty > (MOST_SLICES_BEYOND_ONE_END if runs_out else MOST_SLICES_BEYOND):
        raise InputError(f"the cavity is labelled in only {labelled} of {len(areas)} slices; {REMEDY}")
    if is_stack and (gaps := _gaps(areas, is_empty)):
        listed = ", ".join(str(index + 1) for index in gaps[:MOST_SLICES_LISTED])
        more = " and others" * (len(gaps) > MOST_SLICES_LISTED)
        noun = "slice" if len(gaps) == 1 else "slices"
        raise InputError(f"the labels skip {noun} {listed}{more} (counted from 1) within the ventricle; {REMEDY}")


def _is_unlabelled(exam: Exam) -> np.ndarray:
    """Mark the slices that have an image and no left ventricle. Blank ones, such as padding, rightly have none."""
    is_left = (exam.labels == CAVITY) | (exam.labels == MYOCARDIUM)
    return ~is_left.any(axis=(1, 2)) & (np.ptp(exam.stack.slices, axis=(1, 2)) > 0)


def _is_too_short(exam: Exam, areas: np.ndarray) -> bool:
    """Tell whether the labelled slices are too few to hold a ventricle of their width."""
    labelled = np.count_nonzero(areas)
    if not exam.stack.spacing or not exam.slice_spacing:
        return bool(labelled < FEWEST_SLICES)
    width = 2 * np.sqrt(areas.max() * np.prod(exam.stack.spacing) / np.pi)
    return bool(labelled * exam.slice_spacing < SHORTEST_CAVITY * width)


def _has_no_apex(areas: np.ndarray) -> bool:
    """Tell whether the labels end within the stack on both sides, each time on a wide cavity."""
    ends = areas[areas > 0][[0, -1]]
    return bool(not areas[0] and not areas[-1] and ends.min() > WIDEST_APEX * areas.max())


def _gaps(areas: np.ndarray, is_empty: np.ndarray) -> list[int]:
    """List the unlabelled slices that have a sizeable cavity on both sides."""
    sizeable = np.flatnonzero(areas >= SMALLEST_AREA_AT_GAP * areas.max())
    return [index for index in range(sizeable[0], sizeable[-1]) if is_empty[index]]
