"""Bodies of fluid whose size is known, and the B-scans of a pattern through them. Lengths are in mm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.simulation.lesion_shapes import COLUMNS, Outline
from edgewalk.datamodules.simulation.lesions import Scene, lift_onto
from edgewalk.imaging.oct.bscans import WIDTH

FIELD_MM = 6.0  # the length of a scan line, and the side of the field
AXIAL_MM = 0.004  # a row of a scan
PIXEL_UM = (1000 * FIELD_MM / WIDTH, 1000 * AXIAL_MM)  # of a painted scan
SEGMENT_ROWS = 5  # of the outer segments that line a roof
FLOOR_ROW = 330  # at the scan's middle
FLOOR_SLOPE = 0.04  # rows a column
GRID = 600  # cells along the field's side, for the true figures
SAMPLES_A_PIXEL = 4
OUTLINE_POINTS = 40  # along a roof


class Dome(NamedTuple):
    """A pocket over an oval, whose centre is counted from the field's."""

    x: float = 0.0
    y: float = 0.0
    radius: float = 1.2
    height: float = 0.25
    stretch: float = 1.0  # its length over its width
    turn: float = 0.0  # radians
    lobes: tuple[float, ...] = ()  # how much its radius swings with 3, 4, ... waves round it
    profile: float = 1.0  # 0.5 is half an ellipsoid, 1 a paraboloid, and 2 has a flat rim

    def depths(self, points: np.ndarray) -> np.ndarray:
        offsets = (points[..., 0] - self.x + 1j * (points[..., 1] - self.y)) * np.exp(-1j * self.turn)
        offsets = offsets.real / self.stretch**0.5 + 1j * offsets.imag * self.stretch**0.5
        swing = sum(size * np.cos(waves * (np.angle(offsets) + waves)) for waves, size in enumerate(self.lobes, 3))
        return self.height * (1 - (abs(offsets) / (self.radius * (1 + swing))) ** 2).clip(0) ** self.profile


def depths_of(domes: Sequence[Dome], points: np.ndarray) -> np.ndarray:
    return np.max([np.zeros(points.shape[:-1]), *(dome.depths(points) for dome in domes)], axis=0)


def true_size(domes: Sequence[Dome]) -> tuple[float, float]:
    """Count the area from the front and the volume on a fine grid."""
    cell = FIELD_MM / GRID
    centres = (np.arange(GRID) + 0.5) * cell - FIELD_MM / 2
    depths = depths_of(domes, np.stack(np.meshgrid(centres, centres), axis=-1))
    return float((depths > 0).sum() * cell**2), float(depths.sum() * cell**2)


def radial_lines(angles_deg: Sequence[float] | np.ndarray) -> np.ndarray:
    """Lay lines through the field's centre. Returns (line, start or end, xy)."""
    angles = np.radians(angles_deg)
    reach = FIELD_MM / 2 * np.column_stack([np.cos(angles), -np.sin(angles)])
    return np.stack([-reach, reach], axis=1)


def raster_lines(offsets: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.array([[[-FIELD_MM / 2, offset], [FIELD_MM / 2, offset]] for offset in offsets])


def outlines_along(domes: Sequence[Dome], line: np.ndarray, width: int) -> list[np.ndarray]:
    """Outline each pocket that a scan crosses, in its pixels. An outline's last two points are its floor's ends."""
    shares = np.linspace(0, 1, width * SAMPLES_A_PIXEL + 1)
    depths = _rows_of_fluid(domes, line, shares)
    columns = shares * width - 0.5
    floors = FLOOR_ROW + FLOOR_SLOPE * (columns - width / 2)
    outlines = []
    for first, beyond in _wet_runs(depths):
        if beyond - first > SAMPLES_A_PIXEL:
            roof = np.unique(np.linspace(first, beyond - 1, OUTLINE_POINTS).round().astype(int))
            floor = roof[[-1, 0]]
            points = np.r_[np.c_[columns[roof], (floors - depths)[roof]], np.c_[columns[floor], floors[floor]]]
            outlines.append(points)
    return outlines


def scene_along(domes: Sequence[Dome], line: np.ndarray, flat: np.ndarray, rng: np.random.Generator) -> Scene:
    """Paint the B-scan along a line, on a flat retina."""
    roof = _rows_of_fluid(domes, line, (COLUMNS + 0.5) / WIDTH).astype(np.float32)
    ends = list(_wet_runs(roof) - 0.5)
    outline = Outline(floor=np.zeros_like(roof), roof=roof, lift=roof + roof.clip(max=SEGMENT_ROWS), ends=ends)
    return lift_onto(flat, rng, outline, [(left, right) for left, right in ends])


def _rows_of_fluid(domes: Sequence[Dome], line: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return depths_of(domes, line[0] + np.outer(shares, line[1] - line[0])) / AXIAL_MM


def _wet_runs(depths: np.ndarray) -> np.ndarray:
    """List each run of fluid's first index, and the one beyond its last."""
    return np.flatnonzero(np.diff(depths > 0, prepend=False, append=False)).reshape(-1, 2)
