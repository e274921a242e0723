"""Joining a study's series into the stacks that they could form.

The thresholds are judgements, with no measurement on record.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edgewalk.imaging.dicom.kinds import NOT_MAGNITUDE
from edgewalk.imaging.dicom.planes import SAME_PLACE_MM, Plane, group_by_grid, group_by_place
from edgewalk.imaging.dicom.series import Series
from edgewalk.imaging.dicom.timing import heartbeats, kind_of_slice

# From base to apex a heart typically points left, forwards and down.
LONG_AXIS = np.array([0.66, -0.58, -0.48])
SHORT_AXIS_COSINE = 0.7  # within about 45 degrees: nearer to a short-axis view than to a long-axis one
COMPLETE_REPEAT_SHARE = 0.8  # of the other try's phases; a try with fewer was probably broken off
OVERLAP_WITHIN = 0.9  # of their thickness; slices that are nearer show the same tissue
SECOND_STACK_FROM_SHARED_SLICES = 3  # a series that shares fewer with a stack only repeats poor slices
SECOND_STACK_FROM_SHARE = 2 / 3  # of the ground that two series cover; blocks of one stack share less
# Series of unlike pixel grids are one stack only if they are this alike, and this near.
MOST_PIXEL_RATIO = 1.7
FARTHEST_BLOCK = 3.5  # in slice thicknesses


class Plausibility(NamedTuple):
    """Signs that a stack is the short-axis cine. Each outweighs all those after it."""

    has_cine_contrast: bool
    is_magnitude: bool
    has_several_slices: bool
    is_cine: bool
    is_short_axis: bool
    covers_ventricle: bool
    covers_beat: bool
    is_original: bool  # not a copy with the scanner's own contours drawn in, say


@dataclass(eq=False)
class Candidate:
    """Parallel slices, each a list of phases in time order."""

    normal: np.ndarray
    slices: list[list[Plane]] = field(default_factory=list)
    kind: str | None = None  # what it shows, where that is not a cine's contrast
    superseded: list[Plane] = field(default_factory=list)  # other tries at its slices

    @property
    def first(self) -> Plane:
        return self.slices[0][0]

    def depth(self, phases: list[Plane]) -> float:
        """Measure a slice's position along the normal, in mm."""
        return float(phases[0].centre @ self.normal)

    @property
    def depths(self) -> np.ndarray:
        return np.array([self.depth(phases) for phases in self.slices])

    def distance_to(self, phases: list[Plane]) -> float:
        """Measure the mm from a slice to the nearest of the stack's own."""
        return float(abs(self.depths - self.depth(phases)).min())

    def lacks(self, other: Candidate) -> list[list[Plane]]:
        """List the other's slices that show tissue which this stack does not."""
        reach = OVERLAP_WITHIN * min(self.first.thickness, other.first.thickness)
        depths = self.depths
        return [one for one in other.slices if abs(depths - self.depth(one)).min() > max(reach, SAME_PLACE_MM)]

    @property
    def phase_count(self) -> int:
        """The commonest among the slices; in a tie, the larger."""
        slices_with = Counter(map(len, self.slices))
        return max(slices_with, key=lambda count: (slices_with[count], count))

    @property
    def usual_slice(self) -> list[Plane]:
        count = self.phase_count
        return next(phases for phases in self.slices if len(phases) == count)

    @property
    def series(self) -> set[Series]:
        return {phases[0].series for phases in self.slices}

    @property
    def is_cine(self) -> bool:
        return self.phase_count > 1

    @property
    def is_short_axis(self) -> bool:
        return abs(self.normal @ LONG_AXIS) > SHORT_AXIS_COSINE

    @property
    def plausibility(self) -> Plausibility:
        return Plausibility(
            has_cine_contrast=self.kind is None,
            is_magnitude=self.kind != NOT_MAGNITUDE,
            has_several_slices=len(self.slices) >= 3,
            is_cine=self.is_cine,
            is_short_axis=self.is_short_axis,
            covers_ventricle=len(self.slices) >= 6,
            covers_beat=self.phase_count >= 8,
            is_original="DERIVED" not in self.first.frame.texts("ImageType"),
        )

    def add(self, phases: list[Plane]) -> None:
        """Add a slice. Of two tries the later counts, since the first must have been poor, unless it is incomplete."""
        if not self.slices or self.distance_to(phases) >= SAME_PLACE_MM:
            self.slices.append(phases)
            return
        index = int(abs(self.depths - self.depth(phases)).argmin())
        earlier, later = sorted((self.slices[index], phases), key=lambda one: one[0].order)
        is_complete = len(later) >= COMPLETE_REPEAT_SHARE * len(earlier)
        self.slices[index] = later if is_complete else earlier
        self.superseded += earlier if is_complete else later

    def merge(self, other: Candidate) -> None:
        self.superseded += other.superseded
        for phases in other.slices:
            self.add(phases)


