"""Mending contours that collapse or swell for a few phases, faster than a heart can move."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from edgewalk.flags import WORTH_A_LOOK, Flag, Reason
from edgewalk.imaging.contours import NO_CONTOUR, blend, nearer_resized, polygon_area
from edgewalk.lv.answer import CONTOUR_DECIMALS, SliceContours
from edgewalk.lv.cine import FEWEST_PHASES_THAT_RESEMBLE, SHORTEST_SPELL

Cavity = Literal["cavity", "right_ventricle"]

# Judgements. A fit heart fills at up to five times its volume a beat.
FASTEST_CHANGE_A_BEAT = 5.5  # in a slice's own largest areas
LEAST_ABRUPT_STEP = 0.3  # of that area, however close the phases are
SMALLEST_REFERENCE = 0.4  # of the widest slice's area; the apex may close between two phases
LONGEST_BLIP = 0.2  # of the beat
RING_BELOW = 0.45  # of the area that the slice had before and has after

MENDED = Reason(
    "mended_phases",
    WORTH_A_LOOK,
    "The cavity in slice {} changed faster than a heart can, in phase {}; the phases round it were followed.",
)


class Run(NamedTuple):
    """Phases that are entered by one abrupt step in a slice's area, and left by another the opposite way."""

    before: int
    phases: list[int]
    after: int


def abrupt_runs(areas: np.ndarray, widest: float) -> list[Run]:
    """Find the runs in one slice's area over the beat, the shortest first."""
    phase_count = len(areas)
    share = max(FASTEST_CHANGE_A_BEAT / phase_count, LEAST_ABRUPT_STEP)
    steps = np.roll(areas, -1) - areas  # from each phase to the next
    abrupt = np.flatnonzero(abs(steps) > share * max(areas.max(), SMALLEST_REFERENCE * widest)).tolist()
    # A collapse may take two steps. It then runs from the first of those down to the last of those up.
    goes_on = {
        phase for phase in abrupt if (later := (phase + 1) % phase_count) in abrupt and steps[phase] * steps[later] > 0
    }
    firsts = [phase for phase in abrupt if (phase - 1) % phase_count not in goes_on]
    lasts = [phase for phase in abrupt if phase not in goes_on]
    runs = []
    for entry, turn in zip(firsts, firsts[1:] + firsts[:1], strict=True):
        if steps[entry] * steps[turn] < 0:
            exit_ = min(lasts, key=lambda phase: (phase - turn) % phase_count)
            phases = (entry + 1 + np.arange((exit_ - entry) % phase_count)) % phase_count
            runs.append(Run(entry, phases.tolist(), (exit_ + 1) % phase_count))
    return sorted(runs, key=lambda run: len(run.phases))


def mend(
    contours: Sequence[SliceContours], phase_count: int, slice_count: int
) -> tuple[list[SliceContours], list[Flag]]:
    """Mend both ventricles of a cine, and flag what was changed in the left one."""
    if phase_count < FEWEST_PHASES_THAT_RESEMBLE:
        return list(contours), []
    by_slice = [[SliceContours.empty(phase, index) for phase in range(phase_count)] for index in range(slice_count)]
    for one in contours:
        by_slice[one.slice][one.phase] = one
    flags = []
    for index, phases in _mend_part(by_slice, "cavity").items():
        flag = MENDED.flag(index, ", ".join(map(str, phases)), slice=index)
        flags.append(replace(flag, phases=tuple(phases)))
    _mend_part(by_slice, "right_ventricle")
    mended = [one for phase in zip(*by_slice, strict=True) for one in phase]
    return [one for one in mended if len(one.cavity) or len(one.epicardium) or len(one.right_ventricle)], flags


def _mend_part(by_slice: list[list[SliceContours]], part: Cavity) -> dict[int, list[int]]:
    """Mend one ventricle in place. Returns the phases that were changed, by slice."""
    areas = np.array([[polygon_area(getattr(one, part)) for one in over_time] for over_time in by_slice])
    is_lost = areas.sum(axis=0) == 0  # such a phase is a failure, and is reported as one
    changed: dict[int, list[int]] = {}
    for index, over_time in enumerate(by_slice):
        for run in abrupt_runs(areas[index], areas.max()):
            involved = [run.before, *run.phases, run.after]
            if is_lost[involved].any() or not set(involved).isdisjoint(changed.get(index, ())):
                continue
            for phase, replacement in _replacements(over_time, areas, index, run, part).items():
                over_time[phase] = over_time[phase].model_copy(update=replacement | {"origin": "interpolated"})
                changed.setdefault(index, []).append(phase)
    return {index: sorted(phases) for index, phases in changed.items()}


def _replacements(
    over_time: Sequence[SliceContours], areas: np.ndarray, index: int, run: Run, part: Cavity
) -> dict[int, dict[str, object]]:
    """Give new contours for some of a run's phases. `areas` is (slice, phase)."""
    own = areas[index, run.phases]
    is_end = not (areas[:index, run.phases].any() and areas[index + 1 :, run.phases].any())
    around = areas[index, [run.before, run.after]].min()
    # The base moves through the slice at the end, which may rightly leave the ventricle for a spell, or enter it.
    spell = np.count_nonzero((own == 0) | (own > around)) if is_end else 0
    if len(run.phases) <= max(LONGEST_BLIP * len(over_time), 2) and spell < SHORTEST_SPELL:
        shares = np.arange(1, len(own) + 1) / (len(own) + 1)
        first, last = over_time[run.before], over_time[run.after]
        return {phase: _between(first, last, share, part) for phase, share in zip(run.phases, shares, strict=True)}
    # A small ring that stays where the base has left is no ventricle.
    if part == "cavity" and is_end and around > SMALLEST_REFERENCE * areas.max():
        rings = [phase for phase, area in zip(run.phases, own, strict=True) if 0 < area < RING_BELOW * around]
        return {phase: dict.fromkeys(("cavity", "epicardium", "walk"), NO_CONTOUR) for phase in rings}
    return {}


def _between(first: SliceContours, last: SliceContours, share: float, part: Cavity) -> dict[str, object]:
    if part == "right_ventricle":
        return {part: nearer_resized(first.right_ventricle, last.right_ventricle, share).round(CONTOUR_DECIMALS)}
    return {
        "cavity": blend(first.cavity, last.cavity, share).round(CONTOUR_DECIMALS),
        "epicardium": blend(first.epicardium, last.epicardium, share).round(CONTOUR_DECIMALS),
        "walk": NO_CONTOUR,
    }
