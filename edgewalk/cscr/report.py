"""An examination's report page and pictures."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.result import UNITS, Examination
from edgewalk.imaging import drawing
from edgewalk.imaging.oct.bscans import Box, BScan
from edgewalk.results.charts import Chart, Series, line_chart
from edgewalk.results.report_page import Card, write_report_page
from edgewalk.results.source import Source

FIGURES = {
    "max_diameter": "Greatest diameter",
    "mean_diameter": "Mean diameter",
    "min_diameter": "Least diameter",
    "max_height": "Greatest height",
}
FRONT_SIDE = 400  # of the view from the front, as its template draws it
FRONT_SIDE_OF_LINES = 370  # without a fundus picture, the lines get a margin
TIP_RING_RADIUS = 6


class FrontView(NamedTuple):
    lines: np.ndarray  # (scan, end, xy)
    tips: list[np.ndarray]
    edges: list[tuple[np.ndarray, np.ndarray]]  # of the lesion's outline


class _Spoke(NamedTuple):
    """Half of a scan line."""

    angle: float
    tip: np.ndarray | None
    status: str


def write_report(examination: Examination, source: Source | None, path: Path) -> None:
    scans = examination.scans
    write_report_page(
        path,
        "examination.html",
        "cscr",
        examination,
        source,
        _cards(examination),
        order=sorted(range(len(scans)), key=lambda index: _doubt_order(scans[index])),
        rejected=len(scans) - len(examination.counted_scans),
        chart=diameter_chart(examination),
        front=front_view(examination),
        units=UNITS,
    )


def _doubt_order(scan: Measurement) -> float:
    return scan.confidence if scan.doubtful and not scan.verdict else 1


def _cards(examination: Examination) -> list[Card]:
    unit = examination.unit
    summary = examination.summary
    cards = []
    for figure, label in FIGURES.items():
        key = f"{figure}_{unit}"
        if summary[key] is not None:
            cards.append(Card(label, f"{summary[key]:.0f}", UNITS[unit]))
        elif key in examination.withheld:
            cards.append(Card(label, "", withheld_because=examination.withheld[key]))
    with_fluid = examination.counts["lesion"] + examination.counts["partial"]
    return [*cards, Card("Scans with fluid", f"{with_fluid} of {len(examination.counted_b_scans)}")]


def diameter_chart(*examinations: Examination) -> Chart:
    unit = examinations[0].unit
    by_angle = all(examination.is_radial for examination in examinations)
    series = []
    for examination in examinations:
        scans = examination.counted_b_scans
        places = [scan.angle_deg or 0.0 for scan in scans] if by_angle else range(len(scans))
        series.append(Series(places, [getattr(scan, f"diameter_{unit}") for scan in scans]))
    return line_chart(series, "Scan angle (°)" if by_angle else "Scan", f"Diameter ({UNITS[unit]})")


def front_view(examination: Examination) -> FrontView | None:
    """Lay out the scan lines and the lesion's outline on them. The outline is open where a scan gave no tip."""
    scans = examination.counted_b_scans
    if not examination.is_radial or not scans:
        return None
    lines = _lines_in_view(np.array([scan.line for scan in scans]), examination.fundus_size)
    spokes = [spoke for scan, line in zip(scans, lines, strict=True) for spoke in _spokes(scan, *line)]
    spokes.sort(key=lambda spoke: spoke.angle)
    tips = [spoke.tip for spoke in spokes if spoke.tip is not None]
    ring: list[np.ndarray | None]
    if all(spoke.status == "lesion" for spoke in spokes):
        from_centre = np.array(tips) - np.mean(tips, 0)  # an off-centre lesion's tips are not in the scans' order
        ring = [tips[index] for index in np.arctan2(*from_centre.T).argsort()]
    else:
        ring = [spoke.tip for spoke in spokes if spoke.status != "none"]
    neighbours = zip(ring, ring[1:] + ring[:1], strict=True)
    return FrontView(lines, tips, [(a, b) for a, b in neighbours if a is not None and b is not None])


def _lines_in_view(lines: np.ndarray, fundus_size: list[int] | None) -> np.ndarray:
    if fundus_size:
        low, high = np.zeros(2), np.array(fundus_size)
    else:
        low, high = lines.min(axis=(0, 1)), lines.max(axis=(0, 1))
    zoom = (FRONT_SIDE if fundus_size else FRONT_SIDE_OF_LINES) / (high - low).max()
    return (lines - (low + high) / 2) * zoom + FRONT_SIDE / 2


def _spokes(scan: Measurement, start: np.ndarray, end: np.ndarray) -> list[_Spoke]:
    spokes = []
    for tip, direction in ((scan.left, start - end), (scan.right, end - start)):
        point = None
        if tip:
            box = Box(*scan.box)
            point = start + (end - start) * (tip[0] + 0.5 - box.left) / box.width
        spokes.append(_Spoke(np.arctan2(*direction), point, scan.status))
    return spokes


def overlay(scan: Measurement) -> np.ndarray:
    grey = cv2.imdecode(np.frombuffer(scan.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    shown = BScan(grey, scan.box)
    tips = shown.from_picture(np.reshape([tip for tip in (scan.left, scan.right) if tip], (-1, 2)))
    height_line = shown.from_picture(np.reshape(scan.height_line or [], (-1, 2)))
    drawing.draw_line(picture, tips, drawing.ANSWER, closed=False)
    drawing.draw_line(picture, height_line, drawing.SECOND, closed=False)
    for tip in tips:
        drawing.draw_ring(picture, tip, drawing.ANSWER, TIP_RING_RADIUS)
    return drawing.caption(picture, _caption(scan))


def _caption(scan: Measurement) -> str:
    words: list[str] = [scan.status]
    if scan.diameter_um:
        words.append(f"{scan.diameter_um:.0f} um")
    elif scan.diameter_px:
        words.append(f"{scan.diameter_px:.1f} px")
    if scan.edited:
        words.append("edited")
    if scan.verdict or scan.doubtful:
        words.append(scan.verdict or "doubtful")
    return "  ".join(words)
