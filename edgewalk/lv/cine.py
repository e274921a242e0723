"""Keeping the locator's answers consistent over a heartbeat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, polygon_area
from edgewalk.lv.locating import EVEN_ODDS, CoarseContours

# These limits are judgements, with no recorded fit to data.
FEWEST_PHASES_THAT_RESEMBLE = 8  # in fewer, neighbouring phases say little about each other
SHORTEST_SPELL = 3  # phases; a briefer stay in the cavity, or out of it, is flicker
SURELY_ABSENT = 0.03  # a slice leaves the cavity only if its `presence` falls this low
FEWEST_ABSENT_PHASES = 2  # and in so many phases, so that no one phase decides
SURELY_PRESENT = 0.9  # under this `presence`, a phase borrows the contours of a surer one

# A phase without a contour counts against the cavity, however high its `presence`.
MOST_PRESENCE_WITHOUT_CONTOUR = 0.49


def steady(by_phase: list[list[CoarseContours]]) -> list[list[CoarseContours]]:
    """Stop slices from flickering: each leaves the cavity at most once a beat, and not at end-diastole."""
    cavity_sizes = [sum(polygon_area(coarse.cavity) for coarse in phase) for phase in by_phase]
    end_diastole = int(np.argmax(cavity_sizes))
    steady_slice = _steady_slice if len(by_phase) >= FEWEST_PHASES_THAT_RESEMBLE else _nested_slice
    by_slice = [steady_slice(over_time, end_diastole) for over_time in zip(*by_phase, strict=True)]
    return [list(phase) for phase in zip(*by_slice, strict=True)]


def one_spell(evidence: np.ndarray, anchor: int) -> np.ndarray:
    """Mark the cyclic run of phases round `anchor` with the most evidence: none, all, or one not brief either way."""
    phase_count = len(evidence)
    from_anchor = np.roll(evidence, -anchor)
    ahead = from_anchor.cumsum()  # of the anchor and that many phases after it
    behind = np.append(0, from_anchor[:0:-1].cumsum())  # of that many phases before it
    # For each limit on the phases after the anchor, the best number of them that makes a spell long enough by itself.
    best_after = np.arange(phase_count)
    for after in range(SHORTEST_SPELL, phase_count):
        if ahead[after] <= ahead[best_after[after - 1]]:
            best_after[after] = best_after[after - 1]

    longest = phase_count - SHORTEST_SPELL
    spells = [(0.0, 0, 0), (ahead[-1], 0, phase_count)]  # evidence, phases before the anchor, and length
    for before in range(longest):
        for after in (*range(SHORTEST_SPELL - 1), int(best_after[longest - 1 - before])):
            length = before + 1 + after
            if SHORTEST_SPELL <= length <= longest:
                spells.append((behind[before] + ahead[after], before, length))
    _, before, length = max(spells, key=lambda spell: spell[0])
    return (np.arange(phase_count) - anchor + before) % phase_count < length


def _steady_slice(over_time: Sequence[CoarseContours], end_diastole: int) -> Sequence[CoarseContours]:
    """Give one slice contours throughout its spell in the cavity, and no cavity outside that spell."""
    is_outlined = np.array([len(coarse.cavity) > 0 for coarse in over_time])
    if is_outlined.all() or not is_outlined.any():
        return over_time

    presence = np.array([_presence(coarse) for coarse in over_time])
    in_cavity = one_spell(presence - EVEN_ODDS, end_diastole)
    if in_cavity.any() and np.count_nonzero(presence <= SURELY_ABSENT) < FEWEST_ABSENT_PHASES:  # it only hesitates
        in_cavity[:] = True
    is_sure = presence >= SURELY_PRESENT
    if not is_sure.any():
        is_sure = is_outlined
    lenders, _ = nearest_phases(is_sure)

    steadied = []
    for phase, coarse in enumerate(over_time):
        if in_cavity[phase] and not is_sure[phase]:
            # The nearest sure phase shows the agent where to look.
            lender = over_time[lenders[phase]]
            borrowed_doubt = polygon_area(lender.cavity) * (1 - presence[phase]) / 2
            coarse = replace(coarse, cavity=lender.cavity, outer=lender.outer, doubt=max(coarse.doubt, borrowed_doubt))
        elif not in_cavity[phase] and len(coarse.cavity):
            coarse = replace(coarse, cavity=NO_CONTOUR, outer=NO_CONTOUR)
        steadied.append(coarse)
    return steadied


def _nested_slice(over_time: Sequence[CoarseContours], end_diastole: int) -> Sequence[CoarseContours]:
    """Of a few phases, give a slice that has no cavity at end-diastole one there too, or none in any."""
    presence = np.array([_presence(coarse) for coarse in over_time])
    surest = over_time[int(presence.argmax())]
    if len(over_time[end_diastole].cavity) or not len(surest.cavity):
        return over_time
    if presence[end_diastole] + presence.max() < 2 * EVEN_ODDS:
        return [replace(one, cavity=NO_CONTOUR, outer=NO_CONTOUR) if len(one.cavity) else one for one in over_time]
    nested = list(over_time)
    nested[end_diastole] = replace(nested[end_diastole], cavity=surest.cavity, outer=surest.outer)
    return nested


def _presence(coarse: CoarseContours) -> float:
    if len(coarse.cavity):
        return coarse.presence
    return min(coarse.presence, MOST_PRESENCE_WITHOUT_CONTOUR)


def nearest_phases(is_candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each phase's nearest candidate and how far off it is, where the last phase is followed by the first."""
    phase_count = len(is_candidate)
    phases = np.arange(phase_count)
    candidates = np.flatnonzero(is_candidate)
    following = np.searchsorted(candidates, phases)
    either_side = np.sort(candidates.take([following - 1, following], mode="wrap"), axis=0)
    apart = np.minimum((either_side - phases) % phase_count, (phases - either_side) % phase_count)
    nearer = apart.argmin(axis=0)
    return either_side[nearer, phases], apart[nearer, phases]
