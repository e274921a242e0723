"""Finding the short-axis stack among a study's series, by geometry alone.

The thresholds are judgements, with no measurement on record.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import Frame
from edgewalk.imaging.dicom.planes import SAME_PLACE_MM, Plane, group_by_place, group_parallel, heartbeats, mr_planes

# From base to apex a heart typically points left, forwards and down.
LONG_AXIS = np.array([0.66, -0.58, -0.48])
SHORT_AXIS_COSINE = 0.7  # within about 45 degrees: nearer to a short-axis view than to a long-axis one
COMPLETE_REPEAT_SHARE = 0.8  # of the first try's phases; a repeat with fewer was probably broken off
STACK_FROM_SLICES = 5  # with fewer, a series may be a localiser, a long-axis view or part of a stack
SECOND_STACK_FROM_SHARED_SLICES = 3  # a series that shares fewer with a stack only repeats poor slices
INTERLEAVED_ABOVE = 0.5  # of the shorter stack's length; two halves of one stack overlap far less


class Plausibility(NamedTuple):
    """Signs that a stack is the short-axis cine. Each outweighs all those after it."""

    has_several_slices: bool
    is_cine: bool
    is_short_axis: bool
    covers_ventricle: bool
    covers_beat: bool


@dataclass
class Candidate:
    """Parallel slices, each a list of phases in time order."""

    normal: np.ndarray
    slices: list[list[Plane]] = field(default_factory=list)
    repeated: bool = False  # whether any slice was taken more than once

    def depth(self, phases: list[Plane]) -> float:
        """Measure a slice's position along the normal, in mm."""
        return float(phases[0].origin @ self.normal)

    @property
    def depths(self) -> list[float]:
        return [self.depth(phases) for phases in self.slices]

    def index_at(self, phases: list[Plane]) -> int | None:
        """Find the stack's own slice at the place of the given one."""
        wanted = self.depth(phases)
        for index, depth in enumerate(self.depths):
            if abs(depth - wanted) < SAME_PLACE_MM:
                return index
        return None

    @property
    def phase_count(self) -> int:
        """The commonest among the slices; in a tie, the larger."""
        slices_with = Counter(map(len, self.slices))
        return max(slices_with, key=lambda count: (slices_with[count], count))

    @property
    def series(self) -> list[int]:
        return sorted({phases[0].series for phases in self.slices})

    @property
    def is_cine(self) -> bool:
        return self.phase_count > 1

    @property
    def is_short_axis(self) -> bool:
        return abs(self.normal @ LONG_AXIS) > SHORT_AXIS_COSINE

    @property
    def plausibility(self) -> Plausibility:
        return Plausibility(
            has_several_slices=len(self.slices) >= 3,
            is_cine=self.is_cine,
            is_short_axis=self.is_short_axis,
            covers_ventricle=len(self.slices) >= 6,
            covers_beat=self.phase_count >= 8,
        )

    def add(self, phases: list[Plane]) -> None:
        """Add a slice. A repeat replaces the first try, which must have been poor, unless it is incomplete."""
        index = self.index_at(phases)
        if index is None:
            self.slices.append(phases)
            return
        self.repeated = True
        if len(phases) >= COMPLETE_REPEAT_SHARE * len(self.slices[index]):
            self.slices[index] = phases

    def merge(self, later: "Candidate") -> None:
        self.repeated |= later.repeated
        for phases in later.slices:
            self.add(phases)

    def __str__(self) -> str:
        return f"--series {','.join(map(str, self.series))} ({len(self.slices)} slices x {self.phase_count} phases)"


