"""Choosing the short-axis cine among a study's stacks, by their geometry and their headers."""

import warnings
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.candidates import Candidate, candidates_among
from edgewalk.imaging.dicom.frames import Frame, read_images
from edgewalk.imaging.dicom.planes import SAME_PLACE_MM, Plane, mr_planes
from edgewalk.imaging.dicom.series import Series, listed, series_names
from edgewalk.imaging.limits import check_mri_size

STACK_FROM_SLICES = 5  # with fewer, a series may be a localiser, a long-axis view or part of a stack; a judgement


class Choice(NamedTuple):
    stack: Candidate
    rivals: list[Candidate]  # the other stacks that could have been chosen
    unnamed: list[Candidate]  # those of the series that `--series` leaves out
    unplaced: list[Frame]  # images without a position or an orientation, or of another modality
    every_series: set[Series]

    def names(self, series: Collection[Series]) -> list[int]:
        """Give the numbers by which `--series` picks these series."""
        return series_names(series, self.every_series)


def choose_stack(frames: Sequence[Frame], series: Collection[int] | None) -> Choice:
    """Pick the likeliest short-axis cine, from the given series if any."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's warning about an invalid value quotes it
        planes = mr_planes(frames)
        if not planes:
            raise InputError("holds no MR images with a position and an orientation")
        _check_one_patient(planes)
        every_series = {plane.series for plane in planes}
        wanted = _named(series, every_series) if series else every_series
        candidates = candidates_among([plane for plane in planes if plane.series in wanted], are_named=bool(series))
        highest = max(candidate.plausibility for candidate in candidates)
        stack, *equals = [candidate for candidate in candidates if candidate.plausibility == highest]
        placed = {plane.frame for plane in planes}
        choice = Choice(
            stack,
            rivals=[candidate for candidate in candidates if candidate is not stack],
            unnamed=candidates_among([plane for plane in planes if plane.series not in wanted]),
            unplaced=[frame for frame in frames if frame not in placed],
            every_series=every_series,
        )
        if not series:
            _check_is_short_axis_cine(choice)
        _check_no_tie(choice, [other for other in equals if not _is_alternative_of(stack, other)])
    return choice


def _check_one_patient(planes: list[Plane]) -> None:
    if len({str(plane.frame.get("PatientID")) for plane in planes}) > 1:
        raise InputError("holds scans of several patients; give each patient's folder as an input of its own")


def _named(numbers: Collection[int], every_series: set[Series]) -> set[Series]:
    if unknown := set(numbers).difference(*every_series):
        present = sorted({series.alias for series in every_series})
        raise InputError(f"has no series {min(unknown)}; it has {', '.join(map(str, present))}")
    return {series for series in every_series if series.number in numbers or series.alias in numbers}


def _check_is_short_axis_cine(choice: Choice) -> None:
    stack = choice.stack
    everything = [stack, *choice.rivals]
    unfit = [candidate for candidate in everything if candidate.kind and candidate.is_short_axis]
    if unfit and (stack.kind or not stack.is_short_axis):
        likeliest = max(unfit, key=lambda candidate: (len(candidate.slices), candidate.plausibility))
    elif stack.kind:
        likeliest = stack
    elif _is_other_view(stack, everything):
        raise InputError("holds no short-axis stack, only long-axis views or localisers")
    else:
        return
    numbers = listed(choice.names(likeliest.series))
    if not likeliest.is_short_axis and len(likeliest.slices) < STACK_FROM_SLICES:
        raise InputError(f"holds no short-axis stack; series {numbers} is {likeliest.kind}")
    raise InputError(
        f"holds no short-axis cine: by its header, series {numbers} is {likeliest.kind}, on which volumes come out"
        f" wrong. Add the cine, or measure this anyway with --series {numbers}"
    )


def _is_other_view(stack: Candidate, candidates: list[Candidate]) -> bool:
    """Tell a long-axis view or a localiser from the stack of a heart that lies in an unusual direction."""
    if stack.is_short_axis:
        return False
    is_still_beside_cine = not stack.is_cine and any(candidate.is_cine for candidate in candidates)
    return len(stack.slices) < STACK_FROM_SLICES or is_still_beside_cine


def _is_alternative_of(stack: Candidate, other: Candidate) -> bool:
    """Say whether no `--series` could tell the two apart, or it would make no difference."""
    if stack.series == other.series:
        return stack.kind != other.kind or len(other.slices) < len(stack.slices)
    return _is_copy(stack, other)


def _is_copy(stack: Candidate, other: Candidate) -> bool:
    """Recognise a series that was exported twice, and given new UIDs."""
    numbers = [{series.number for series in one.series} for one in (stack, other)]
    if numbers[0] != numbers[1] or [*map(len, stack.slices)] != [*map(len, other.slices)]:
        return False
    if not stack.first.has_grid_of(other.first) or abs(stack.depths - other.depths).max() > SAME_PLACE_MM:
        return False
    check_mri_size(*stack.first.size, sum(map(len, stack.slices)))
    images = [read_images([plane.frame for phases in one.slices for plane in phases]) for one in (stack, other)]
    return all(np.array_equal(own, others) for (_, own), (_, others) in zip(*images, strict=True))


def _check_no_tie(choice: Choice, equals: list[Candidate]) -> None:
    if not equals:
        return
    tied = [choice.stack, *equals]
    numbers = {frozenset(series.number for series in stack.series) for stack in tied}
    if len(numbers) < len(tied) and len({stack.first.study for stack in tied}) > 1:
        raise InputError("holds several studies with the same series numbers; give each study's folder on its own")
    names = [listed(choice.names(stack.series)) for stack in tied]
    if len(set(names)) < len(tied):
        raise InputError(f"series {names[0]} holds several stacks; put the one to measure in a folder of its own")
    options = [
        f"--series {name} ({len(stack.slices)} slices x {stack.phase_count} phases)"
        for name, stack in zip(names, tied, strict=True)
    ]
    raise InputError("several stacks could be the short-axis cine; choose " + " or ".join(options))
