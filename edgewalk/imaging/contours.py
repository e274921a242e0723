"""Polygons and masks. Points are (x, y) with pixel centres at whole numbers."""

import contourpy
import numpy as np

NO_CONTOUR = np.zeros((0, 2))


def polygon_area(points: np.ndarray) -> float:
    x, y = points.T
    return float(abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)


def largest_contour(field: np.ndarray, level: float = 0.5) -> np.ndarray:
    """The sub-pixel outline of the largest region above `level`; empty where there is none."""
    rows, columns = np.nonzero((field > level).any(1))[0], np.nonzero((field > level).any(0))[0]
    if not rows.size:
        return NO_CONTOUR
    padded = np.pad(field, 1, constant_values=0 if level > 0 else -1e4)
    region = padded[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3].astype(float)
    lines = [np.asarray(line) for line in contourpy.contour_generator(z=region).lines(level)]
    return max(lines, key=polygon_area)[:-1] + np.array([columns[0] - 1, rows[0] - 1])


def rasterise(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside the polygon (OpenCV's fill adds all that its edge touches)."""
    mask = np.zeros(shape, bool)
    if len(points) < 3:
        return mask
    left, top = np.clip(np.ceil(points.min(0)), 0, shape[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(points.max(0)), 0, shape[::-1]).astype(int)
    (x0, y0), (x1, y1) = points.T, np.roll(points, -1, 0).T
    heights = np.arange(top, bottom)[:, None]
    row, edge = np.nonzero((y0 <= heights) != (y1 <= heights))
    crossing = x0[edge] + (row + top - y0[edge]) / (y1[edge] - y0[edge]) * (x1[edge] - x0[edge])
    column = np.clip(np.ceil(crossing).astype(int), left, right) - left
    winding = np.zeros((bottom - top, right - left + 1), np.int16)
    np.add.at(winding, (row, column), np.sign(y1[edge] - y0[edge]).astype(np.int16))
    mask[top:bottom, left:right] = winding.cumsum(1)[:, :-1] != 0
    return mask


def distance_to_contour(points: np.ndarray, contour: np.ndarray) -> np.ndarray:
    """Each point's distance to the nearest edge of a closed polygon."""
    start = contour[:, 0] + 1j * contour[:, 1]
    edge = np.roll(start, -1) - start
    offset = (points[:, 0] + 1j * points[:, 1])[:, None] - start
    along = np.clip((offset * edge.conj()).real / np.maximum(abs(edge) ** 2, 1e-12), 0, 1)
    return abs(offset - along * edge).min(1)


def evenly_spaced(contour: np.ndarray, count: int) -> np.ndarray:
    ring = np.vstack([contour, contour[:1]])
    length = np.r_[0, np.linalg.norm(np.diff(ring, axis=0), axis=1).cumsum()]
    stops = np.linspace(0, length[-1], count, endpoint=False)
    return np.stack([np.interp(stops, length, axis) for axis in ring.T], 1)


def rescale(points: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """The same points in an image resized by `factor`."""
    return (points + 0.5) * factor - 0.5


def blend(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """The contour `share` of the way from one rounded contour to another. An absent one counts as a point."""
    if not len(first) and not len(second):
        return NO_CONTOUR
    angles, rings = np.linspace(-np.pi, np.pi, 64, endpoint=False), []
    for contour, other in ((first, second), (second, first)):
        points = (contour if len(contour) else other.mean(0, keepdims=True)) @ np.array([1, 1j])
        spokes = points - points.mean()
        rings.append(
            points.mean() + np.interp(angles, np.angle(spokes), abs(spokes), period=2 * np.pi) * np.exp(1j * angles)
        )
    ring = rings[0] + share * (rings[1] - rings[0])
    return np.stack([ring.real, ring.imag], 1)
