"""What a user can correct in an examination, and what follows for a scan. The field names are a stored format."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from edgewalk.cscr.answer import Measurement, Point, Status
from edgewalk.cscr.doubt import ANSWERED_BY_ANY_TIP, OTHER_LESIONS, RUNS_OFF, SEVERAL_POCKETS
from edgewalk.cscr.finding import SIDES
from edgewalk.cscr.outlines import Outline, Span, cut_to, overlap, span_of
from edgewalk.flags import FOR_INFORMATION, Reason, confidence_left
from edgewalk.imaging.oct.bscans import WIDTH
from edgewalk.imaging.oct.lesions import group_pockets
from edgewalk.results.record import Correction, Note, Record, Undo, Verdict

SAME_TIP_WITHIN = 0.051  # pixels; tips are written to one decimal
# Of the B-scan's width: 15 pixels of 750. A judgement: the wedge of fluid that is missed holds about 1% of a pocket.
OUTLINE_REACH = 0.02

PocketAction = Literal["added", "removed", "joined", "split", "redrawn", "extended"]

FALLS_SHORT = Reason(
    "falls_short", FOR_INFORMATION, "The outline does not reach the corrected {} tip, so the area is not known."
)


class ScanCorrection(Correction):
    scan: int
    status: Status
    left: Point | None
    right: Point | None

    def _moved_sides(self, answer: Measurement) -> list[str]:
        return [side for side in SIDES if not is_same_tip(getattr(self, side), getattr(answer, side))]

    def _with_tips(self, answer: Measurement, outlines: list[Outline]) -> Measurement:
        """Give the scan these tips and outlines, without the doubts that the tips answer."""
        moved = self._moved_sides(answer)
        scan = replace(answer, status=self.status, left=self.left, right=self.right, outlines=outlines, edited=True)
        if "left" in moved:
            scan.left_confidence = None
        if "right" in moved:
            scan.right_confidence = None
        if self.status == "none" or not _lies_within(answer.height_line, scan.lesion_span):
            scan.height_line = None  # of a result without outlines
        scan.flags = []
        scan.outlines_fall_short = False
        if self.status != "none":
            scan.flags = [
                flag for flag in answer.flags if flag.code not in ANSWERED_BY_ANY_TIP and flag.side not in moved
            ]
            scan.flags += [RUNS_OFF.flag(side, side=side) for side in SIDES if not getattr(self, side)]
        return scan


class SetTips(ScanCorrection):
    kind: Literal["tips"] = "tips"

    @property
    def subject(self) -> Hashable:
        return self.kind, self.scan

    def describe(self) -> str:
        if self.status == "none":
            return f"scan {self.scan} has no fluid"
        left, right = (f"({tip[0]:g}, {tip[1]:g})" if tip else "off the picture" for tip in (self.left, self.right))
        return f"scan {self.scan} has its tips at {left} and {right}"

    def applied_to(self, answer: Measurement) -> Measurement:
        """Work from the model's answer, or the user's last pockets, every time, so that nothing of them is lost."""
        moved = self._moved_sides(answer)
        if not moved and self.status == answer.status:
            return answer
        scan = self._with_tips(answer, [])
        if scan.has_fluid:
            scan.outlines = _outlines_left(answer, scan, moved)
            unreached = [side for side in moved if scan.outlines and not _is_reached(scan, side, answer.lesion_span)]
            scan.flags += [FALLS_SHORT.flag(side, side=side) for side in unreached]
        return _judged(scan)


class SetPockets(ScanCorrection):
    """All of a scan's outlines after one was added, removed, joined, split or redrawn, and the tips that follow."""

    kind: Literal["pockets"] = "pockets"
    action: PocketAction
    outlines: list[Outline]

    def describe(self) -> str:
        return f"scan {self.scan} has a pocket {self.action}"

    def applied_to(self, answer: Measurement) -> Measurement:
        scan = self._with_tips(answer, self.outlines)
        if scan.has_fluid:
            scan.flags = [flag for flag in scan.flags if flag.code not in (SEVERAL_POCKETS.code, OTHER_LESIONS.code)]
            if len(scan.lesion_pockets) > 1:
                scan.flags.append(SEVERAL_POCKETS.flag(len(scan.lesion_pockets)))
            if (count := len(lesions_among(scan.outlines, scan))) > 1:
                scan.flags.append(OTHER_LESIONS.flag(count))
            unreached = [side for side in self._moved_sides(answer) if not _is_reached(scan, side)]
            scan.flags += [FALLS_SHORT.flag(side, side=side) for side in unreached]
        return _judged(scan)


def lesions_among(outlines: list[Outline], scan: Measurement) -> list[list[Outline]]:
    """Group pockets by the rule that the model follows, the widest lesion first."""
    spans = np.reshape(list(map(span_of, outlines)), (-1, 2)) * WIDTH / (scan.box[2] - scan.box[0])
    return [[outlines[number] for number in group] for group in group_pockets(spans)]


def _judged(scan: Measurement) -> Measurement:
    scan.outlines_fall_short = scan.has_flag(FALLS_SHORT)
    known = [value for value in (scan.left_confidence, scan.right_confidence) if value is not None]
    scan.confidence = confidence_left(min(known, default=1.0), scan.flags)
    return scan


def _lies_within(height_line: list[Point] | None, span: Span) -> bool:
    return height_line is not None and span[0] <= height_line[0][0] <= span[1]


def _outlines_left(answer: Measurement, scan: Measurement, moved: list[str]) -> list[Outline]:
    """Cut the lesion's pockets off at the tips that were moved. Pockets that neither pair of tips spans stay whole."""
    left, right = scan.lesion_span
    kept = (left if "left" in moved else -math.inf, right if "right" in moved else math.inf)
    outlines = []
    for outline in answer.outlines:
        is_spanned = any(overlap(span_of(outline), one.lesion_span) for one in (answer, scan))
        outlines += cut_to(outline, kept) if is_spanned else [outline]
    return outlines


def reach_in(scan: Measurement) -> float:
    return OUTLINE_REACH * (scan.box[2] - scan.box[0])


def _is_reached(scan: Measurement, side: str, *earlier_spans: Span) -> bool:
    """Tell whether a moved tip lies near outlined fluid, or no further out than the tips that came with it."""
    spans = scan.lesion_pockets
    if not spans:
        return False
    x = scan.lesion_span[SIDES.index(side)]
    reach = reach_in(scan)
    return any(left - reach <= x <= right + reach for left, right in (*spans, *earlier_spans))


def is_same_tip(first: Point | None, second: Point | None) -> bool:
    if not first or not second:
        return not first and not second
    return all(abs(a - b) <= SAME_TIP_WITHIN for a, b in zip(first, second, strict=True))


def status_of(left: Point | None, right: Point | None) -> Status:
    if left and right:
        return "lesion"
    return "partial" if left or right else "none"


ExaminationRecord = Record[Annotated[SetTips | SetPockets | Undo | Verdict | Note, Field(discriminator="kind")]]
