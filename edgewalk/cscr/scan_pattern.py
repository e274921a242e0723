"""Where an examination's B-scans lie on the retina, seen from the front.

Lengths are in mm where the pixel size is known, and else in the scans' pixels. As on a fundus picture, y runs down.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edgewalk.cscr.answer import Measurement

Kind = Literal["radial", "raster", "other"]

# Judgements. A device plans its lines exactly, and tracking moves them a little.
PARALLEL_WITHIN_DEG = 2
THROUGH_CENTRE_WITHIN = 0.02  # of a line's length
CENTRE_IN_MIDDLE = 0.25  # of a line's length from its midpoint


class PlacedScan(NamedTuple):
    number: int  # in the examination
    scan: Measurement
    origin: np.ndarray  # where the file's column 0 lies
    step: np.ndarray  # from one column to the next

    def at(self, x: float | Sequence[float]) -> np.ndarray:
        return self.origin + np.multiply.outer(x, self.step)

    @property
    def ends(self) -> np.ndarray:
        return self.at(_columns_on_line(self.scan))

    @property
    def direction(self) -> np.ndarray:
        return self.step / np.linalg.norm(self.step)


@dataclass(frozen=True)
class Pattern:
    kind: Kind
    scans: list[PlacedScan]
    centre: np.ndarray
    fundus_pixel: float  # the length of one unit of the scans' stored lines

    @property
    def along(self) -> np.ndarray:
        """The direction of a raster's lines, to the right or downwards however they were scanned."""
        direction = self.scans[0].direction
        return direction * np.sign(direction[abs(direction).argmax()])

    @property
    def across(self) -> np.ndarray:
        return np.array([-self.along[1], self.along[0]])

    def offset_of(self, placed: PlacedScan) -> float:
        """Measure how far a raster's line lies from its middle."""
        return float((placed.ends.mean(axis=0) - self.centre) @ self.across)


def pattern_of(scans: Sequence[Measurement], in_mm: bool) -> Pattern | None:
    """Lay out those of an examination's scans that have a line. Gives None if fewer than two have."""
    lined = {number: scan for number, scan in enumerate(scans) if scan.line and scan.box}
    # A scan without a retina has the box of its whole picture, which says nothing of the scale.
    scaled = [scan for scan in lined.values() if scan.shows_retina] or list(lined.values())
    if len(lined) < 2:
        return None
    fundus_pixel = float(np.median([_length(scan, in_mm) / math.dist(*_line(scan)) for scan in scaled]))
    placed = [_placed(number, scan, fundus_pixel, in_mm) for number, scan in lined.items()]
    ends = np.array([one.ends for one in placed])
    middle = (ends.min(axis=(0, 1)) + ends.max(axis=(0, 1))) / 2
    directions = np.array([one.direction for one in placed])
    if abs(directions @ directions[0]).min() > math.cos(math.radians(PARALLEL_WITHIN_DEG)):
        return Pattern("raster", placed, middle, fundus_pixel)
    crossing = _common_point(ends, directions)
    if crossing is None:
        return Pattern("other", placed, middle, fundus_pixel)
    return Pattern("radial", placed, crossing, fundus_pixel)


def _line(scan: Measurement) -> np.ndarray:
    return np.array(scan.line)


def _columns_on_line(scan: Measurement) -> tuple[float, float]:
    """A device's line spans its whole picture. That of `--radial`, from -1 to 1, spans the B-scan found in it."""
    start, end = _line(scan).tolist()
    is_from_option = math.isclose(math.hypot(*start), 1) and start == [-value for value in end]
    left, right = (scan.box[0], scan.box[2]) if is_from_option else (0, scan.size[0])
    return left - 0.5, right - 0.5


def _pixel(scan: Measurement, in_mm: bool) -> float:
    return scan.pixel_um[0] / 1000 if in_mm and scan.pixel_um else 1.0


def _length(scan: Measurement, in_mm: bool) -> float:
    left, right = _columns_on_line(scan)
    return (right - left) * _pixel(scan, in_mm)


def _placed(number: int, scan: Measurement, fundus_pixel: float, in_mm: bool) -> PlacedScan:
    start, end = _line(scan) * fundus_pixel
    left, right = _columns_on_line(scan)
    step = (end - start) / (right - left)
    if scan.shows_retina:  # its own pixel size is exact, and the pattern's scale only typical
        step *= _pixel(scan, in_mm) / np.linalg.norm(step)
    return PlacedScan(number, scan, (start + end) / 2 - step * (left + right) / 2, step)


def _common_point(ends: np.ndarray, directions: np.ndarray) -> np.ndarray | None:
    """Find the point near the middle of every line through which they all pass, if there is one."""
    normals = directions[:, ::-1] * [-1, 1]
    midpoints = ends.mean(axis=1)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    point = np.linalg.lstsq(normals, (normals * midpoints).sum(axis=1))[0]
    aside = abs(((point - midpoints) * normals).sum(axis=1)) / lengths
    along = abs(((point - midpoints) * directions).sum(axis=1)) / lengths
    return point if aside.max() <= THROUGH_CENTRE_WITHIN and along.max() <= CENTRE_IN_MIDDLE else None