def candidates_among(planes: Sequence[Plane], are_named: bool = False) -> list[Candidate]:
    """Join planes, given in order, into stacks. Series that the user has named are joined more readily."""
    blocks = [block for group in group_by_grid(planes) for block in _stacks_on_one_grid(group, are_named)]
    stacks = sorted(blocks, key=lambda block: -len(block.slices))
    # A block that is too far from a stack may be near once another has joined.
    while len(joined := _join_grids(stacks, are_named)) < len(stacks):
        stacks = joined
    return sorted(stacks, key=lambda stack: min(stack.series))


def _stacks_on_one_grid(planes: list[Plane], are_named: bool) -> list[Candidate]:
    """Many scanners store each slice, or each block of slices, as a series of its own."""
    stacks: list[Candidate] = []
    for _, of_series in groupby(planes, key=lambda plane: plane.series):
        series = _stack_of_series(list(of_series), planes[0].normal)
        for stack in stacks:
            if _continues(stack, series, are_named):
                stack.merge(series)
                break
        else:
            stacks.append(series)
    return stacks


def _stack_of_series(planes: list[Plane], normal: np.ndarray) -> Candidate:
    stack = Candidate(normal)
    for at_place in group_by_place(planes, normal):
        beats = heartbeats(at_place)
        tries = Candidate(normal)
        for beat in beats:
            tries.add(beat)
        stack.slices += tries.slices
        stack.superseded += tries.superseded
        in_a_beat = {plane for beat in beats for plane in beat}
        stack.superseded += [plane for plane in at_place if plane not in in_a_beat]  # phases that were taken twice
    stack.kind = kind_of_slice(stack.usual_slice)
    return stack


def _continues(stack: Candidate, other: Candidate, are_named: bool) -> bool:
    """Say whether the two are parts of one stack. They are unless they cover the same ground, or differ in kind."""
    if stack.is_cine != other.is_cine or stack.kind != other.kind:
        return False
    new_slices = len(stack.lacks(other))
    old_slices = len(other.lacks(stack))
    shared = len(other.slices) - new_slices
    if shared < SECOND_STACK_FROM_SHARED_SLICES:
        return True
    if are_named:
        return bool(new_slices or old_slices)
    return bool(new_slices and old_slices) and shared < SECOND_STACK_FROM_SHARE * (shared + new_slices + old_slices)


def _join_grids(blocks: list[Candidate], are_named: bool) -> list[Candidate]:
    """Join blocks whose field of view was changed between breath-holds."""
    stacks: list[Candidate] = []
    for block in blocks:
        for stack in stacks:
            if _could_extend(stack, block, are_named) and _continues(stack, block, are_named):
                stack.merge(block)
                break
        else:
            stacks.append(block)
    return stacks


def _could_extend(stack: Candidate, block: Candidate, are_named: bool) -> bool:
    own, other = stack.first, block.first
    if own.study != other.study or not own.is_parallel_to(other):
        return False
    if not own.spacing or not other.spacing:  # one could not be put on the other's grid
        return False
    if are_named:
        return True
    smaller, larger = sorted((max(own.spacing), max(other.spacing)))
    is_near = any(stack.distance_to(phases) < FARTHEST_BLOCK * own.thickness for phases in stack.lacks(block))
    return is_near and larger < MOST_PIXEL_RATIO * smaller
