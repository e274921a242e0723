"""What a user can correct in an examination, and what follows for a scan. The field names are a stored format."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from edgewalk.cscr.answer import Measurement, Point, Status
from edgewalk.cscr.doubt import ANSWERED_BY_ANY_TIP, RUNS_OFF
from edgewalk.cscr.finding import SIDES
from edgewalk.cscr.outlines import Outline, Span, cut_to, overlap, span_of
from edgewalk.flags import FOR_INFORMATION, Reason, confidence_left
from edgewalk.results.record import Correction, Note, Record, Undo, Verdict

SAME_TIP_WITHIN = 0.051  # pixels; tips are written to one decimal
# Of the B-scan's width: 15 pixels of 750. A judgement: the wedge of fluid that is missed holds about 1% of a pocket.
OUTLINE_REACH = 0.02

FALLS_SHORT = Reason(
    "falls_short", FOR_INFORMATION, "The outline does not reach the corrected {} tip, so the area is not known."
)


class SetTips(Correction):
    kind: Literal["tips"] = "tips"
    scan: int
    status: Status
    left: Point | None
    right: Point | None

    @property
    def subject(self) -> Hashable:
        return self.kind, self.scan

    def describe(self) -> str:
        if self.status == "none":
            return f"scan {self.scan} has no fluid"
        left, right = (f"({tip[0]:g}, {tip[1]:g})" if tip else "off the picture" for tip in (self.left, self.right))
        return f"scan {self.scan} has its tips at {left} and {right}"

    def applied_to(self, answer: Measurement) -> Measurement:
        """Work from the model's answer every time, so that nothing of it is lost on the way to this correction."""
        tips = dict(zip(SIDES, (self.left, self.right), strict=True))
        moved = [side for side in SIDES if not is_same_tip(tips[side], getattr(answer, side))]
        if not moved and self.status == answer.status:
            return answer
        scan = replace(answer, status=self.status, left=self.left, right=self.right, edited=True)
        if "left" in moved:
            scan.left_confidence = None
        if "right" in moved:
            scan.right_confidence = None
        if self.status == "none" or not _lies_within(answer.height_line, scan.lesion_span):
            scan.height_line = None  # of a result without outlines
        if self.status == "none":
            scan.flags = []
            scan.outlines = []
        else:
            scan.flags = [
                flag for flag in answer.flags if flag.code not in ANSWERED_BY_ANY_TIP and flag.side not in moved
            ]
            scan.flags += [RUNS_OFF.flag(side, side=side) for side in SIDES if not tips[side]]
            scan.outlines = _outlines_left(answer, scan, moved)
            unreached = [side for side in moved if scan.outlines and not _is_reached(answer, scan, side)]
            scan.flags += [FALLS_SHORT.flag(side, side=side) for side in unreached]
            scan.outlines_fall_short = bool(unreached)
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


def _is_reached(answer: Measurement, scan: Measurement, side: str) -> bool:
    """Tell whether a moved tip lies near fluid that the model outlined, or no further out than the model's tips."""
    spans = scan.lesion_pockets
    if not spans:
        return False
    x = scan.lesion_span[SIDES.index(side)]
    reach = OUTLINE_REACH * (scan.box[2] - scan.box[0])
    return any(left - reach <= x <= right + reach for left, right in (*spans, answer.lesion_span))


def is_same_tip(first: Point | None, second: Point | None) -> bool:
    if not first or not second:
        return not first and not second
    return all(abs(a - b) <= SAME_TIP_WITHIN for a, b in zip(first, second, strict=True))


def status_of(left: Point | None, right: Point | None) -> Status:
    if left and right:
        return "lesion"
    return "partial" if left or right else "none"


ExaminationRecord = Record[Annotated[SetTips | Undo | Verdict | Note, Field(discriminator="kind")]]
