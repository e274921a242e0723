"""Examinations of simulated fluid whose size is known, as a model that made no error would answer them."""

from collections.abc import Sequence

import numpy as np

from edgewalk.cscr.answer import Answer, Measurement
from edgewalk.cscr.result import Examination
from edgewalk.datamodules.simulation.domes import AXIAL_MM, FIELD_MM, Dome, outlines_along

WIDTH, HEIGHT = 750, 500
FUNDUS_PIXEL_MM = 0.02
NO_MODEL = {"name": "simulated", "sha256": "", "terms": ""}


def dome_examination(domes: Sequence[Dome], lines: np.ndarray, width: int = WIDTH) -> Examination:
    """Scan the domes along lines that are in mm from the field's centre. The scans have no pictures."""
    scans = [_scan(number, domes, line, width) for number, line in enumerate(lines)]
    return Examination("domes", Answer(model=NO_MODEL, scans=scans))


def _scan(number: int, domes: Sequence[Dome], line: np.ndarray, width: int) -> Measurement:
    scan = Measurement(
        f"{number}.png",
        f"/domes/{number}.png",
        status="none",
        confidence=1.0,
        pixel_um=[1000 * FIELD_MM / width, 1000 * AXIAL_MM],
        line=((line + FIELD_MM / 2) / FUNDUS_PIXEL_MM).round(3).tolist(),
        size=[width, HEIGHT],
        box=[0, 0, width, HEIGHT],
        outlines=[outline.round(1).tolist() for outline in outlines_along(domes, line, width)],
    )
    if scan.outlines:
        *_, right, left = max(scan.outlines, key=lambda outline: outline[-2][0] - outline[-1][0])
        scan.left = left if left[0] > 0 else None
        scan.right = right if right[0] < width - 1 else None
        scan.status = "lesion" if scan.left and scan.right else "partial"
    return scan
