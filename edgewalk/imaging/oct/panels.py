"""Where the B-scan and the fundus picture lie on a page that may also have margins and text.

The thresholds are judgements, tested on composed pages and not on a clinic's. Shades run from 0 to 255.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.imaging.oct.boxes import Box, crop, resized

SEARCH_WIDTH = 1600  # larger pictures are searched at a reduced size
NARROWEST_PANEL = 16  # pixels
MOST_PANELS = 8  # side by side; a narrower strip is a border or a scale bar
FUNDUS_ASPECTS = (0.75, 1.33)  # width over height; a fundus picture is about square

# Seams between panels
BANDS = 32  # rows are averaged into this many, which evens out speckle
SEAM_JUMP_FACTOR = 3.5  # at a seam, columns differ this many times more than the upper quartile of neighbours do
LEAST_SEAM_JUMP = 5  # and by this many shades, for pages that are mostly margin
MARGIN_WITHIN = 1  # shades by which a margin may vary
ALIKE_ABOVE = 0.6  # two sides that share more of their pattern than this belong to one panel
SHADOW_ABOVE = 0.9  # and so do two that correlate this well, though one be dimmer
SHARED_EDGES_ABOVE = 0.7
TALLEST_LEGEND = 0.2  # of the height: a box at the top or bottom of the scan, whose edge is no seam

# The extent of a panel
TEXTURED_ABOVE = 0.5  # shades between neighbouring pixels: speckle, and not a flat margin
LEAST_PATCH_SHARE = 0.2  # of the largest textured patch's area; a smaller patch is a logo or a legend
FILLED_COLUMN_ABOVE = 8  # shades between a column's darkest and brightest: content, and not JPEG noise on a margin


class Panels(NamedTuple):
    scan: Box
    fundus: Box | None
    others: tuple[Box, ...] = ()  # all beside the scan, the fundus picture included


def find_panels(grey: np.ndarray) -> Panels:
    """Find the panel that looks most like layers, and the fundus picture if one stands beside it."""
    height, width = grey.shape
    step = math.ceil(width / SEARCH_WIDTH)
    small = grey[::step, ::step]
    candidates = [_textured_box(small, left, right) for left, right in _column_spans(small)]
    panels = [box for box in candidates if box is not None]
    if not panels:
        return Panels(scan=Box(0, 0, width, height), fundus=None)

    panels.sort(key=lambda box: _layering(crop(small, box)) * box.width**0.5)
    *others, scan = [_enlarged(box, step, width, height) for box in panels]
    squares = [box for box in others if _is_about_square(box)]
    return Panels(scan, fundus=max(squares, key=lambda box: box.width, default=None), others=tuple(others))


def _enlarged(box: Box, step: int, width: int, height: int) -> Box:
    """Take a box from the reduced picture to the whole one."""
    return Box(box.left * step, box.top * step, min(box.right * step, width), min(box.bottom * step, height))


def _is_about_square(box: Box) -> bool:
    narrowest, widest = FUNDUS_ASPECTS
    return narrowest < box.width / box.height < widest


def _column_spans(grey: np.ndarray) -> list[tuple[int, int]]:
    """Split the picture at its seams. Returns the left and right end of each part that is wide enough for a panel."""
    width = grey.shape[1]
    narrowest = max(NARROWEST_PANEL, width // MOST_PANELS)
    spans = pairwise([0, *_seams(grey), width])
    return [(left, right) for left, right in spans if right - left >= narrowest]


def _seams(grey: np.ndarray) -> list[int]:
    """Find sharp changes between columns, with unlike things on either side (a vessel's shadow has like)."""
    height, width = grey.shape
    bands = cv2.resize(grey, (width, min(height, BANDS)), interpolation=cv2.INTER_AREA)
    reach = max(4, width // 100)
    seams = []
    for column in _sharp_changes(bands):
        before = bands[:, max(column - reach, 0) : column]
        after = bands[:, column : column + reach]
        near_border = min(column, width - column) < reach
        profiles = _depth_profiles(before, after)
        is_inner = min(column, width - column) > width / MOST_PANELS
        if near_border or (_are_unlike(*profiles) and not (is_inner and _is_shadow_or_legend(*profiles))):
            seams.append(column)
    return seams


def _sharp_changes(bands: np.ndarray) -> list[int]:
    """Find the columns that differ sharply from the one before, and more so than their two neighbours either side."""
    jumps = np.abs(np.diff(bands, axis=1)).mean(axis=0)
    least_jump = max(SEAM_JUMP_FACTOR * np.percentile(jumps, 75), LEAST_SEAM_JUMP)
    columns = []
    for index in np.flatnonzero(jumps > least_jump):
        nearby = jumps[max(index - 2, 0) : index + 3]
        if jumps[index] >= nearby.max():
            columns.append(int(index) + 1)
    return columns


def _depth_profiles(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give how the shade changes with depth in two strips, leaving out any margin that runs through both."""
    first = np.median(before, axis=1)
    second = np.median(after, axis=1)
    both_flat = (np.ptp(before, axis=1) < MARGIN_WITHIN) & (np.ptp(after, axis=1) < MARGIN_WITHIN)
    shared_margin = both_flat & (abs(first - second) < MARGIN_WITHIN)
    return first[~shared_margin], second[~shared_margin]


def _are_unlike(first: np.ndarray, second: np.ndarray) -> bool:
    first, second = _centred(first), _centred(second)
    return bool(first @ second <= ALIKE_ABOVE * max(first @ first, second @ second))


def _is_shadow_or_legend(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two profiles show the same layers, but for their brightness or a box near the top or bottom."""
    outer = round(TALLEST_LEGEND * len(first))
    middle = slice(outer, len(first) - outer)
    first, second = first[middle], second[middle]
    # A fundus picture may share the broad pattern by chance, but not the layers' edges.
    return _correlate(first, second, SHADOW_ABOVE) and _correlate(np.diff(first), np.diff(second), SHARED_EDGES_ABOVE)


def _correlate(first: np.ndarray, second: np.ndarray, above: float) -> bool:
    if len(first) < BANDS // 4:  # too few to tell
        return False
    first, second = _centred(first), _centred(second)
    return bool(first @ second > above * np.linalg.norm(first) * np.linalg.norm(second))


def _centred(profile: np.ndarray) -> np.ndarray:
    return profile - profile.mean()


def _textured_box(grey: np.ndarray, left: int, right: int) -> Box | None:
    """Find the panel between two columns, without its margins and text."""
    rows = _textured_rows(grey[:, left:right])
    if rows is None:
        return None
    top, bottom = rows
    filled = np.flatnonzero(np.ptp(grey[top:bottom, left:right], axis=0) > FILLED_COLUMN_ABOVE)
    if len(filled) < NARROWEST_PANEL:
        return None
    return Box(left + int(filled[0]), top, left + int(filled[-1]) + 1, bottom)


def _textured_rows(strip: np.ndarray) -> tuple[int, int] | None:
    """Find the top and bottom of the large speckled patches."""
    _, _, statistics, _ = cv2.connectedComponentsWithStats(_speckled(strip))
    patches = statistics[1:]  # the first is the ground
    if not len(patches):
        return None
    areas = patches[:, cv2.CC_STAT_AREA]
    large = patches[areas > LEAST_PATCH_SHARE * areas.max()]
    top = int(large[:, cv2.CC_STAT_TOP].min())
    bottom = int((large[:, cv2.CC_STAT_TOP] + large[:, cv2.CC_STAT_HEIGHT]).max())
    # The gradient reaches one row into a margin.
    if top > 0:
        top += 1
    if bottom < len(strip):
        bottom -= 1
    return top, bottom


def _speckled(strip: np.ndarray) -> np.ndarray:
    """Mark what is speckled all over, as a scan is. Margins are flat, and text is thin strokes on a flat ground."""
    local_range = cv2.morphologyEx(strip, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    textured = cv2.medianBlur((local_range > TEXTURED_ABOVE).view(np.uint8), 3)
    thicker_than_text = max(9, strip.shape[1] // 30)
    if thicker_than_text % 2 == 0:
        thicker_than_text += 1  # an even kernel has no centre, and would shift the patches
    kernel = np.ones((thicker_than_text, thicker_than_text))
    return cv2.morphologyEx(textured, cv2.MORPH_OPEN, kernel, borderValue=0)


def _layering(panel: np.ndarray) -> float:
    """Score a panel: near 1 where brightness changes with depth alone, near 1/8 where it changes in all directions."""
    coarse = cv2.GaussianBlur(resized(panel, 96, 96), (0, 0), 1.0)[4:-4, 4:-4]
    down = float(np.square(np.diff(coarse, axis=0)).mean())
    across = float(np.square(np.diff(coarse, axis=1)).mean())
    return (down / (down + across + 1)) ** 3
