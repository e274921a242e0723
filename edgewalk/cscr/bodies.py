"""Joining the fluid of neighbouring sections into bodies, and filling in what lies between the sections.

The square of an oval's width is a parabola across it. So it is that square which is interpolated, and which is
followed beyond the last section with fluid to find where the body ends. A dome's cross-section goes with the cube of
its width, and is treated likewise.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.cscr.outlines import overlap
from edgewalk.cscr.sections import TURN, Section, Stretch

STEPS = 16  # between two sections
AREA_POWER, VOLUME_POWER = 2, 2 / 3  # that make a parabola of an oval dome's width, and of its cross-section
BLIND_REACH = 0.75  # of the way to the next, dry section; a round end then holds half of the gap, as on average it does
WRAPPED = 2  # sections repeated at each end of a full turn, so that it closes smoothly

Crossing = dict[int, list[Stretch]]  # a body's fluid, by the index of the section


class Body(NamedTuple):
    """Fluid that hangs together. Its border runs along `high` and back along `low`."""

    area: float
    volume: float
    sections: int  # that cross it
    largest_share: float  # of its area that lies between two neighbouring sections
    places: np.ndarray
    low: np.ndarray | None  # None where it surrounds the centre
    high: np.ndarray
    touches_centre: bool


def bodies_of(sections: Sequence[Section], is_radial: bool) -> list[Body]:
    places = np.array([section.place for section in sections])
    # Nothing is known beyond a raster's outermost lines, so their gap is 0.
    gaps_after = np.diff(places, append=places[0] + TURN if is_radial else places[-1])
    bodies = []
    for crossing in _crossings(sections, is_radial):
        if is_radial and len(crossing) == len(sections):
            bodies.append(_round_the_centre(places, [crossing[index] for index in range(len(sections))]))
            continue
        first = next((index for index in crossing if (index - 1) % len(sections) not in crossing), 0)
        indices = np.arange(first, first + len(crossing))
        turns, indices = np.divmod(indices, len(sections))
        gaps = (gaps_after[first - 1], gaps_after[indices[-1]])
        bodies.append(_with_ends(places[indices] + turns * TURN, [crossing[at] for at in indices.tolist()], gaps))
    return bodies


def _crossings(sections: Sequence[Section], is_radial: bool) -> Iterator[Crossing]:
    """Group the stretches that lie side by side in neighbouring sections."""
    waiting = [list(section.stretches) for section in sections]
    for start in range(len(sections)):
        while waiting[start]:
            crossing: Crossing = {}
            found = [(start, waiting[start].pop())]
            for index, stretch in found:  # grows meanwhile
                crossing.setdefault(index, []).append(stretch)
                for beside in (index - 1, index + 1):
                    if is_radial or 0 <= beside < len(sections):
                        beside %= len(sections)
                        touching = [other for other in waiting[beside] if overlap(stretch[:2], other[:2])]
                        waiting[beside] = [other for other in waiting[beside] if other not in touching]
                        found += [(beside, other) for other in touching]
            yield crossing


def _totals(crossed: list[list[Stretch]]) -> np.ndarray:
    """Give a body's low and high ends, its area and its volume, each along its sections."""
    by_section = (np.array(stretches).T for stretches in crossed)
    return np.array([(low.min(), high.max(), area.sum(), volume.sum()) for low, high, area, volume in by_section]).T


def _round_the_centre(places: np.ndarray, crossed: list[list[Stretch]]) -> Body:
    turns, indices = np.divmod(np.arange(-WRAPPED, len(places) + WRAPPED + 1), len(places))
    knots = places[indices] + turns * TURN
    _, high, area, volume = _totals(crossed)[:, indices]

    def between(values: np.ndarray) -> np.ndarray:
        return _spline(knots, values)[WRAPPED:-WRAPPED].clip(0)

    fine = between(knots - knots[0]) + knots[0]
    areas, volumes = (np.trapezoid(between(values), fine) for values in (area, volume))
    share = areas.max() / areas.sum()
    return Body(areas.sum(), volumes.sum(), len(places), share, fine.ravel(), None, between(high).ravel(), True)


def _with_ends(places: np.ndarray, crossed: list[list[Stretch]], gaps: tuple[float, float]) -> Body:
    low, high, area, volume = _totals(crossed)
    before = _reach(places[0] - places, area, gaps[0])
    after = _reach(places[::-1] - places[-1], area[::-1], gaps[1])
    ends = (int(before > 0), int(after > 0))
    knots = np.concatenate([[places[0] - before] * ends[0], places, [places[-1] + after] * ends[1]])
    fine = _spline(knots, knots)

    def between(values: np.ndarray, power: float) -> np.ndarray:
        return _spline(knots, np.pad(values**power, ends)).clip(0) ** (1 / power)

    areas = np.trapezoid(between(area, AREA_POWER), fine)
    volumes = np.trapezoid(between(volume, VOLUME_POWER), fine)
    middles = np.pad((low + high) / 2, ends, mode="edge")
    if len(places) > 1:  # a slanting body goes on slanting
        middles[[0, -1]] += np.gradient((low + high) / 2, places)[[0, -1]] * (-before, after)
    middle = _spline(knots, middles).ravel()
    half = between(high - low, AREA_POWER).ravel() / 2
    share = areas.max() / areas.sum()
    return Body(
        areas.sum(), volumes.sum(), len(places), share, fine.ravel(), middle - half, middle + half, low.min() == 0
    )


def _reach(outwards: np.ndarray, areas: np.ndarray, gap: float) -> float:
    """Tell how far a body goes on beyond its last section. Both arrays start at that section, and go inwards."""
    if len(areas) < 3 or not gap:
        return gap * BLIND_REACH
    parabola = np.polyfit(outwards[:3] / gap, areas[:3] ** AREA_POWER, 2)
    shares = np.linspace(0, 1, 4 * STEPS + 1)[1:]
    beyond = shares[np.polyval(parabola, shares) <= 0]
    return gap * (beyond[0] if len(beyond) else BLIND_REACH)


def _spline(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate with cubics that follow a parabola exactly. Returns (gap between knots, step), with both ends.

    Importing SciPy's would double the time that `revise` takes.
    """
    slopes = np.gradient(values, knots, edge_order=2 if len(knots) > 2 else 1)
    gaps = np.diff(knots)
    t = np.linspace(0, 1, STEPS + 1)
    eased = t**2 * (3 - 2 * t)
    level = np.outer(values[:-1], 1 - eased) + np.outer(values[1:], eased)
    return level + np.outer(slopes[:-1] * gaps, t * (1 - t) ** 2) - np.outer(slopes[1:] * gaps, t**2 * (1 - t))
