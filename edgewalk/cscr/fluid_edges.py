"""From the dense ILM's map of the fluid to an outline of each pocket."""

from collections.abc import Sequence

import numpy as np
import shapely

from edgewalk.cscr.outlines import ring_of
from edgewalk.cscr.pockets import Run
from edgewalk.imaging.contours import all_contours, rescale
from edgewalk.networks.ilm import CELL, FLUID_CELL

FLUID_ABOVE = 0.5
MOST_GAIN = 4  # by which a pocket that is sure, but thin or faint, is strengthened until it shows
POCKET_MARGIN = 2  # cells beside a pocket's columns, into which its wedges may run
SMALLEST_AREA = 12  # pixels; a smaller piece is noise
TOLERANCE = 0.3  # pixels by which thinning may move an outline


def outline_pockets(fluid: np.ndarray, pockets: Sequence[Run], zoom: np.ndarray) -> list[np.ndarray]:
    """Trace the fluid in these pockets' columns, from left to right, in the prepared scan's pixels."""
    finer = CELL // FLUID_CELL
    kept = np.zeros_like(fluid)
    for first, last in pockets:
        columns = slice(max(first - POCKET_MARGIN, 0) * finer, (last + 1 + POCKET_MARGIN) * finer)
        kept[:, columns] = fluid[:, columns] / max(fluid[:, columns].max(), 1 / MOST_GAIN)
    contours = [rescale(contour, zoom * FLUID_CELL) for contour in all_contours(kept, FLUID_ABOVE)]
    return [ring for ring in simple_rings(contours, TOLERANCE) if shapely.Polygon(ring).area >= SMALLEST_AREA]


def simple_rings(contours: Sequence[np.ndarray], tolerance: float = 0, grid: float = 0) -> list[np.ndarray]:
    """Make contours into outlines that have no holes and cross nothing, from left to right.

    They are thinned to within `tolerance`, and their points put on multiples of `grid`.
    """
    shapes = shapely.make_valid([shapely.Polygon(contour) for contour in contours if len(contour) >= 3])
    merged = shapely.set_precision(shapely.simplify(shapely.union_all(shapes), tolerance), grid)
    parts = [part for part in shapely.get_parts(shapely.get_parts(merged)) if part.area > 0]
    rings = map(ring_of, parts)
    return sorted(rings, key=lambda ring: ring[:, 0].min())
