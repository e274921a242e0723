"""Where a reader's ejection fraction may lie, given what is uncertain in one study.

Each way of placing the base at ED and at ES gives an EF, and the outline adds a spread round each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, Flag, Reason
from edgewalk.results.stored import Stored

COVERAGE = 0.9
LARGE_ERROR = 5.0  # points of EF
LEAST_AGREEMENT = 0.75  # the chance of no large error, under which an EF is doubtful; set on validation patients
# A base slice is asked about when it is this likely to be wrong, and would move the EF by more than so many points.
LIKELY_ENOUGH = 0.1
WORTH_ASKING = LARGE_ERROR / 2
LEAST_SPREAD = 0.5  # points; the pixels alone allow no better
EFS = np.linspace(0, 100, 1001)

_normal_below = np.vectorize(NormalDist().cdf)  # importing SciPy's would add a fifth of a second to every command

WIDE_RANGE = Reason(
    "wide_range",
    DOUBTFUL,
    "A reader's ejection fraction may well be over 5 points from this: {:.0f} to {:.0f}%.",
)
UNSURE_BASE = Reason(
    "unsure_base",
    FOR_INFORMATION,
    "Slice {} may or may not be part of the ventricle at {}; {} it, the ejection fraction is {:.0f}%.",
)


class BaseSlice(Stored):
    """The last slice of a phase's cavity at the base, or the first beyond it."""

    phase: int
    slice: int
    chance: float  # that a reader counts it
    pixels: float  # of its cavity, if it is counted


class Leeway(Stored):
    """What a reader might draw otherwise."""

    base: list[BaseSlice]
    outline: list[float]  # by phase: the spread of the cavity's size, as a share of it


class Base(NamedTuple):
    """One way to place a phase's base."""

    chance: float
    sizes: np.ndarray  # of the cavity in each slice
    changed: int | None = None  # the slice that differs from the answer


class Reading(NamedTuple):
    """One way to place the base in both phases."""

    chance: float
    ef: float
    spread: float
    ed: Base
    es: Base


@dataclass(frozen=True)
class ReaderEF:
    """The distribution of a reader's EF. The first reading is the study's own."""

    readings: list[Reading]
    phases: tuple[int, int]  # ED and ES

    @property
    def own(self) -> float:
        return self.readings[0].ef

    def below(self, efs: np.ndarray) -> np.ndarray:
        """Give the chance that it is under each of these."""
        chances, centres, spreads = np.array([reading[:3] for reading in self.readings]).T
        return _normal_below((efs[:, None] - centres) / spreads) @ chances / chances.sum()

    def range(self) -> tuple[float, float]:
        """Give the shortest range that holds it with `COVERAGE`, and that holds the study's own EF."""
        below = np.r_[0, self.below(EFS)[1:-1], 1]  # what lies beyond 0 or 100 counts as there
        starts = np.flatnonzero((max(self.own, 0) >= EFS) & (below <= 1 - COVERAGE))
        ends = np.maximum(np.interp(below[starts] + COVERAGE, below, EFS), self.own)
        shortest = (ends - EFS[starts]).argmin()
        return round(float(EFS[starts[shortest]]), 2), round(float(ends[shortest]), 2)

    def chance_of_agreeing(self) -> float:
        """Give the chance that it is within `LARGE_ERROR` of the study's own."""
        under, over = self.below(self.own + np.array([-LARGE_ERROR, LARGE_ERROR]))
        return float(over - under)


def reader_ef(leeway: Leeway, pixels: np.ndarray, slabs: np.ndarray, settled: np.ndarray, ed: int, es: int) -> ReaderEF:
    """Weigh the readings of the cavity's `pixels` (phase, slice). The user has `settled` some, of the same shape."""
    readings = []
    ways = (_bases(leeway, phase, pixels[phase], slabs, settled[phase]) for phase in (ed, es))
    for at_ed, at_es in product(*ways):
        grows = (at_es.sizes > 0) & (at_ed.sizes == 0)  # the base only ever moves towards the apex in systole
        if any(index is not None and grows[index] for index in (at_ed.changed, at_es.changed)):
            continue
        left = at_es.sizes.sum() / at_ed.sizes.sum()
        spread = max(100 * left * np.hypot(leeway.outline[ed], leeway.outline[es]), LEAST_SPREAD)
        readings.append(Reading(at_ed.chance * at_es.chance, 100 * (1 - left), spread, at_ed, at_es))
    return ReaderEF(readings, (ed, es))


def _bases(leeway: Leeway, phase: int, pixels: np.ndarray, slabs: np.ndarray, settled: np.ndarray) -> Iterator[Base]:
    """Yield the base as it is, and moved by a slice. The chances are odds against the first."""
    yield Base(1, pixels * slabs)
    for one in leeway.base:
        if one.phase != phase or settled[one.slice]:
            continue
        is_in = pixels[one.slice] > 0
        beside = slice(max(one.slice - 1, 0), one.slice + 2)
        if np.count_nonzero(pixels[beside]) != 1 + is_in:  # the user has moved the base away from it
            continue
        moved = pixels.astype(float)
        moved[one.slice] = 0 if is_in else one.pixels
        odds = one.chance / (1 - one.chance)
        yield Base(1 / odds if is_in else odds, moved * slabs, one.slice)


def range_flags(reader: ReaderEF) -> list[Flag]:
    """Say why the EF may be off: each base slice that would change it much, and a range that is wide."""
    flags = []
    ed, es = reader.phases
    total = sum(reading.chance for reading in reader.readings)
    for reading in reader.readings:
        for name, phase, base, other in (("ED", ed, reading.ed, reading.es), ("ES", es, reading.es, reading.ed)):
            matters = reading.chance / total > LIKELY_ENOUGH and abs(reading.ef - reader.own) > WORTH_ASKING
            if matters and base.changed is not None and other.changed is None:
                way = "with" if base.sizes[base.changed] else "without"
                flag = UNSURE_BASE.flag(base.changed, name, way, reading.ef, slice=base.changed)
                flags.append(replace(flag, phases=(phase,)))
    if reader.chance_of_agreeing() < LEAST_AGREEMENT:
        flags.append(WIDE_RANGE.flag(*reader.range()))
    return flags
