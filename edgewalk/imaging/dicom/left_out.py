"""Naming the images that could belong to a stack and are not in it. Series go by their numbers alone.

The thresholds are judgements, with no measurement on record.
"""

from collections import Counter
from collections.abc import Collection

import numpy as np

from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, Flag, Reason
from edgewalk.imaging.dicom.candidates import SECOND_STACK_FROM_SHARED_SLICES, Candidate
from edgewalk.imaging.dicom.frames import Frame
from edgewalk.imaging.dicom.series import listed
from edgewalk.imaging.dicom.stacks import Choice

SAME_VIEW_WITHIN_DEGREES = 15
ADJOINS_WITHIN = 1.6  # steps between slices
LIKENESS = ("SOPClassUID", "Modality", "Rows", "Columns", "ImageType", "SeriesDescription")

LEFT_OUT = Reason("left_out", FOR_INFORMATION, "Left out: {}.")
LEFT_OUT_SLICES = Reason("left_out_slices", DOUBTFUL, "Left out, though the stack may need it: {}.")


def left_out_flags(choice: Choice) -> list[Flag]:
    stack = choice.stack
    harmless = []
    needed = []
    for other in (*choice.rivals, *choice.unnamed):
        if not stack.first.is_parallel_to(other.first, SAME_VIEW_WITHIN_DEGREES):
            continue
        is_alike = other.kind == stack.kind and other.is_cine == stack.is_cine
        adds_slices = _adjoins(stack, other)
        # Its header or its lone images may mislead, where it is on the stack's grid and fills a gap.
        is_lost_part = adds_slices and other.first.has_grid_of(stack.first) and _is_apart(stack, other)
        if not is_alike and not is_lost_part:
            continue
        numbers = listed(choice.names(other.series))
        name = f"series {numbers} ({len(other.slices)} slices x {other.phase_count} phases)"
        if other in choice.unnamed:
            harmless.append(f"{name}, which --series does not name")
        elif adds_slices and _is_apart(stack, other):
            needed.append(f"{name}, which {_difference(stack, other)}")
        else:
            harmless.append(f"{name}, of the same view")
    for number, count in _unplaced(stack, choice.unplaced).items():
        name = f"{count} of the images of series {number}, with no usable position or orientation"
        if count > stack.phase_count / 2:  # enough for a slice
            needed.append(name)
        elif number in {series.number for series in stack.series}:
            harmless.append(name)
    names_by_reason = {LEFT_OUT_SLICES: needed, LEFT_OUT: harmless}
    return [reason.flag("; ".join(names)) for reason, names in names_by_reason.items() if names]


def _adjoins(stack: Candidate, other: Candidate) -> bool:
    """Say whether the other has a slice in a gap of the stack, or just beyond an end."""
    steps = np.diff(np.sort(stack.depths))
    step = np.median(steps) if len(steps) else stack.first.thickness
    return any(stack.distance_to(phases) < ADJOINS_WITHIN * step for phases in stack.lacks(other))


def _is_apart(stack: Candidate, other: Candidate) -> bool:
    """Tell a further block from a second stack, which may well reach a slice further."""
    return len(other.slices) - len(stack.lacks(other)) < SECOND_STACK_FROM_SHARED_SLICES


def _difference(stack: Candidate, other: Candidate) -> str:
    if other.kind != stack.kind:
        return f"is {other.kind or 'a cine'} by its header"
    if other.is_cine != stack.is_cine:
        return "has other phases"
    if other.first.study != stack.first.study:
        return "is of another study"
    return "has another pixel size" if stack.first.is_parallel_to(other.first) else "is tilted against the others"


def _unplaced(stack: Candidate, frames: Collection[Frame]) -> Counter[int]:
    """Count, by series, the images that are like the stack's own in all but having a place."""

    def looks(frame: Frame) -> str:
        return str([frame.texts(name) for name in LIKENESS])

    if not frames:
        return Counter()
    own = {looks(phases[0].frame) for phases in stack.slices}
    return Counter(int(frame.number("SeriesNumber") or 0) for frame in frames if looks(frame) in own)
