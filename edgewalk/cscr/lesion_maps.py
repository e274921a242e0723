"""From the dense ILM's maps to pockets, and to the widest one's tips and height.

A threshold that cites no measurement is a judgement; its comment says what it separates.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.cscr.finding import LEFT, RIGHT, Finding, no_points
from edgewalk.imaging.contours import rescale
from edgewalk.networks.ilm import CELL

LEAST_RETINA = 0.6  # share of columns; a picture with retina in fewer is not taken for a B-scan
THINNEST_RETINA = 5  # cells; a thinner band on the retina map is noise
# Share of columns that cross two retinas. Single training and simulated scans reach 0.2, and stacked ones 0.5 or more.
STACKED_ABOVE = 0.35

SHORT_GAP = 3  # cells; a run of lesion columns carries on across it
SURE_ABOVE = 0.8  # the chance at which a column is surely lesion, and not just probably
LEAST_SURE_COLUMNS = 4  # a run with fewer is taken for noise
# Between simulated pockets the chance of lesion falls under 0.03; where a roof touches the floor it stays over 0.1.
REATTACHED_BELOW = 0.05
CERTAINTY_COLUMNS = 6  # a lesion is as certain as this many of its likeliest columns, so that its ends do not count

TIP_REACH = 14.0  # pixels that a tip typically lies from the end of its run of columns
LEAST_HEAT_AT_EDGE = 0.4  # a pocket that reaches the picture's edge with less heat near it runs off the picture
VOTING_REACH_X, VOTING_REACH_Y = 24, 12  # pixels from the hottest cell; heat beyond them is another candidate's
UNSURE_REACH = 100  # pixels from a pocket's end; unsure columns beyond it say nothing about that tip
COLD_TIP_SPREAD = 4  # pixels of spread for a tip with no heat at all, which is the most that passes without doubt

FLUID_ABOVE = 0.2  # low, so that a pocket's faint parts stay one body with the rest


class Evidence(NamedTuple):
    """What the dense ILM says of one scan, cell by cell. All but the votes are chances."""

    lesion: np.ndarray  # (x,): that the column crosses a pocket
    retina: np.ndarray  # (y, x)
    fluid: np.ndarray  # (y, x)
    heat: np.ndarray  # (side, y, x): nearness of a left or right tip
    votes: np.ndarray  # (side, xy, y, x): the way from the cell's centre to that tip, in pixels


class Run(NamedTuple):
    """Neighbouring columns of cells, with both ends included."""

    first: int
    last: int

    @property
    def columns(self) -> slice:
        return slice(self.first, self.last + 1)


Pocket = list[Run]  # from left to right; between two runs the roof touches the floor


def read_evidence(evidence: Evidence, zoom: np.ndarray) -> Finding:
    """Describe the widest pocket. `zoom` leads from the pixels that the maps cover to the prepared scan's."""
    if (_count_retinas(evidence.retina) > 1).mean() > STACKED_ABOVE:
        return Finding(is_several_scans=True)
    has_retina = (evidence.retina > 0.5).any(axis=0)
    if has_retina.mean() < LEAST_RETINA:
        return Finding(is_retina=False)
    pockets = pockets_of(evidence.lesion)
    if not pockets:
        # The nearer the likeliest columns came to making a pocket, the nearer this is to a coin's toss.
        near_miss = _mean_of_highest(evidence.lesion, LEAST_SURE_COLUMNS)
        return Finding(certainty=float(1 - near_miss / 2))

    widest, *others = pockets
    extent = _extent(widest)
    finding = Finding(
        found=True,
        certainty=float(_mean_of_highest(evidence.lesion[extent.columns], CERTAINTY_COLUMNS)),
        other_pockets=len(others),
        joined=len(widest) > 1,
        height_line=rescale(_height_line(evidence.fluid, extent), zoom * CELL),
    )
    for side, end in ((LEFT, extent.first), (RIGHT, extent.last)):
        tip, spread = _vote_for_tip(evidence, side, end)
        finding.tips[side] = rescale(tip, zoom)
        finding.spread[side] = spread
    return finding


