"""Polygons and masks. Points are (x, y) with pixel centres at whole numbers."""

import contourpy
import numpy as np

NO_CONTOUR = np.zeros((0, 2))
BLENDED_POINTS = 64


def polygon_area(points: np.ndarray) -> float:
    x, y = points.T
    return float(abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)


def largest_contour(field: np.ndarray, level: float = 0.5) -> np.ndarray:
    """Trace the sub-pixel outline of the largest region above `level`. It is empty where there is none."""
    return max(all_contours(field, level), key=polygon_area, default=NO_CONTOUR)


def all_contours(field: np.ndarray, level: float = 0.5) -> list[np.ndarray]:
    """Trace the outlines of every region above `level`, and of their holes."""
    above = field > level
    rows = np.flatnonzero(above.any(axis=1))
    columns = np.flatnonzero(above.any(axis=0))
    if not rows.size:
        return []
    # A frame below the level closes the outline of a region that touches the border.
    outside = 0 if level > 0 else -1e4
    padded = np.pad(field, 1, constant_values=outside)
    # Only the regions' bounding box is searched, with one pixel round it.
    searched = padded[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3].astype(float)
    corner = np.array([columns[0] - 1, rows[0] - 1])
    lines = contourpy.contour_generator(z=searched).lines(level)
    return [np.asarray(line)[:-1] + corner for line in lines]  # a line's last point repeats its first


def rasterise(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Mark the pixels whose centres lie inside the polygon (OpenCV's fill adds all that its edge touches)."""
    mask = np.zeros(shape, bool)
    if len(points) < 3:
        return mask
    height, width = shape
    left, top = np.clip(np.ceil(points.min(axis=0)), 0, (width, height)).astype(int)
    right, bottom = np.clip(np.ceil(points.max(axis=0)), 0, (width, height)).astype(int)

    # Find where each edge crosses each row of the bounding box.
    start_x, start_y = points.T
    end_x, end_y = np.roll(points, -1, axis=0).T
    row_y = np.arange(top, bottom)[:, None]
    row, edge = np.nonzero((start_y <= row_y) != (end_y <= row_y))
    rise = end_y[edge] - start_y[edge]
    run = end_x[edge] - start_x[edge]
    crossing_x = start_x[edge] + (row + top - start_y[edge]) / rise * run
    column = np.clip(np.ceil(crossing_x).astype(int), left, right) - left

    # A pixel is inside if the edges to its left do not run up as often as down.
    crossings = np.zeros((bottom - top, right - left + 1), np.int16)
    np.add.at(crossings, (row, column), np.sign(rise).astype(np.int16))
    winding_number = crossings.cumsum(axis=1)[:, :-1]
    mask[top:bottom, left:right] = winding_number != 0
    return mask


def encloses(contour: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Mark the points that a closed polygon winds round."""
    spokes = _as_complex(contour) - _as_complex(points)[:, None]
    return abs(np.angle(np.roll(spokes, -1, axis=1) * spokes.conj()).sum(axis=1)) > np.pi


def distance_to_contour(points: np.ndarray, contour: np.ndarray) -> np.ndarray:
    """Measure each point's distance to the nearest edge of a closed polygon."""
    starts = _as_complex(contour)
    edges = np.roll(starts, -1) - starts
    offsets = _as_complex(points)[:, None] - starts  # (point, edge)
    squared_lengths = np.maximum(abs(edges) ** 2, 1e-12)
    share_along = np.clip((offsets * edges.conj()).real / squared_lengths, 0, 1)
    return abs(offsets - share_along * edges).min(axis=1)


def _as_complex(points: np.ndarray) -> np.ndarray:
    return points[:, 0] + 1j * points[:, 1]


def evenly_spaced(contour: np.ndarray, count: int) -> np.ndarray:
    """Place points at equal distances round a closed contour, from its first point on."""
    ring = np.vstack([contour, contour[:1]])
    edge_lengths = np.linalg.norm(np.diff(ring, axis=0), axis=1)
    travelled = np.r_[0, edge_lengths.cumsum()]
    stops = np.linspace(0, travelled[-1], count, endpoint=False)
    x, y = ring.T
    return np.stack([np.interp(stops, travelled, x), np.interp(stops, travelled, y)], axis=1)


def rescale(points: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Move points to where they lie in an image resized by `factor`."""
    return (points + 0.5) * factor - 0.5


def blend(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """Make the contour `share` of the way from one rounded contour to another. An absent one counts as a point."""
    if not len(first) and not len(second):
        return NO_CONTOUR
    if not len(first):
        first = second.mean(axis=0, keepdims=True)
    if not len(second):
        second = first.mean(axis=0, keepdims=True)
    start = _at_even_angles(first)
    end = _at_even_angles(second)
    ring = start + share * (end - start)
    return np.stack([ring.real, ring.imag], axis=1)


def nearer_resized(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """Stand in for a blend of two crescents, whose points do not pair up: the nearer one, at the area in between."""
    area = (1 - share) * polygon_area(first) + share * polygon_area(second)
    nearer = first if len(first) and (share <= 0.5 or not len(second)) else second
    if not area or not polygon_area(nearer):
        return NO_CONTOUR
    centre = nearer.mean(axis=0)
    return centre + (nearer - centre) * np.sqrt(area / polygon_area(nearer))


def _at_even_angles(contour: np.ndarray) -> np.ndarray:
    """Resample a contour along rays from its centre, so that two contours' points pair up. Returns x + iy."""
    points = _as_complex(contour.astype(float))
    centre = points.mean()
    spokes = points - centre
    angles = np.linspace(-np.pi, np.pi, BLENDED_POINTS, endpoint=False)
    radii = np.interp(angles, np.angle(spokes), abs(spokes), period=2 * np.pi)
    return centre + radii * np.exp(1j * angles)
