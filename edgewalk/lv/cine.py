"""Keeping the locator's answers consistent over a heartbeat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, polygon_area
from edgewalk.lv.locating import EVEN_ODDS, CoarseContours

# These limits are judgements, with no recorded fit to data.
FEWEST_PHASES = 8  # in fewer, neighbouring phases say little about each other
SHORTEST_SPELL = 3  # phases; a briefer stay in the cavity, or out of it, is flicker
SURELY_ABSENT = 0.03  # a slice leaves the cavity only if its `presence` falls this low at some phase
SURELY_PRESENT = 0.9  # under this `presence`, a phase borrows the contours of a surer one

# A phase without a contour counts against the cavity, however high its `presence`.
MOST_PRESENCE_WITHOUT_CONTOUR = 0.49


def steady(by_phase: list[list[CoarseContours]]) -> list[list[CoarseContours]]:
    """Stop slices from flickering: each leaves the cavity at most once a beat, and not at end-diastole."""
    if len(by_phase) < FEWEST_PHASES:
        return by_phase
    cavity_sizes = [sum(polygon_area(coarse.cavity) for coarse in phase) for phase in by_phase]
    end_diastole = int(np.argmax(cavity_sizes))
    by_slice = [_steady_slice(over_time, end_diastole) for over_time in zip(*by_phase, strict=True)]
    return [list(phase) for phase in zip(*by_slice, strict=True)]


def one_spell(evidence: np.ndarray, anchor: int) -> np.ndarray:
    """Mark the cyclic run of phases round `anchor` with the most evidence: none, all, or one not brief either way."""
    phase_count = len(evidence)
    since_anchor = (np.arange(phase_count) - anchor) % phase_count
    never = np.zeros(phase_count, bool)
    always = np.ones(phase_count, bool)
    spells = [never, always]
    for length in range(SHORTEST_SPELL, phase_count - SHORTEST_SPELL + 1):
        for phases_before_anchor in range(length):
            since_start = (since_anchor + phases_before_anchor) % phase_count
            spells.append(since_start < length)
    total_evidence = np.array(spells) @ evidence
    return spells[total_evidence.argmax()]


def _steady_slice(over_time: Sequence[CoarseContours], end_diastole: int) -> Sequence[CoarseContours]:
    """Give one slice contours throughout its spell in the cavity, and no cavity outside that spell."""
    phase_count = len(over_time)
    outlined_phases = [phase for phase, coarse in enumerate(over_time) if len(coarse.cavity)]
    if len(outlined_phases) in (0, phase_count):
        return over_time

    presence = np.array([_presence(coarse) for coarse in over_time])
    in_cavity = one_spell(presence - EVEN_ODDS, end_diastole)
    if in_cavity.any() and presence.min() > SURELY_ABSENT:  # hesitating is not leaving
        in_cavity[:] = True
    sure_phases = [phase for phase in outlined_phases if presence[phase] >= SURELY_PRESENT]
    if not sure_phases:
        sure_phases = outlined_phases

    steadied = []
    for phase, coarse in enumerate(over_time):
        if in_cavity[phase] and phase not in sure_phases:
            # The nearest sure phase shows the agent where to look.
            lender = over_time[_nearest_phase(phase, sure_phases, phase_count)]
            borrowed_doubt = polygon_area(lender.cavity) * (1 - presence[phase]) / 2
            coarse = replace(coarse, cavity=lender.cavity, outer=lender.outer, doubt=max(coarse.doubt, borrowed_doubt))
        elif not in_cavity[phase] and len(coarse.cavity):
            coarse = replace(coarse, cavity=NO_CONTOUR, outer=NO_CONTOUR)
        steadied.append(coarse)
    return steadied


def _presence(coarse: CoarseContours) -> float:
    if len(coarse.cavity):
        return coarse.presence
    return min(coarse.presence, MOST_PRESENCE_WITHOUT_CONTOUR)


def _nearest_phase(phase: int, candidates: Sequence[int], phase_count: int) -> int:
    """Find the candidate that is nearest in time, where the last phase is followed by the first."""

    def phases_apart(other: int) -> int:
        return min((other - phase) % phase_count, (phase - other) % phase_count)

    return min(candidates, key=phases_apart)
