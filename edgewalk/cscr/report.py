"""An examination's report page and pictures."""

from pathlib import Path

import cv2
import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.figures import UNITS, figures_in
from edgewalk.cscr.result import Examination
from edgewalk.cscr.views import front_views, scan_views
from edgewalk.imaging import drawing
from edgewalk.imaging.oct.bscans import BScan
from edgewalk.results.charts import Chart, Series, line_chart
from edgewalk.results.report_page import Card, write_report_page
from edgewalk.results.source import Source

TIP_RING_RADIUS = 6


def write_report(examination: Examination, source: Source | None, path: Path) -> None:
    scans = examination.scans
    write_report_page(
        path,
        "examination.html",
        "cscr",
        examination,
        source,
        cards_of(examination),
        order=sorted(range(len(scans)), key=lambda index: doubt_order(scans[index])),
        rejected=len(scans) - len(examination.counted_scans),
        chart=diameter_chart(examination),
        front=front_views([examination])[0],
        views=scan_views([examination])[0],
    )


def doubt_order(scan: Measurement) -> float:
    return scan.confidence if scan.doubtful and not scan.verdict else 1


def cards_of(examination: Examination) -> list[Card]:
    summary = examination.summary
    cards = []
    for key, label, symbol, decimals in figures_in(examination.unit):
        if summary[key] is not None:
            about = "≈ " if key in examination.extent.figures and examination.extent.caution else ""
            cards.append(Card(label, f"{about}{summary[key]:.{decimals}f}", symbol))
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


def picture_of(scan: Measurement) -> np.ndarray:
    """Decode the stored picture, which shows the scan's box."""
    return cv2.imdecode(np.frombuffer(scan.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)


def overlay(scan: Measurement) -> np.ndarray:
    grey = picture_of(scan)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    shown = BScan(grey, scan.box)
    tips = shown.from_picture(np.reshape([tip for tip in (scan.left, scan.right) if tip], (-1, 2)))
    height_line = shown.from_picture(np.reshape(scan.height_line or [], (-1, 2)))
    for outline in scan.outlines:
        drawing.draw_line(picture, shown.from_picture(np.array(outline)), drawing.THIRD)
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
    if scan.area_px:
        words.append(f"{scan.area_mm2:.3f} mm2" if scan.area_mm2 else f"{scan.area_px:.0f} px2")
    if scan.edited:
        words.append("edited")
    if scan.verdict or scan.doubtful:
        words.append(scan.verdict or "doubtful")
    return "  ".join(words)
