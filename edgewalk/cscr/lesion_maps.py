"""From the dense ILM's maps to a finding: the widest lesion's tips, and every pocket's outline.

A threshold that cites no measurement is a judgement; its comment says what it separates.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.cscr.finding import Finding
from edgewalk.cscr.fluid_edges import outline_pockets
from edgewalk.cscr.pockets import OTHER_READINGS, USUAL, Run, extent_of, lesions_in
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.lesions import JOINED_WITHIN, LEFT, RIGHT
from edgewalk.networks.ilm import CELL

# Shares of the columns that show retina.
LEAST_RETINA = 0.3  # a picture with less is not taken for a B-scan
WHOLE_RETINA = 0.6
THINNEST_RETINA = 5  # cells; a thinner band on the retina map is noise
# Share of columns that cross two retinas. Single training and simulated scans reach 0.2, and stacked ones 0.5 or more.
STACKED_ABOVE = 0.35
SURE_ABOVE = 0.8  # the chance at which a cell is surely retina or a hole, and not just probably
LEAST_HOLE_CELLS = 8  # fewer are taken for noise

CERTAINTY_COLUMNS = 6  # a lesion is as certain as this many of its likeliest columns, so that its ends do not count

TIP_REACH = 14.0  # pixels that a tip typically lies from the end of its run of columns
LEAST_HEAT_AT_EDGE = 0.4  # a pocket that reaches the picture's edge with less heat near it runs off the picture
VOTING_REACH_X, VOTING_REACH_Y = 24, 12  # pixels from the hottest cell; heat beyond them is another candidate's
UNSURE_REACH = 100  # pixels from a lesion's end; unsure columns beyond it say nothing about that tip
COLD_TIP_SPREAD = 4  # pixels of spread for a tip with no heat at all


class Evidence(NamedTuple):
    """What the dense ILM says of one scan, cell by cell. All but the votes are chances."""

    lesion_by_view: np.ndarray  # (view, x): that the column crosses a pocket
    retina: np.ndarray  # (y, x)
    fluid: np.ndarray  # (y, x), in its finer cells
    heat: np.ndarray  # (side, y, x): nearness of a left or right tip
    votes: np.ndarray  # (side, xy, y, x): the way from the cell's centre to that tip, in pixels
    hole: np.ndarray  # (y, x)
    upside_down: np.ndarray  # (y, x)

    @property
    def looks_upside_down(self) -> bool:
        return bool((self.upside_down * self.retina).sum() > self.retina.sum() / 2)


def read_evidence(evidence: Evidence, zoom: np.ndarray, is_wary: bool = False) -> Finding:
    """Describe the fluid. `zoom` leads from the pixels that the maps cover to the prepared scan's.

    With `is_wary`, any unsure columns near a tip count against it, and not only those that would move it.
    """
    if (_count_retinas(evidence.retina) > 1).mean() > STACKED_ABOVE:
        return Finding(is_several_scans=True)
    retina_share = (evidence.retina > 0.5).any(axis=0).mean()
    if retina_share < LEAST_RETINA:
        return Finding(is_retina=False)
    if evidence.looks_upside_down:
        return Finding(is_upside_down=True, certainty=0.5)

    zoom_x, _ = zoom
    in_hole = _hole_columns(evidence.hole)
    by_view = evidence.lesion_by_view * _is_roofed(evidence.lesion_by_view.mean(axis=0), in_hole, zoom_x)
    chances = by_view.mean(axis=0)
    finding = Finding(is_partly_retina=bool(retina_share < WHOLE_RETINA), has_hole=bool(in_hole.any()))
    lesions = lesions_in(chances, zoom_x)
    if not lesions:
        # The nearer the likeliest columns came to making a pocket, the nearer this is to a coin's toss.
        finding.certainty = float(1 - _mean_of_highest(chances, USUAL.least_sure_columns) / 2)
        return finding

    widest, *others = lesions
    extent = extent_of(widest)
    finding.found = True
    finding.certainty = float(_mean_of_highest(chances[extent.columns], CERTAINTY_COLUMNS))
    finding.pockets = len(widest)
    finding.other_lesions = len(others)
    finding.outlines = outline_pockets(evidence.fluid, [pocket for lesion in lesions for pocket in lesion], zoom)
    finding.spread = _disagreement(by_view, extent, zoom_x)
    if is_wary:
        finding.spread = np.maximum(finding.spread, _unsure_width(chances, extent))
    for side, end in ((LEFT, extent.first), (RIGHT, extent.last)):
        tip, spread = _vote_for_tip(evidence, side, end)
        finding.tips[side] = rescale(tip, zoom)
        finding.spread[side] += spread
    return finding


def _hole_columns(hole: np.ndarray) -> np.ndarray:
    is_sure = hole > SURE_ABOVE
    return is_sure.any(axis=0) & (is_sure.sum() >= LEAST_HOLE_CELLS)


def _is_roofed(chances: np.ndarray, in_hole: np.ndarray, zoom_x: float) -> np.ndarray:
    """Mark the columns in which fluid counts: those apart from a hole, and from any lesion that reaches one."""
    if not in_hole.any():
        return np.ones(len(chances), bool)
    reach = round(JOINED_WITHIN / 2 / CELL / zoom_x)
    is_open = cv2.dilate(in_hole.astype(np.uint8)[None], np.ones((1, 2 * reach + 1)))[0] > 0
    for lesion in lesions_in(chances, zoom_x):
        columns = extent_of(lesion).columns
        is_open[columns] |= is_open[columns].any()
    return ~is_open


def _disagreement(by_view: np.ndarray, extent: Run, zoom_x: float) -> np.ndarray:
    """Measure how far each end of the widest lesion moves, in pixels, with one view alone or with another reading."""
    alternatives = [lesions_in(chances, zoom_x) for chances in by_view]
    alternatives += [lesions_in(by_view.mean(axis=0), zoom_x, reading) for reading in OTHER_READINGS]
    ends = [extent_of(lesions[0]) if lesions else extent[::-1] for lesions in alternatives]
    return abs(np.subtract(ends, extent)).mean(axis=0) * CELL


def _unsure_width(chances: np.ndarray, extent: Run) -> np.ndarray:
    """Add up the columns near each end of a lesion that are only perhaps fluid, in pixels."""
    is_near = abs(np.arange(len(chances)) - np.array(extent)[:, None]) * CELL < UNSURE_REACH
    return is_near @ np.minimum(chances, 1 - chances) * CELL


def _count_retinas(retina: np.ndarray) -> np.ndarray:
    """Count the separate bands of retina that each column crosses."""
    kernel = np.ones((THINNEST_RETINA, 1))
    bands = cv2.morphologyEx((retina > SURE_ABOVE).astype(np.uint8), cv2.MORPH_OPEN, kernel)
    bands = cv2.morphologyEx(bands, cv2.MORPH_CLOSE, kernel)
    return (np.diff(bands.astype(int), axis=0, prepend=0) > 0).sum(axis=0)


def _mean_of_highest(chances: np.ndarray, count: int) -> np.floating:
    return np.sort(chances)[-count:].mean()


def _cell_centres(cells: int) -> np.ndarray:
    return np.arange(cells) * CELL + (CELL - 1) / 2


def _vote_for_tip(evidence: Evidence, side: int, end: int) -> tuple[np.ndarray, float]:
    """Average the votes of the hot cells near a pocket's end column. Returns the tip and how far off it may be."""
    heat = evidence.heat[side]
    rows, columns = heat.shape
    x = _cell_centres(columns)
    y = _cell_centres(rows)
    from_end = x - x[end]

    heat_near_end = heat * np.exp(-0.5 * (from_end / TIP_REACH) ** 2)
    edge = 0 if side == LEFT else columns - 1
    if end == edge and heat_near_end.max() < LEAST_HEAT_AT_EDGE:
        return np.full(2, np.nan), 0

    hottest_row, hottest_column = np.unravel_index(cv2.blur(heat_near_end, (3, 3)).argmax(), heat.shape)
    rows_voting = abs(y - y[hottest_row]) <= VOTING_REACH_Y
    columns_voting = abs(x - x[hottest_column]) <= VOTING_REACH_X
    weights = heat_near_end**2 * rows_voting[:, None] * columns_voting + 1e-30  # never all zero
    voted_points = evidence.votes[side] + np.stack(np.meshgrid(x, y))
    tip = (voted_points * weights).sum((1, 2)) / weights.sum()
    coldness = 1 - float(heat[hottest_row, hottest_column])
    return tip, COLD_TIP_SPREAD * coldness
