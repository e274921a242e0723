"""What the page may ask of a heart."""

from typing import Literal

import numpy as np

from edgewalk.errors import InputError
from edgewalk.lv.answer import Part
from edgewalk.lv.freehand import delete_contour, draw_contour
from edgewalk.lv.pin_undoing import check_undone_pins
from edgewalk.lv.pinning import retracer_for, set_pins
from edgewalk.lv.pins import Place, existing, place_in
from edgewalk.lv.result import Study
from edgewalk.lv.revising import StudyOptions
from edgewalk.results.record import Correction
from edgewalk.review.changes import AddNote, Change, Context, Judge, Point, Step, Stroke


class ContourChange(Change):
    phase: int
    slice: int
    contour: Part

    def place(self, study: Study) -> Place:
        return place_in(study.answer.shape, self.phase, self.slice, self.contour)


class SetPins(ContourChange):
    do: Literal["pins"]
    points: list[Point]

    def corrections(self, result: Study, context: Context) -> list[Correction]:
        place = self.place(result)
        if not self.points and not result.pins.points.get(place):
            raise InputError("that contour has no pins")
        pin = set_pins(result, place, self.points, retracer_for(result, self.contour, context.model))
        for outline in pin.outlines:
            if (
                pin.agent
                and pin.points
                and outline.rings
                and (outline.phase, outline.contour) == (self.phase, self.contour)
            ):
                context.walk = outline.rings[0].tolist()
        return [pin]


class DrawContour(ContourChange):
    do: Literal["draw"]
    stroke: Stroke

    def corrections(self, result: Study, context: Context) -> list[Correction]:
        return [draw_contour(result, self.place(result), np.array(self.stroke))]


class DeleteContour(ContourChange):
    do: Literal["delete"]

    def corrections(self, result: Study, context: Context) -> list[Correction]:
        return [delete_contour(result, self.place(result))]


class CountSlice(Change):
    do: Literal["count"]
    slice: int
    phase: int | None  # None is all of them
    counts: bool

    def corrections(self, result: Study, context: Context) -> list[Correction]:
        phases, slices = result.counted.shape
        where = str(existing("slice", self.slice, slices))
        if self.phase is not None:
            # Named so, ED and ES stay where they are.
            names = {result.ed_phase: "ed", result.es_phase: "es"}
            where += f"@{names.get(self.phase, existing('phase', self.phase, phases))}"
        options = StudyOptions(put_in=where, model=context.model) if self.counts else StudyOptions(leave_out=where)
        return options.corrections(result)


class NamePhase(Change):
    do: Literal["phase"]
    which: Literal["ed", "es"]
    phase: int

    def corrections(self, result: Study, context: Context) -> list[Correction]:
        if len(result.counted) == 1:
            raise InputError("a single volume has no ED and ES")
        options = StudyOptions(ed=self.phase) if self.which == "ed" else StudyOptions(es=self.phase)
        return options.corrections(result)


class HeartStep(Step):
    def corrections(self, result: Study, context: Context) -> list[Correction]:
        corrections = super().corrections(result, context)
        check_undone_pins(result.record.extended(corrections))
        return corrections


HeartChange = SetPins | DrawContour | DeleteContour | CountSlice | NamePhase | HeartStep | Judge | AddNote
