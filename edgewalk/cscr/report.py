"""An examination's report, its pictures, and the follow-up page."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgewalk.cscr.measurement import Examination, Measurement
from edgewalk.errors import InputError
from edgewalk.imaging import drawing
from edgewalk.imaging.oct.bscans import BScan
from edgewalk.results.charts import Chart, Series, line_chart
from edgewalk.results.pages import write_page

UNITS = {"px": "px", "um": "µm"}
FIGURES = {"max_diameter": "Greatest diameter", "mean_diameter": "Mean diameter", "min_diameter": "Least diameter"}
FIGURES |= {"max_height": "Greatest height"}


def diameter_chart(*examinations: Examination) -> Chart:
    unit, by_angle = examinations[0].unit, all(one.is_radial for one in examinations)
    series = [
        Series(
            [scan.angle_deg or 0.0 if by_angle else index for index, scan in enumerate(one.scans)],
            [getattr(scan, f"diameter_{unit}") for scan in one.scans],
        )
        for one in examinations
    ]
    return line_chart(series, "Scan angle (°)" if by_angle else "Scan", f"Diameter ({UNITS[unit]})")


def front_view(examination: Examination) -> dict[str, Any] | None:
    """The scan lines and the lesion's outline on them. The outline is open where a scan did not give a tip."""
    if not examination.is_radial:
        return None
    lines = np.array([scan.line for scan in examination.scans])
    low, high = (
        (np.zeros(2), np.array(examination.fundus_size))
        if examination.fundus_size
        else (lines.min((0, 1)), lines.max((0, 1)))
    )
    lines = (lines - (low + high) / 2) * (400 if examination.fundus_size else 370) / (high - low).max() + 200
    spokes = []
    for scan, (start, end) in zip(examination.scans, lines, strict=True):
        for tip, direction in ((scan.left, start - end), (scan.right, end - start)):
            point = tip and start + (end - start) * (tip[0] + 0.5 - scan.box[0]) / (scan.box[2] - scan.box[0])
            spokes.append((np.arctan2(*direction), point, scan.status))
    spokes.sort(key=lambda spoke: spoke[0])
    tips = [point for _, point, _ in spokes if point is not None]
    if all(status == "lesion" for _, _, status in spokes):
        around = np.array(tips) - np.mean(tips, 0)  # an off-centre lesion is not in the order of the scans
        ring = [tips[index] for index in np.arctan2(*around.T).argsort()]
    else:
        ring = [point for _, point, status in spokes if status != "none"]
    edges = [(a, b) for a, b in zip(ring, ring[1:] + ring[:1], strict=True) if a is not None and b is not None]
    return {"lines": lines, "tips": tips, "edges": edges}


def overlay(scan: Measurement) -> np.ndarray:
    grey = cv2.imdecode(np.frombuffer(scan.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    picture, place = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), BScan(grey, tuple(scan.box)).from_picture  # type: ignore[arg-type]
    tips = place(np.reshape([tip for tip in (scan.left, scan.right) if tip], (-1, 2)))
    drawing.draw_line(picture, tips, drawing.ANSWER, closed=False)
    drawing.draw_line(picture, place(np.reshape(scan.height_line or [], (-1, 2))), drawing.SECOND, closed=False)
    for tip in tips:
        drawing.draw_ring(picture, tip, drawing.ANSWER, 6)
    size = (
        f"  {scan.diameter_um:.0f} um"
        if scan.diameter_um
        else f"  {scan.diameter_px:.1f} px"
        if scan.diameter_px
        else ""
    )
    return drawing.caption(picture, scan.status + size + "  edited" * scan.edited + "  doubtful" * scan.doubtful)


def write_report(examination: Examination, path: Path) -> None:
    scans = sorted(examination.scans, key=lambda scan: scan.confidence if scan.doubtful else 1)
    values = {
        "chart": diameter_chart(examination),
        "front": front_view(examination),
        "figures": FIGURES,
        "units": UNITS,
    }
    write_page(path, "examination.html", task="cscr", result=examination, scans=scans, **values)


def write_follow_up(before: Examination, after: Examination, path: Path) -> None:
    if before.eye and after.eye and before.eye != after.eye:
        raise InputError(
            f"these are different eyes: {before.name} is a {before.eye} eye and {after.name} a {after.eye} one"
        )
    if before.unit != after.unit:
        raise InputError("only one of the examinations has a pixel size; measure the other with --pixel-size")
    shapes = {(scan.box[2] - scan.box[0]) // 8 for one in (before, after) for scan in one.scans if scan.box}
    if before.unit == "px" and max(shapes, default=0) - min(shapes, default=0) > 1:
        raise InputError(
            "the scans differ in width, so their pixels cannot be compared; measure both with --pixel-size"
        )
    rows = []
    for key, label in FIGURES.items():
        # An examination in which every scan was read and none shows fluid has a lesion of no size.
        old, new = (
            0.0 if one.counts["none"] == len(one.scans) and one.confidence else one.summary[f"{key}_{one.unit}"]
            for one in (before, after)
        )
        change = None if old is None or new is None else new - old
        rows.append((label, old, new, change, 100 * change / old if old and change is not None else None))
    values = {"chart": diameter_chart(before, after), "fronts": [front_view(before), front_view(after)], "units": UNITS}
    write_page(path, "follow_up.html", task="cscr", pair=[before, after], rows=rows, **values)
