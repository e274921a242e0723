"""What the model says of the B-scans of one examination. It is not changed afterwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from edgewalk.cscr.doubt import NOT_OCT
from edgewalk.cscr.outlines import Outline, Span, area_of, overlap, span_of
from edgewalk.flags import DOUBTFUL_BELOW, Flag, Reason
from edgewalk.results.record import VerdictName
from edgewalk.results.stored import Stored

Point = list[float]
Status = Literal["lesion", "partial", "none", "error"]
IN_PIXELS = (1, 1)


@dataclass
class Measurement:
    """One B-scan. Points are (x, y) in the input file's pixels; a tip that is off the picture is None.

    `outlines` has a polygon for every pocket of fluid in the scan, from left to right: those that the tips span, of
    which a lesion may have several, and any others.

    - Its points are in the file's own pixels, like the tips, however the scan was cut, resized or turned over.
    - It runs along the pocket's edge, and not through the centres of its outermost pixels, so that the area which it
      encloses is the pocket's. Pixel centres are at whole numbers, and the picture ends at -0.5 and size - 0.5.
    - It has three points or more, to one decimal, in either direction, and the first is not repeated. Thin them to
      within about half a pixel, since they are stored and go into the report.
    - It has no holes, and crosses neither itself nor another. One that runs off the B-scan is closed along its side.

    A scan whose status is `none` or `error` has no outlines. A lesion without any has no known area, as in the results
    of a model that gives none. The area follows from the outlines, and so does the height: where there are outlines,
    `height_line` is derived from them, and need not be given.

    The field names are a stored format.
    """

    file: str
    source: str  # the file's whole path
    page: int | None = None  # within a file of several scans
    status: Status = "error"
    left: Point | None = None
    right: Point | None = None
    left_confidence: float | None = None
    right_confidence: float | None = None
    confidence: float = 0.0
    flags: list[Flag] = field(default_factory=list)
    height_line: list[Point] | None = None  # the roof and the floor where the fluid is deepest
    pixel_um: Point | None = None  # lateral, axial
    line: list[Point] | None = None  # where the scan runs, seen from the front
    size: list[int] = field(default_factory=list)  # the picture's width and height
    box: list[int] = field(default_factory=list)  # the B-scan's left, top, right and bottom in it
    paths: list[list[Point]] = field(default_factory=list, repr=False)  # the agents'
    outlines: list[Outline] = field(default_factory=list, repr=False)
    jpeg: bytes = field(default=b"", repr=False)  # the B-scan alone, without text round it; stored as a file
    # These follow from the user's corrections.
    edited: bool = False
    verdict: VerdictName | None = None
    verdict_note: str = ""
    outlines_fall_short: bool = False  # of a corrected tip, so that the area is not known

    @property
    def has_fluid(self) -> bool:
        return self.status in ("lesion", "partial")

    @property
    def shows_retina(self) -> bool:
        return self.status != "error" and not self.has_flag(NOT_OCT)

    @property
    def box_span(self) -> Span:
        return self.box[0] - 0.5, self.box[2] - 0.5

    @property
    def lesion_span(self) -> Span:
        """From tip to tip, or to the B-scan's side where the lesion runs off it."""
        left, right = self.box_span
        return self.left[0] if self.left else left, self.right[0] if self.right else right

    @property
    def lesion_pockets(self) -> list[Span]:
        """The spans of the outlines that lie between the tips. Without any, neither area nor height is known."""
        return [span for span in map(span_of, self.outlines) if overlap(span, self.lesion_span)]

    @property
    def area_px(self) -> float | None:
        """Of all pockets, as far as the picture shows them."""
        return round(area_of(self.outlines), 1) if self.lesion_pockets and not self.outlines_fall_short else None

    @property
    def area_mm2(self) -> float | None:
        area = self.area_px
        return None if area is None or not self.pixel_um else round(area * math.prod(self.pixel_um) / 1e6, 5)

    @property
    def diameter_px(self) -> float | None:
        return _distance(self.left, self.right, IN_PIXELS)

    @property
    def diameter_um(self) -> float | None:
        return _distance(self.left, self.right, self.pixel_um)

    @property
    def height_px(self) -> float | None:
        return self._height(IN_PIXELS)

    @property
    def height_um(self) -> float | None:
        return self._height(self.pixel_um)

    def _height(self, pixel_size: Sequence[float] | None) -> float | None:
        if not self.height_line:
            return None
        roof, floor = self.height_line
        return _distance(roof, floor, pixel_size)

    @property
    def angle_deg(self) -> float | None:
        """Anticlockwise from the horizontal, from 0 to 180."""
        if not self.line:
            return None
        (start_x, start_y), (end_x, end_y) = self.line
        return round(math.degrees(math.atan2(start_y - end_y, end_x - start_x)), 1) % 180

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    def has_flag(self, reason: Reason) -> bool:
        return any(flag.code == reason.code for flag in self.flags)

    @property
    def label(self) -> str:
        return self.file if self.page is None else f"{self.file}, scan {self.page}"


def _distance(first: Point | None, second: Point | None, pixel_size: Sequence[float] | None) -> float | None:
    if not first or not second or not pixel_size:
        return None
    across = (first[0] - second[0]) * pixel_size[0]
    down = (first[1] - second[1]) * pixel_size[1]
    return round(math.hypot(across, down), 2)


class Answer(Stored):
    task: Literal["cscr"] = "cscr"
    model: dict[str, Any]
    scans: list[Measurement]
    part: int = 0  # which series of an `.e2e` file
    eye: str | None = None
    fundus_size: list[int] | None = None
    fundus_jpeg: bytes = b""  # stored as a file
