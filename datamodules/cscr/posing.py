"""Random views of a scene: scaled, stretched unevenly, bent and mirrored, with its labels moved to match.

The random ranges are judgements of how scans differ between eyes and scanners. None is from the paper.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.noise import wobble
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH

SCAN_X = np.arange(WIDTH)
USUAL_STRAY = 0.08  # in heights of the view
AIM_ABOVE_BAND = 12  # pixels; the retina and its fluid lie above the outer band


@dataclass(frozen=True)
class _Columns:
    """How the view's columns lie in the scan."""

    count: int
    stretched: np.ndarray  # where each of the scan's columns lies after the uneven stretch
    middle: float  # of the view, in the stretched scan
    step: float  # stretched pixels to one of the view's; negative in a mirrored view

    def in_scan(self) -> np.ndarray:
        from_middle = np.arange(self.count) - (self.count - 1) / 2
        return np.interp(self.middle + self.step * from_middle, self.stretched, SCAN_X)

    def to_view(self, x: np.ndarray) -> np.ndarray:
        return (np.interp(x, SCAN_X, self.stretched) - self.middle) / self.step + (self.count - 1) / 2


@dataclass(frozen=True)
class _Rows:
    """How the view's rows lie in the scan."""

    count: int
    midline: np.ndarray  # in each of the scan's columns, the row that is in the middle of the view
    step: float  # scan pixels to one of the view's

    def in_scan(self, x: np.ndarray) -> np.ndarray:
        """Give the scan's y for each row of the view, in the scan's columns `x`: (row, column)."""
        from_middle = self.step * (np.arange(self.count) - (self.count - 1) / 2)
        return np.interp(x, SCAN_X, self.midline).astype(np.float32) + from_middle.astype(np.float32)[:, None]

    def to_view(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - np.interp(x, SCAN_X, self.midline)) / self.step + (self.count - 1) / 2


def pose(
    scene: Scene,
    rng: np.random.Generator,
    width: int,
    height: int,
    variety: float,
    focus: float | None = None,
    stray: float = USUAL_STRAY,
) -> Scene:
    """Cut a view that follows the retina, near column `focus`. Tips outside it keep their coordinates.

    `variety` scales how far sizes differ from the scan's own, and `stray` how far the retina is from the middle.
    """
    step_of_whole_width = (WIDTH - 1) / (width - 1)
    step_across = min(np.exp(rng.normal(0, 0.2 * variety)), step_of_whole_width)
    step_down = np.exp(np.clip(rng.normal(-0.05 * variety, 0.3 * variety), -0.75, 0.6))
    columns = _random_columns(rng, width, step_across, variety, focus)
    midline = _random_midline(rng, scene.band, columns, stray * height)
    return _resample(scene, columns, _Rows(height, midline, step_down))


def _random_columns(rng: np.random.Generator, count: int, step: float, variety: float, focus: float | None) -> _Columns:
    if focus is None:
        focus = rng.uniform(0, WIDTH)
    reach = step * (count - 1) / 2
    middle = np.clip(focus, reach, max(reach, WIDTH - 1 - reach))  # keeps the view within the scan
    direction = rng.choice([-1, 1])
    # Stretching some columns and squeezing others gives each real wedge many slopes.
    column_widths = np.exp(0.2 * variety * wobble(rng, 90))
    positions = column_widths.cumsum()
    stretched = (positions - positions[0]) * (WIDTH - 1) / np.ptp(positions)
    return _Columns(count, stretched, middle, step * direction)


def _random_midline(rng: np.random.Generator, band: np.ndarray, columns: _Columns, stray_pixels: float) -> np.ndarray:
    """Draw the curve through the scan that the view shows as straight, and move it onto the retina."""
    tilt = rng.normal(0, 0.11) * (SCAN_X - columns.middle)
    bow = rng.normal(1e-4, 2e-4) * (SCAN_X - WIDTH / 2) ** 2
    ripple = 3 * wobble(rng, 200)
    curve = tilt + bow + ripple

    band_in_view = np.interp(columns.in_scan(), SCAN_X, band - curve)
    middle_of_band = (band_in_view.min() + band_in_view.max()) / 2
    shift = middle_of_band - AIM_ABOVE_BAND + rng.normal(0, stray_pixels)
    return curve + shift


def _resample(scene: Scene, columns: _Columns, rows: _Rows) -> Scene:
    x = columns.in_scan()
    map_y = rows.in_scan(x)
    map_x = np.broadcast_to(x.astype(np.float32), map_y.shape).copy()
    image = cv2.remap(scene.image, map_x, map_y, cv2.INTER_LINEAR, borderValue=BACKGROUND + 3)
    fluid = None if scene.fluid is None else cv2.remap(scene.fluid, map_x, map_y, cv2.INTER_LINEAR)
    band = rows.to_view(x, np.interp(x, SCAN_X, scene.band))

    tip_x = scene.pockets[..., 0]
    tip_y = scene.pockets[..., 1]
    pockets = np.stack([columns.to_view(tip_x), rows.to_view(tip_x, tip_y)], axis=-1)
    if columns.step < 0:  # in a mirror, the left tip is the right one
        pockets = np.flip(pockets, axis=1)
    return replace(scene, image=image, pockets=pockets, band=band, fluid=fluid)
