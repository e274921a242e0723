"""What the page may ask of an OCT examination."""

from contextlib import suppress
from typing import Literal

import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.corrections import FALLS_SHORT, SetTips, status_of
from edgewalk.cscr.finding import SIDES
from edgewalk.cscr.pocket_edits import PocketEditor
from edgewalk.cscr.result import Examination
from edgewalk.cscr.settling import settle_tip
from edgewalk.errors import InputError
from edgewalk.results.record import Correction, Verdict
from edgewalk.review.changes import AddNote, Change, Context, Judge, Point, Step, Stroke
from edgewalk.review.retina import pictured_scan, scan_of

Side = Literal["left", "right"]


class ScanChange(Change):
    scan: int

    def editor(self, examination: Examination) -> PocketEditor:
        pictured_scan(examination, self.scan)
        return PocketEditor(examination, self.scan)

    def with_tip(self, examination: Examination, side: Side, tip: list[float] | None) -> list[Correction]:
        """Move a tip. If the outline no longer reaches it, it follows, since the user sees the outcome."""
        scan = examination.scans[self.scan]
        left, right = (tip, scan.right) if side == "left" else (scan.left, tip)
        if not scan.has_fluid:
            raise InputError("this scan has no tips; add a pocket first")
        if left and right and left[0] >= right[0]:
            raise InputError("the left tip must stay to the left of the right one")
        status = status_of(left, right) if left or right else "partial"
        tips = SetTips(scan=self.scan, status=status, left=left, right=right)
        editor = self.editor(examination.corrected([tips]))
        if tip and editor.scan.lesion_pockets and FALLS_SHORT.flag(side, side=side) in editor.scan.flags:
            with suppress(InputError):  # no outline can be traced to there, so the flag stays and says so
                return [tips, editor.extend(side)]
        return [tips]


class MoveTip(ScanChange):
    do: Literal["tip"]
    side: Side
    point: Point | None  # None says that the lesion runs off the picture

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        scan = pictured_scan(result, self.scan)
        return self.with_tip(result, self.side, _inside(self.point, scan) if self.point else None)


class SettleTip(ScanChange):
    do: Literal["settle"]
    side: Side

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        scan = pictured_scan(result, self.scan)
        if not (tip := getattr(scan, self.side)):
            raise InputError(f"this scan has no {self.side} tip")
        context.walk = settle_tip(scan, SIDES.index(self.side), tip, context.model)
        return self.with_tip(result, self.side, context.walk[-1])


class AddPocket(ScanChange):
    do: Literal["add"]
    tips: tuple[Point, Point]

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        editor = self.editor(result)
        return [editor.add(*(_inside(tip, editor.scan) for tip in self.tips))]


class RemovePocket(ScanChange):
    do: Literal["remove"]
    pocket: int

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        return [self.editor(result).remove(self.pocket)]


class JoinPockets(ScanChange):
    do: Literal["join"]
    pockets: tuple[int, int]

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        return [self.editor(result).join(*self.pockets)]


class SplitPocket(ScanChange):
    do: Literal["split"]
    pocket: int
    point: Point

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        return [self.editor(result).split(self.pocket, self.point[0])]


class DrawOutline(ScanChange):
    do: Literal["draw"]
    stroke: Stroke

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        return [self.editor(result).redraw(np.array(self.stroke))]


class SetDry(ScanChange):
    do: Literal["dry"]

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        pictured_scan(result, self.scan)
        return [SetTips(scan=self.scan, status="none", left=None, right=None)]


class CountScan(ScanChange):
    do: Literal["count"]
    counts: bool

    def corrections(self, result: Examination, context: Context) -> list[Correction]:
        scan_of(result, self.scan)
        return [Verdict(scan=self.scan, verdict=None if self.counts else "rejected")]


def _inside(point: Point, scan: Measurement) -> list[float]:
    left, top, right, bottom = scan.box
    x, y = point
    if not (left <= x <= right - 1 and top <= y <= bottom - 1):
        raise InputError(f"the tip ({x:g}, {y:g}) is outside the B-scan")
    return [round(x, 1), round(y, 1)]


PocketChange = AddPocket | RemovePocket | JoinPockets | SplitPocket | DrawOutline | SetDry
RetinaChange = MoveTip | SettleTip | PocketChange | CountScan | Step | Judge | AddNote
