"""The geometry of pockets' outlines in one B-scan, in the file's pixels."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

Point = list[float]
Outline = list[Point]
Span = tuple[float, float]  # from left to right

SMALLEST_PIECE = 1.0  # square pixels; what a cut leaves of a pocket is dropped below it


def area_of(outlines: Sequence[Outline]) -> float:
    return sum(shapely.Polygon(outline).area for outline in outlines)


def span_of(outline: Outline) -> Span:
    xs = [x for x, _ in outline]
    return min(xs), max(xs)


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def column_depths(outlines: Sequence[Outline], width: int) -> np.ndarray:
    """Add up the fluid in each column of a picture."""
    depths = np.zeros(width)
    for outline in outlines:
        columns, roofs, floors = _chords(outline)
        np.add.at(depths, columns.clip(0, width - 1), np.nansum(floors - roofs, axis=1))
    return depths


def deepest_line(outlines: Sequence[Outline]) -> list[Point] | None:
    """Find the roof and the floor of the longest upright line that lies wholly in fluid."""
    lines = []
    for outline in outlines:
        columns, roofs, floors = _chords(outline)
        if len(columns):
            depths = floors - roofs
            deepest = np.argwhere(depths == np.nanmax(depths))
            at, chord = deepest[len(deepest) // 2]  # the middle of a flat top
            lines.append([[float(columns[at]), round(float(ends[at, chord]), 1)] for ends in (roofs, floors)])
    return max(lines, key=lambda line: line[1][1] - line[0][1], default=None)


def _chords(outline: Outline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List the columns that cross an outline, and the roofs and floors in them as (column, chord), padded with NaN."""
    left, right = span_of(outline)
    columns = np.arange(math.ceil(left), math.ceil(right))
    start_x, start_y = np.transpose(outline)
    end_x, end_y = np.roll(start_x, -1), np.roll(start_y, -1)
    column, edge = np.nonzero((start_x <= columns[:, None]) != (end_x <= columns[:, None]))
    share = (columns[column] - start_x[edge]) / (end_x[edge] - start_x[edge])
    number_in_column = np.arange(len(column)) - np.searchsorted(column, column)
    crossings = np.full((len(columns), number_in_column.max(initial=1) + 1), np.nan)
    crossings[column, number_in_column] = start_y[edge] + share * (end_y[edge] - start_y[edge])
    crossings.sort(axis=1)
    return columns, crossings[:, ::2], crossings[:, 1::2]


def cut_to(outline: Outline, span: Span) -> list[Outline]:
    """Keep the pieces of a pocket that lie within a span of columns."""
    left, right = span_of(outline)
    if span[0] <= left and right <= span[1]:
        return [outline]
    if not overlap((left, right), span):
        return []
    pocket = shapely.make_valid(shapely.Polygon(outline))
    _, top, _, bottom = pocket.bounds
    pieces = shapely.get_parts(pocket & shapely.box(max(left, span[0]), top, min(right, span[1]), bottom))
    return [ring_of(piece).round(1).tolist() for piece in pieces if piece.area >= SMALLEST_PIECE]


def ring_of(shape: shapely.Geometry) -> np.ndarray:
    """Give the points round a polygon, without repeating the first."""
    return shapely.get_coordinates(shapely.get_exterior_ring(shapely.get_geometry(shape, 0)))[:-1]