def _count_retinas(retina: np.ndarray) -> np.ndarray:
    """Count the separate bands of retina that each column crosses."""
    kernel = np.ones((THINNEST_RETINA, 1))
    bands = cv2.morphologyEx((retina > SURE_ABOVE).astype(np.uint8), cv2.MORPH_OPEN, kernel)
    bands = cv2.morphologyEx(bands, cv2.MORPH_CLOSE, kernel)
    return (np.diff(bands.astype(int), axis=0, prepend=0) > 0).sum(axis=0)


def pockets_of(lesion: np.ndarray) -> list[Pocket]:
    """Group the columns into pockets by their chance of lesion, the widest pocket first."""
    pockets: list[Pocket] = []
    for run in _sure_runs(lesion):
        if pockets and not _is_reattached(lesion, _extent(pockets[-1]), run):
            pockets[-1].append(run)
        else:
            pockets.append([run])
    return sorted(pockets, key=_width, reverse=True)


def _sure_runs(lesion: np.ndarray) -> list[Run]:
    likely = np.flatnonzero(lesion > 0.5)
    gaps = np.diff(likely) - 1
    runs = []
    for columns in np.split(likely, np.flatnonzero(gaps > SHORT_GAP) + 1):
        if (lesion[columns] > SURE_ABOVE).sum() >= LEAST_SURE_COLUMNS:
            runs.append(Run(first=int(columns[0]), last=int(columns[-1])))
    return runs


def _is_reattached(lesion: np.ndarray, left: Run, right: Run) -> bool:
    """Tell whether the retina is surely attached somewhere between two runs."""
    return lesion[left.last : right.first].min() < REATTACHED_BELOW


def _extent(pocket: Pocket) -> Run:
    return Run(pocket[0].first, pocket[-1].last)


def _width(pocket: Pocket) -> int:
    first, last = _extent(pocket)
    return last - first + 1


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

    # Columns that are only perhaps lesion are how far the true end may be, so they add up to a spread.
    unsureness = np.minimum(evidence.lesion, 1 - evidence.lesion)
    spread = float((unsureness * (abs(from_end) < UNSURE_REACH)).sum() * CELL)

    heat_near_end = heat * np.exp(-0.5 * (from_end / TIP_REACH) ** 2)
    edge = 0 if side == LEFT else columns - 1
    if end == edge and heat_near_end.max() < LEAST_HEAT_AT_EDGE:
        return np.full(2, np.nan), spread

    hottest_row, hottest_column = np.unravel_index(cv2.blur(heat_near_end, (3, 3)).argmax(), heat.shape)
    rows_voting = abs(y - y[hottest_row]) <= VOTING_REACH_Y
    columns_voting = abs(x - x[hottest_column]) <= VOTING_REACH_X
    weights = heat_near_end**2 * rows_voting[:, None] * columns_voting + 1e-30  # never all zero
    voted_points = evidence.votes[side] + np.stack(np.meshgrid(x, y))
    tip = (voted_points * weights).sum((1, 2)) / weights.sum()
    coldness = 1 - float(heat[hottest_row, hottest_column])
    return tip, spread + COLD_TIP_SPREAD * coldness


def _height_line(fluid: np.ndarray, extent: Run) -> np.ndarray:
    """Find the roof and the floor where a pocket is deepest, in cells."""
    fluid = fluid[:, extent.columns]
    body = _largest_body(fluid > FLUID_ABOVE)  # not the cysts above it
    if body is None:
        return no_points()
    fluid = fluid * cv2.dilate(body, None)  # with its rim of cells that are only partly fluid
    depths = fluid.sum(0)
    deepest = int(cv2.blur(depths[None], (3, 1)).argmax())
    profile = fluid[:, deepest]
    depth = profile.sum()
    middle = profile @ np.arange(len(profile)) / depth
    x = extent.first + deepest
    return np.array([[x, middle - depth / 2], [x, middle + depth / 2]])


def _largest_body(mask: np.ndarray) -> np.ndarray | None:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]  # label 0 is the background
    if not len(areas):
        return None
    return (labels == 1 + areas.argmax()).astype(np.uint8)
