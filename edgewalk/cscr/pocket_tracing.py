"""A first outline for a pocket that the model missed, along the picture's edges between two tips.

No network is asked: it has already said that there is no fluid. The weights here are judgements.
"""

import cv2
import numpy as np

from edgewalk.cscr.answer import Measurement, Point
from edgewalk.cscr.doubt import UPSIDE_DOWN
from edgewalk.cscr.outlines import Outline
from edgewalk.cscr.report import picture_of
from edgewalk.errors import InputError
from edgewalk.imaging.oct.bscans import BScan

NARROWEST = 6  # pixels of the prepared scan
BLUR = 2
STEEPEST = 4  # rows a column
BEND_COST = 0.6  # grey levels for a step, by its square
FLOOR_SAG = 0.12  # of the pocket's width: how far the floor may lie from the line between the tips
TISSUE_ABOVE = 12  # grey levels over the fluid's
TISSUE_COST = 0.04  # for each such level that the roof encloses


def trace_pocket(scan: Measurement, left: Point, right: Point) -> Outline:
    shown = BScan(picture_of(scan), scan.box)
    image = cv2.GaussianBlur(shown.image.astype(np.float32), (0, 0), BLUR)
    height, width = image.shape
    tips = shown.from_picture(np.array([left, right])).round().astype(int).clip(0, (width - 1, height - 1))
    is_turned = scan.has_flag(UPSIDE_DOWN)
    if is_turned:
        image, tips[:, 1] = image[::-1], height - 1 - tips[:, 1]
    (first, first_row), (last, last_row) = tips
    if last - first < max(NARROWEST, abs(last_row - first_row) / STEEPEST):
        raise InputError("a pocket's two tips lie side by side; click its left one and its right one")

    strip = image[:, first : last + 1]
    columns, rows = np.arange(strip.shape[1]), np.arange(height)[:, None]
    brightening = np.gradient(strip, axis=0)  # downwards
    is_near = abs(rows - np.linspace(first_row, last_row, len(columns))) <= max(FLOOR_SAG * len(columns), STEEPEST)
    floor = _cheapest_path(np.where(is_near, -brightening, np.inf), first_row, last_row)
    fluid = np.percentile(strip[(floor - 3 * BLUR).clip(0), columns], 25)
    tissue = np.where(rows < floor - 2 * BLUR, (strip - fluid - TISSUE_ABOVE).clip(0), 0)
    enclosed = np.cumsum(tissue[::-1], axis=0)[::-1]
    roof = _cheapest_path(np.where(rows <= floor, brightening + TISSUE_COST * enclosed, np.inf), first_row, last_row)

    edges = [np.c_[first + columns, edge][1:-1] for edge in (np.minimum(roof, floor - 1), floor)]
    if is_turned:
        edges = [edge * (1, -1) + (0, height - 1) for edge in edges]
    upper, lower = (shown.to_picture(edge[::2]).tolist() for edge in edges)
    return [left, *upper, right, *lower[::-1]]


def _cheapest_path(costs: np.ndarray, first_row: int, last_row: int) -> np.ndarray:
    """Give a row for each column, by dynamic programming."""
    height, width = costs.shape
    steps = np.arange(-STEEPEST, STEEPEST + 1)
    sources = (np.arange(height)[:, None] + steps).clip(0, height - 1)
    totals = np.where(np.arange(height) == first_row, 0, np.inf)
    came_from = []
    for column in range(1, width):
        options = totals[sources] + BEND_COST * steps**2
        came_from.append(sources[np.arange(height), options.argmin(axis=1)])
        totals = options.min(axis=1) + costs[:, column]
    path = [last_row]
    for origins in reversed(came_from):
        path.append(origins[path[-1]])
    return np.array(path[::-1])
