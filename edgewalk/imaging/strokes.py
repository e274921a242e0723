"""From a freehand stroke to an outline."""

import numpy as np
import shapely

from edgewalk.errors import InputError

LOOP_GAP = 0.2  # of a stroke's length; with its ends nearer than that, it is a whole outline
SMALLEST_AREA = 2  # square pixels
TOLERANCE = 0.1  # pixels by which thinning may move an outline


def is_loop(stroke: np.ndarray) -> bool:
    return bool(np.linalg.norm(stroke[0] - stroke[-1]) <= LOOP_GAP * shapely.LineString(stroke).length)


def outline_from(stroke: np.ndarray, earlier: np.ndarray) -> shapely.Polygon:
    """Take a loop as the whole outline. Any other stroke replaces the stretch of the earlier one between its ends."""
    if is_loop(stroke) or len(earlier) < 3:
        drawn = enclosed(stroke)
    else:
        was = enclosed(earlier)
        ring = shapely.get_coordinates(shapely.segmentize(shapely.LinearRing(earlier), 1))[:-1]
        start, end = (int(np.linalg.norm(ring - point, axis=1).argmin()) for point in stroke[[0, -1]])
        from_end = np.roll(ring, -end, axis=0)
        count = (start - end) % len(ring)
        ways_back = from_end[: count + 1], from_end[count:][::-1]
        drawn = min((enclosed(np.vstack([stroke, way])) for way in ways_back), key=lambda shape: (shape ^ was).area)
    if drawn.area < SMALLEST_AREA:
        raise InputError("that stroke encloses nothing; draw a loop, or a stretch from the outline back to it")
    return shapely.simplify(drawn, TOLERANCE)


def enclosed(points: np.ndarray) -> shapely.Polygon:
    """Give the largest piece that a closed line encloses, though it may cross itself."""
    if len(points) < 3:
        return shapely.Polygon()
    return largest_piece(shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False))


def largest_piece(shape: shapely.Geometry) -> shapely.Polygon:
    """Give a shape's largest polygon, without its holes."""
    pieces = [piece for piece in shapely.get_parts(shapely.get_parts(shape)) if piece.area > 0]
    return shapely.Polygon(max(pieces, key=shapely.area).exterior) if pieces else shapely.Polygon()


def points_of(shape: shapely.Polygon) -> np.ndarray:
    return shapely.get_coordinates(shape)[:-1]
