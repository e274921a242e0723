"""B-scans that stand side by side, even where they touch and look alike.

The thresholds were set on OCTID, OCTDL training and simulated scans, alone and in pairs.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.imaging.oct.boxes import Box, crop
from edgewalk.imaging.oct.bscans import BScan
from edgewalk.imaging.oct.continuity import WIDEST_MARKER, match_across
from edgewalk.imaging.oct.copies import copies_in
from edgewalk.imaging.oct.looks import STEEPLY_LAYERED, Looks
from edgewalk.imaging.oct.scale import retina_thickness

LEAST_WIDTH_SHARE = 0.3  # of the widest scan; a narrower one is a thumbnail
TALLEST_PIECE = 3  # height over width
MOST_ROWS = 400  # more are skipped, to save time
NEIGHBOURS = 16  # columns on each side; this spans two of JPEG's blocks
BORDER = 2  # columns round a join that may belong to it

# How many times more two neighbouring columns differ than any pair near them. Single scans reach 1.2 in the middle
# and 1.4 elsewhere in all but 1% of scans, and those fail the other signs.
EVEN_JOIN_ABOVE = 1.35
UNEVEN_JOIN_ABOVE = 1.45
SHADOW_LEEWAY = 1.1  # evening out the columns takes a little from a join too
FAINT_JOIN_ABOVE = 1.3  # in the very middle, where single scans reach 1.25
FAINT_JOIN_WITHIN = 4  # columns
CLEAR_OF_LEGENDS = (0.1, 0.8)  # of the height; the edges of an icon would outweigh a faint join
BANDS = 3
BAND_BREAK_ABOVE = 1.1  # likewise, in each band of rows and against the mean
EVEN_JOINS = np.array([1 / 3, 1 / 2, 2 / 3])  # where scans of one width meet
EVEN_WITHIN = 0.01
# A retina is thinner than this, in a prepared scan's pixels, when it shares the width with another. Some single scans
# are so thin too, so this only supports other signs.
SQUEEZED_BELOW = 70
ROOM_FOR_TWO_BELOW = 54  # likewise; two OCTID scans side by side are thinner, and one alone is not

# The layers carry on if they fit so well level, or so well once moved. Two retinas often fit as well, so a fit only
# saves a picture from refusal.
LOOSE_FIT = (0.5, 0.8)  # the sides of a shadow or blink reach 0.55 level, and 99% of those of a jump 0.8 moved
CLEAR_FIT = (0.7, 0.9)  # 97% of shadows and blinks reach it, and 90% of jumps
SHADOW_ABOVE = 0.85  # a judgement: the same layers show, dimmed, between the sides
MOVED_ABOVE = 0.05  # a judgement: a shift improves the fit by more, and a shadow moves nothing

UNDONE_ABOVE = 0.7  # of a step
RULE_FLAT_BELOW = 0.3  # of a typical column's contrast
BLACK_OR_WHITE_WITHIN = 0.04  # of the range of shades; a marker of such a shade is one column wide
UNLIKE_ABOVE = 2  # how many times more the two sides of a rule differ than columns so far apart do elsewhere


class Layout(NamedTuple):
    """What a picture's breaks mean, if several of its parts prove to show a retina."""

    parts: list[Box]  # that may each be a B-scan
    whole: Box  # where they lie, taken as one scan
    is_several: bool = False
    is_unclear: bool = False
    is_bridged: bool = False  # each break is a dark band that the layers clearly cross, so no proof is needed


def layout_of(picture: np.ndarray, scan: BScan) -> Layout:
    """Tell B-scans side by side from one that a shadow, a blink or a movement of the eye interrupts."""
    layered = _layered_pieces(picture, scan)
    widest = max((box.width for box in layered), default=0)
    parts = [box for box in layered if box.width > LEAST_WIDTH_SHARE * widest]
    if len(parts) < 2:
        panel = crop(picture, scan.box)
        return Layout([], scan.box, is_unclear=any(copies_in(panel)) or _has_faint_join(panel))

    whole = reduce(Box.joined, parts, scan.box)
    copies = copies_in(crop(picture, whole))
    has_room_for_two = retina_thickness(scan.image) * scan.box.width / whole.width < ROOM_FOR_TWO_BELOW
    is_several, is_unclear = copies.is_repeated, copies.is_mirrored or has_room_for_two
    is_bridged = True
    for first, second in pairwise(layered[layered.index(parts[0]) : layered.index(parts[-1]) + 1]):
        match = match_across(picture, first, second)
        is_even = _is_even(np.array([second.left - whole.left]), whole.width)[0]
        level, moved = LOOSE_FIT
        is_several |= match.is_divided or (match.level < level and match.moved < moved)
        is_several |= has_room_for_two and is_even  # a blink seldom falls just there, in so wide a scan
        is_unclear |= match.shaded < SHADOW_ABOVE or match.moved - match.level > MOVED_ABOVE
        is_bridged &= not match.is_touching and (match.level > CLEAR_FIT[0] or match.moved > CLEAR_FIT[1])
    return Layout(parts, whole, is_several, is_unclear, is_bridged and not is_several)


def _layered_pieces(picture: np.ndarray, scan: BScan) -> list[Box]:
    """Cut a picture at its breaks, and list from the left the pieces that show layers."""
    is_squeezed = retina_thickness(scan.image) < SQUEEZED_BELOW
    ends = [0, *_joins(crop(picture, scan.box), is_squeezed), scan.box.width]
    pieces = [
        scan.box._replace(left=scan.box.left + left, right=scan.box.left + right) for left, right in pairwise(ends)
    ]
    pieces += scan.other_panels
    if len(pieces) == 1:
        return []
    pieces = [box for box in pieces if box.height < TALLEST_PIECE * box.width]
    return sorted(box for box in pieces if Looks.of(crop(picture, box)).layering > STEEPLY_LAYERED)


