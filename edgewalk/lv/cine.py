"""Consistency over a heartbeat."""

from dataclasses import replace

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, polygon_area
from edgewalk.lv.locating import CoarseContours

FEWEST_PHASES = 8  # in fewer, neighbouring phases say little about each other
SHORTEST_SPELL = 3
SURELY_ABSENT, SURELY_PRESENT = 0.03, 0.9  # of the locator's `presence`


def steady(found: list[list[CoarseContours]]) -> list[list[CoarseContours]]:
    """Stop slices from flickering: each leaves the cavity at most once a beat, and not at end-diastole."""
    if len(found) < FEWEST_PHASES:
        return found
    diastole = int(np.argmax([sum(polygon_area(one.cavity) for one in phase) for phase in found]))
    by_slice = [_steady_slice(list(over_time), diastole) for over_time in zip(*found, strict=True)]
    return [list(phase) for phase in zip(*by_slice, strict=True)]


def one_spell(evidence: np.ndarray, anchor: int) -> np.ndarray:
    """The cyclic run of phases round `anchor` with the most evidence: none, all, or one not brief either way."""
    count = len(evidence)
    after_anchor = (np.arange(count) - anchor) % count
    lengths = range(SHORTEST_SPELL, count - SHORTEST_SPELL + 1)
    spells = [(after_anchor + lead) % count < length for length in lengths for lead in range(length)]
    options = np.array([np.zeros(count, bool), np.ones(count, bool), *spells])
    return options[(options @ evidence).argmax()]


def _steady_slice(over_time: list[CoarseContours], diastole: int) -> list[CoarseContours]:
    count, seen = len(over_time), [phase for phase, one in enumerate(over_time) if len(one.cavity)]
    if len(seen) in (0, count):
        return over_time
    presence = np.array([one.presence if len(one.cavity) else min(one.presence, 0.49) for one in over_time])
    spell = one_spell(presence - 0.5, diastole)
    if spell.any() and presence.min() > SURELY_ABSENT:  # hesitating is not leaving
        spell[:] = True
    sure = [phase for phase in seen if presence[phase] >= SURELY_PRESENT] or seen
    steadied = []
    for phase, (one, inside) in enumerate(zip(over_time, spell, strict=True)):
        if inside and phase not in sure:  # the nearest sure phase shows the agent where to look
            nearest = over_time[min(sure, key=lambda other: min((other - phase) % count, (phase - other) % count))]
            doubt = max(one.doubt, polygon_area(nearest.cavity) * (1 - presence[phase]) / 2)
            one = replace(one, cavity=nearest.cavity, outer=nearest.outer, doubt=doubt)
        elif not inside and len(one.cavity):
            one = replace(one, cavity=NO_CONTOUR, outer=NO_CONTOUR)
        steadied.append(one)
    return steadied
