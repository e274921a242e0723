"""How a page draws examinations: from the front, and scan by scan. Those that it shows together share one scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.result import Examination
from edgewalk.cscr.sections import fluid_spans
from edgewalk.imaging.oct.boxes import Box

FRONT_SIDE = 400  # of the view from the front, as its template draws it
MARGIN_ROUND_LINES = 1.08  # without a fundus picture
LONGEST_BAR = 0.25  # of a drawing's width
USUAL_SHAPE = 2 / 3  # height over width, to which a B-scan that is taller than wide is squeezed


class ScaleBar(NamedTuple):
    share: float  # of the drawing's width, or of its height for an upright bar
    text: str


class FrontView(NamedTuple):
    """In the coordinates of a square of `FRONT_SIDE`."""

    lines: list[np.ndarray]  # of the scans that count, each (end, xy)
    fluid: list[np.ndarray]  # the stretches of those lines that cross it
    tips: list[np.ndarray]
    shapes: list[np.ndarray]
    fundus: list[float] | None  # the picture's left, top, width and height
    bar: ScaleBar


class ScanView(NamedTuple):
    width: float  # as a share of the room for it
    aspect: float  # width over height
    across: ScaleBar
    down: ScaleBar


def front_views(examinations: Sequence[Examination]) -> list[FrontView | None]:
    """Lay out each examination whose scans have lines. They must have one unit."""
    frames = [_front_frame(examination) for examination in examinations]
    side = max((frame[1] for frame in frames if frame), default=0)
    return [
        _front_view(examination, frame[0], side) if frame else None
        for examination, frame in zip(examinations, frames, strict=True)
    ]


def _front_frame(examination: Examination) -> tuple[np.ndarray, float] | None:
    """Give the centre and the side of the square that holds an examination."""
    pattern = examination.pattern
    if pattern is None:
        return None
    if examination.fundus_size:
        size = np.multiply(examination.fundus_size, pattern.fundus_pixel)
        return size / 2, size.max()
    ends = np.concatenate([placed.ends for placed in pattern.scans])
    return pattern.centre, 2 * abs(ends - pattern.centre).max() * MARGIN_ROUND_LINES


def _front_view(examination: Examination, centre: np.ndarray, side: float) -> FrontView:
    pattern = examination.pattern
    assert pattern
    zoom = FRONT_SIDE / side

    def shown(points: np.ndarray) -> np.ndarray:
        return (points - centre) * zoom + FRONT_SIDE / 2

    scans = [placed for placed in pattern.scans if examination.is_counted(placed.scan)]
    fundus = None
    if examination.fundus_size:
        fundus = [*shown(np.zeros(2)), *np.multiply(examination.fundus_size, pattern.fundus_pixel * zoom)]
    return FrontView(
        lines=[shown(placed.ends) for placed in scans],
        fluid=[shown(placed.at(span)) for placed in scans for span in fluid_spans(placed.scan)],
        tips=[shown(placed.at(tip[0])) for placed in scans for tip in (placed.scan.left, placed.scan.right) if tip],
        shapes=[shown(shape) for shape in examination.extent.shapes],
        fundus=fundus,
        bar=_bar(side * 1000, side * 1000, "um") if examination.unit == "um" else _bar(side, side, "px"),
    )


def scan_views(examinations: Sequence[Examination]) -> list[dict[int, ScanView]]:
    """Size the pictures of each examination's scans, by number, so that a length looks alike in all, on either axis."""
    unit = examinations[0].unit
    sizes = [
        {number: _size(scan, unit) for number, scan in enumerate(examination.scans) if scan.jpeg}
        for examination in examinations
    ]
    pictured = [scan for examination in examinations for scan in examination.scans if scan.jpeg]
    if not pictured:
        return [{} for _ in examinations]
    widest = max(pictured, key=lambda scan: _size(scan, unit)[0])
    room, depth = _size(widest, unit)
    box = Box(*widest.box)
    shape = box.height / box.width if box.height <= box.width else USUAL_SHAPE
    stretch = shape * room / depth  # of depths against widths

    def view(width: float, height: float) -> ScanView:
        bars = _bar(room / 2, width, unit), _bar(depth * 0.75, height, unit)
        return ScanView(width / room, width / (height * stretch), *bars)

    return [{number: view(*size) for number, size in of_one.items()} for of_one in sizes]


def _size(scan: Measurement, unit: str) -> tuple[float, float]:
    box = Box(*scan.box)
    lateral, axial = scan.pixel_um if unit == "um" and scan.pixel_um else (1, 1)
    return box.width * lateral, box.height * axial


def _bar(room: float, drawn: float, unit: str) -> ScaleBar:
    """Choose a round length that suits `room`, for a drawing that spans `drawn`."""
    longest = LONGEST_BAR * room
    power = 10 ** math.floor(math.log10(longest))
    length = max(multiple * power for multiple in (1, 2, 5) if multiple * power <= longest)
    if unit == "px":
        return ScaleBar(length / drawn, f"{length:g} px")
    return ScaleBar(length / drawn, f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm")