def _is_even(columns: np.ndarray, width: int) -> np.ndarray:
    return abs(columns[:, None] / width - EVEN_JOINS).min(axis=1) < EVEN_WITHIN


def _joins(panel: np.ndarray, is_squeezed: bool) -> list[int]:
    """Find the columns at which another scan may begin."""
    height, width = panel.shape
    if width <= 8 * NEIGHBOURS:
        return []
    panel = panel[:: 1 + height // MOST_ROWS].astype(np.float32, copy=False)
    columns = np.arange(1, width)
    is_inner = (columns > width / 8) & (columns < width * 7 / 8)
    is_even = _is_even(columns, width)
    is_join = np.minimum(_breaks(panel), SHADOW_LEEWAY * _breaks(_unshaded(panel))) > np.where(
        is_even, EVEN_JOIN_ABOVE, UNEVEN_JOIN_ABOVE
    )
    is_join &= is_squeezed and _breaks_all_the_way(panel)
    for index in np.flatnonzero(is_join & is_inner).tolist():
        if _is_edge_of_line(panel, index):
            is_join[index] = _parts_unlike_sides(panel, index, index + 2)

    for left, right in _rules(panel):
        middle = (left + right) // 2 - 1
        is_join[max(0, left - NEIGHBOURS) : right + NEIGHBOURS] = False  # a marker's edges are sharp too
        if is_inner[middle]:
            is_gap = right - left > WIDEST_MARKER or (right - left > 1 and _is_black_or_white(panel, left, right))
            is_join[middle] = (is_gap and is_squeezed and is_even[middle]) or _parts_unlike_sides(panel, left, right)
    return columns[is_join & is_inner].tolist()


def _has_faint_join(panel: np.ndarray) -> bool:
    """Tell whether the speckle breaks in the very middle, as it does between two shrunk or cropped scans."""
    height, width = panel.shape
    reach = 2 * NEIGHBOURS
    if width <= 8 * NEIGHBOURS:
        return False
    top, bottom = (round(share * height) for share in CLEAR_OF_LEGENDS)
    middle = panel[top : bottom : 1 + height // MOST_ROWS, width // 2 - reach : width // 2 + reach].astype(np.float32)
    breaks = np.minimum(_breaks(middle), _breaks(_unshaded(middle)))
    near = range(reach - 1 - FAINT_JOIN_WITHIN, reach + FAINT_JOIN_WITHIN)
    return any(breaks[index] > FAINT_JOIN_ABOVE and not _is_edge_of_line(middle, index) for index in near)


def _unshaded(panel: np.ndarray) -> np.ndarray:
    """Even out the columns' gain, since a shadow's edge is sharp too."""
    return panel / (panel.mean(axis=0) + 1e-6)


def _breaks(panel: np.ndarray) -> np.ndarray:
    """Score each pair of neighbouring columns. Within one scan they share their speckle and their layers."""
    steps = abs(np.diff(panel, axis=1)).mean(axis=0)
    around = np.ones((1, 2 * NEIGHBOURS + 1), np.uint8)
    around[0, NEIGHBOURS - 1 : NEIGHBOURS + 2] = 0
    return steps / (cv2.dilate(steps[None], around)[0] + 1e-6)


def _breaks_all_the_way(panel: np.ndarray) -> np.ndarray:
    """Mark the pairs of columns that differ at every depth, which those beside a caliper or a legend do not."""
    is_broken = np.ones(panel.shape[1] - 1, bool)
    for band in np.array_split(panel, BANDS):
        steps = abs(np.diff(band, axis=1)).mean(axis=0)
        usual = cv2.blur(steps[None], (2 * NEIGHBOURS + 1, 1))[0]
        is_broken &= steps >= BAND_BREAK_ABOVE * usual
    return is_broken


def _is_edge_of_line(panel: np.ndarray, index: int) -> bool:
    """Tell whether the step after a column is undone by the next or the last, as at a drawn line."""
    before, step, after = np.diff(panel[:, index - 1 : index + 3], axis=1).T
    return bool(min(before @ step, after @ step) < -UNDONE_ABOVE * (step @ step))


def _rules(panel: np.ndarray) -> list[tuple[int, int]]:
    """Find the runs of columns that have one shade from top to bottom."""
    contrast = panel.std(axis=0)
    is_flat = contrast < RULE_FLAT_BELOW * np.median(contrast)
    ends = np.flatnonzero(np.diff(is_flat, prepend=False, append=False))
    return [(left, right) for left, right in ends.reshape(-1, 2).tolist()]


def _is_black_or_white(panel: np.ndarray, left: int, right: int) -> bool:
    shade = (np.median(panel[:, left:right]) - panel.min()) / np.ptp(panel)
    return bool(min(shade, 1 - shade) < BLACK_OR_WHITE_WITHIN)


def _parts_unlike_sides(panel: np.ndarray, left: int, right: int) -> bool:
    """Tell whether the layers fail to carry on across a rule."""
    smooth = cv2.blur(panel, (3, 5))
    before, after = left - BORDER - 1, right + BORDER
    if before < 0 or after >= panel.shape[1]:
        return False
    apart = after - before
    differences = abs(smooth[:, apart:] - smooth[:, :-apart]).mean(axis=0)
    return bool(differences[before] > UNLIKE_ABOVE * np.percentile(differences, 75))