def choose_stack(frames: Sequence[Frame], series: Collection[int] | None) -> Candidate:
    """Pick the likeliest short-axis cine, from the given series if any, and sort its slices by depth."""
    planes = mr_planes(frames)
    if not planes:
        raise InputError("holds no MR images with a position and an orientation")
    _check_one_patient(planes)
    if series:
        planes = _planes_of_series(planes, series)

    candidates = [candidate for group in group_parallel(planes) for candidate in _candidates(group)]
    highest = max(candidate.plausibility for candidate in candidates)
    best = [candidate for candidate in candidates if candidate.plausibility == highest]
    stack = best[0]
    if not series and _is_other_view(stack, candidates):
        raise InputError("holds no short-axis stack, only long-axis views or localisers")
    _check_no_tie(best)
    stack.slices.sort(key=stack.depth)
    return stack


def _check_one_patient(planes: list[Plane]) -> None:
    with warnings.catch_warnings(action="ignore"):  # pydicom's warning about an invalid value quotes it
        patients = {str(plane.frame.get("PatientID")) for plane in planes}
    if len(patients) > 1:
        raise InputError("holds scans of several patients; give each patient's folder as an input of its own")


def _planes_of_series(planes: list[Plane], series: Collection[int]) -> list[Plane]:
    present = {plane.series for plane in planes}
    if unknown := set(series) - present:
        raise InputError(f"has no series {min(unknown)}; it has {', '.join(map(str, sorted(present)))}")
    return [plane for plane in planes if plane.series in series]


def _is_other_view(stack: Candidate, candidates: list[Candidate]) -> bool:
    """Tell a long-axis view or a localiser from the stack of a heart that lies in an unusual direction."""
    if stack.is_short_axis:
        return False
    is_still_beside_cine = not stack.is_cine and any(candidate.is_cine for candidate in candidates)
    return len(stack.slices) < STACK_FROM_SLICES or is_still_beside_cine


def _check_no_tie(best: list[Candidate]) -> None:
    choices = [str(candidate) for candidate in best]
    if len(set(choices)) < len(choices):
        raise InputError("holds several studies with the same series numbers; give each study's folder on its own")
    if len(choices) > 1:
        raise InputError("several stacks could be the short-axis cine; choose " + " or ".join(choices))


def _candidates(parallel: list[Plane]) -> list[Candidate]:
    """Join parallel series into stacks: many scanners store each slice as a series of its own."""
    normal = parallel[0].normal
    stacks: list[Candidate] = []
    for planes in _by_series(parallel):
        series = _stack_of_series(planes, normal)
        for stack in stacks:
            if _continues(stack, series):
                stack.merge(series)
                break
        else:
            stacks.append(series)
    return stacks


def _by_series(planes: list[Plane]) -> Iterable[list[Plane]]:
    """Group planes by series, with series and planes in the order that they were taken."""
    by_series = defaultdict(list)
    for plane in sorted(planes, key=lambda plane: (plane.series, plane.instance, plane.frame.index or 0)):
        by_series[plane.series].append(plane)
    return by_series.values()


def _stack_of_series(planes: list[Plane], normal: np.ndarray) -> Candidate:
    stack = Candidate(normal)
    for at_place in group_by_place(planes, normal):
        beats = heartbeats(at_place)
        for beat in beats:
            stack.add(beat)
        if sum(map(len, beats)) < len(at_place):  # some phases were taken twice
            stack.repeated = True
    return stack


def _continues(stack: Candidate, series: Candidate) -> bool:
    """Say whether the series joins the stack. It does unless it covers the same ground, or only one is a cine."""
    if stack.is_cine != series.is_cine:
        return False
    shared_slices = sum(stack.index_at(phases) is not None for phases in series.slices)
    return shared_slices < SECOND_STACK_FROM_SHARED_SLICES and not _are_interleaved(stack.depths, series.depths)


def _are_interleaved(depths: list[float], other_depths: list[float]) -> bool:
    if min(len(depths), len(other_depths)) < STACK_FROM_SLICES:
        return False
    overlap = min(max(depths), max(other_depths)) - max(min(depths), min(other_depths))
    return overlap > INTERLEAVED_ABOVE * min(np.ptp(depths), np.ptp(other_depths))
