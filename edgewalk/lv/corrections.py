"""What a user can correct in a study. The field names are a stored format."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from edgewalk.lv.answer import PART_NAMES, Part, Points, SliceContours
from edgewalk.lv.body_edits import GiveBody
from edgewalk.results.record import Correction, Note, Record, Undo, Verdict
from edgewalk.results.stored import Stored

Point = tuple[float, float]


class ChoosePhase(Correction):
    kind: Literal["phase"] = "phase"
    which: Literal["ed", "es"]
    phase: int

    def describe(self) -> str:
        return f"{self.which.upper()} is phase {self.phase}"

    @property
    def subject(self) -> Hashable:
        return self.kind, self.which


class SliceCorrection(Correction):
    slice: int
    phases: list[int] | None  # None is all of them

    @property
    def subject(self) -> Hashable:
        return "slice", self.slice, tuple(self.phases or ())

    def _where(self, preposition: str) -> str:
        return "" if self.phases is None else f" {preposition} {describe_phases(self.phases)}"


class LeaveOut(SliceCorrection):
    """The slice does not count in these phases. The mask keeps it."""

    kind: Literal["leave_out"] = "leave_out"

    def describe(self) -> str:
        return f"slice {self.slice} left out{self._where('in')}"


class PutIn(SliceCorrection):
    kind: Literal["put_in"] = "put_in"
    contours: list[SliceContours]  # for those of the phases that had no cavity

    def describe(self) -> str:
        return f"slice {self.slice} put in{self._where('for')}"


class PaintedSlice(Stored):
    phase: int
    slice: int
    runs: list[tuple[int, int]]  # (label, pixels), row after row

    @classmethod
    def of(cls, phase: int, index: int, labels: np.ndarray) -> Self:
        flat = labels.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        lengths = np.diff(starts, append=len(flat))
        return cls(phase=phase, slice=index, runs=list(zip(flat[starts].tolist(), lengths.tolist(), strict=True)))

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        values, lengths = zip(*self.runs, strict=True)
        return np.repeat(np.array(values, np.uint8), lengths).reshape(shape)


class Paint(Correction):
    """One saving of `mask.nii.gz`: the whole of each slice that it changed."""

    kind: Literal["paint"] = "paint"
    slices: list[PaintedSlice]

    def describe(self) -> str:
        indices = sorted({one.slice for one in self.slices})
        noun = "slice" if len(indices) == 1 else "slices"
        phases = describe_phases(sorted({one.phase for one in self.slices}))
        return f"mask edited in {noun} {', '.join(map(str, indices))} ({phases})"


class Outline(Stored):
    phase: int
    contour: Part
    rings: tuple[Points, ...]  # the largest first; none where the contour is taken away


class Pin(Correction):
    """One contour's pins, all of them, with what came of them. So no model is needed to derive a result."""

    kind: Literal["pin"] = "pin"
    phase: int
    slice: int
    contour: Part
    points: tuple[Point, ...]  # none once the last is removed
    outlines: list[Outline]  # those of this slice that it changed, in any phase
    carried_to: list[int]
    agent: str | None  # the SHA-256 of the weights that retraced it; None where geometry alone did

    def describe(self) -> str:
        contour = f"{PART_NAMES[self.contour]} of slice {self.slice}, phase {self.phase}"
        if not self.points:
            return f"pins taken off the {contour}"
        points = " and ".join(f"({x:g}, {y:g})" for x, y in self.points)
        remarks = [f"carried to {describe_phases(self.carried_to)}"] if self.carried_to else []
        if self.agent is None:
            remarks.insert(0, "without the agent")
        return ", ".join([f"{contour} pinned at {points}", *remarks])

    @property
    def subject(self) -> Hashable:
        return self.kind, self.phase, self.slice, self.contour

    @property
    def phases(self) -> list[int]:
        return sorted({self.phase, *(outline.phase for outline in self.outlines)})


class Draw(Correction):
    """One contour drawn freehand, or deleted."""

    kind: Literal["draw"] = "draw"
    phase: int
    slice: int
    contour: Part
    outlines: dict[Part, tuple[Points, ...]]  # its rings, none if it is deleted; and those of one that made way

    def describe(self) -> str:
        what = "drawn" if self.outlines[self.contour] else "deleted"
        return f"{PART_NAMES[self.contour]} of slice {self.slice}, phase {self.phase} {what}"

    @property
    def subject(self) -> Hashable:
        return "pin", self.phase, self.slice, self.contour  # it ends that contour's pins


def describe_phases(phases: Sequence[int]) -> str:
    if len(phases) == 1:
        return f"phase {phases[0]}"
    if list(phases) == list(range(phases[0], phases[-1] + 1)):
        return f"phases {phases[0]}-{phases[-1]}"
    return f"phases {', '.join(map(str, phases))}"


StudyRecord = Record[
    Annotated[
        ChoosePhase | LeaveOut | PutIn | Paint | Pin | Draw | GiveBody | Undo | Verdict | Note,
        Field(discriminator="kind"),
    ]
]
