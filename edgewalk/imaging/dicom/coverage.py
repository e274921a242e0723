"""How much of a heartbeat a slice's phases show.

The thresholds are judgements, with no measurement on record but the one given.
"""

import numpy as np

from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.dicom.timing import (
    CREDIBLE_BEAT_MS,
    END_DIASTOLE_UNTIL_MS,
    PERCENT_CLOCK,
    POSITION_CLOCKS,
    beat_length,
    rising_times,
    trigger_times,
)

PHILIPS_PHASE_COUNT = ("Philips Imaging DD 001", 0x2001, 0x17)

# As shares of the beat, from the R wave. Sunnybrook's readers put end-systole at 0.31-0.33 and end-diastole at 0.97.
CHOSEN_END_SYSTOLE = (0.24, 0.55)
END_DIASTOLE_WITHIN = 0.12
NEAR_END_SYSTOLE_WITHIN = 0.08
END_SYSTOLE_MS = 330  # in a beat of one second; like the QT interval, it goes with the root of the beat's length
# Where no phase is known to be absent, the stated heart rate may be stale, and prospective triggering omits the end.
LEAST_SHARE_OF_BEAT = 0.45
HOLE_FROM_INTERVALS = 1.5

# For headers that state no heart rate.
ASSUMED_BEAT_MS = 850
SHORTEST_RESTING_BEAT_MS = 600
# The least ms and phases of a child's whole beat. The start of an adult's is as short, but has fewer phases.
FAST_BEATS = ((300, 10), (CREDIBLE_BEAT_MS[0], 20))


def stated_phase_count(plane: Plane) -> int:
    """Give the number of phases that the scanner made of the slice, or 0 if it does not say."""
    philips = plane.frame.private(*PHILIPS_PHASE_COUNT)
    return int(plane.frame.number("CardiacNumberOfImages") or (philips if isinstance(philips, int) else 0))


def stated_beats_ms(plane: Plane) -> list[float]:
    """List the credible lengths that the header gives for the beat, the most trusted first."""
    rate = plane.frame.number("HeartRate")
    beats_ms = (
        plane.frame.number("NominalInterval"),
        plane.frame.number("RRIntervalTimeNominal", "CardiacSynchronizationSequence"),
        plane.frame.number("CardiacRRIntervalSpecified"),
        60_000 / rate if rate else None,
    )
    return [beat_ms for beat_ms in beats_ms if beat_ms and CREDIBLE_BEAT_MS[0] <= beat_ms <= CREDIBLE_BEAT_MS[1]]


def _stated_beat_ms(plane: Plane) -> float | None:
    return next(iter(stated_beats_ms(plane)), None)


def is_diastole_and_systole(phases: list[Plane]) -> bool:
    """Say whether a slice has just two phases, at the times of end-diastole and end-systole, as readers export them."""
    times = trigger_times(phases) if len(phases) == 2 else None
    if times is None:
        return False
    stated_ms = _stated_beat_ms(phases[0])
    beats_ms = [stated_ms] if stated_ms else [ASSUMED_BEAT_MS, max(times[1], SHORTEST_RESTING_BEAT_MS)]
    return any(_are_diastole_and_systole(times / beat_ms) for beat_ms in beats_ms)


def _are_diastole_and_systole(shares: np.ndarray) -> bool:
    has_systole = ((shares > CHOSEN_END_SYSTOLE[0]) & (shares < CHOSEN_END_SYSTOLE[1])).any()
    has_diastole = shares[0] < END_DIASTOLE_WITHIN or shares[1] > 1 - END_DIASTOLE_WITHIN
    return bool(has_systole and has_diastole)


def longest_unseen_share(phases: list[Plane], stated: int, like: list[Plane] | None = None) -> float:
    """Find the longest stretch without an image, as a share of the beat, where a slice's phases are not all there.

    `stated` is the number that the scanner made, or 0. What the header does not say is taken from the whole slice
    `like`, if one is given.
    """
    stated = stated or len(like or [])
    times = trigger_times(phases)
    if times is None:
        return _unseen_without_times(phases, stated)
    if times[0] > CREDIBLE_BEAT_MS[1]:  # they count from the start of the scan
        times = times - times[0]
    beat_ms = _stated_beat_ms(phases[0])
    if not beat_ms and like and (like_times := trigger_times(like)) is not None:
        beat_ms = beat_length(like_times)
    beat_ms = beat_ms or _likeliest_beat_ms(times, stated)
    if stated > len(phases) or not _shows_diastole_and_systole(times, beat_ms):
        return _longest_gap(times, beat_ms)
    return _longest_hole(times, beat_ms)


def _likeliest_beat_ms(times: np.ndarray, stated: int) -> float:
    """Estimate the length of a beat from its phases' times, and from how many the scanner made."""
    own_ms = beat_length(times)
    if stated > len(times):
        # The phases here may be each of the scanner's, or each second, or each third.
        strides = np.arange(1, min((stated - 1) // (len(times) - 1), CREDIBLE_BEAT_MS[1]) + 1)
        beats_ms = np.median(np.diff(times)) * stated / strides
        return max(float(beats_ms[abs(np.log(beats_ms / ASSUMED_BEAT_MS)).argmin()]), float(times[-1]))
    is_fast_beat = any(own_ms >= least_ms and len(times) >= fewest for least_ms, fewest in FAST_BEATS)
    return own_ms if is_fast_beat else max(own_ms, ASSUMED_BEAT_MS)


def _shows_diastole_and_systole(times: np.ndarray, beat_ms: float) -> bool:
    """Say whether the phases begin at end-diastole, have one near end-systole, and go on past it."""
    systole_ms = END_SYSTOLE_MS * np.sqrt(beat_ms / 1000)
    return bool(
        times[0] <= np.clip(END_DIASTOLE_WITHIN * beat_ms, *END_DIASTOLE_UNTIL_MS)
        and abs(times - systole_ms).min() <= NEAR_END_SYSTOLE_WITHIN * beat_ms
        and beat_length(times) >= max(LEAST_SHARE_OF_BEAT * beat_ms, systole_ms + NEAR_END_SYSTOLE_WITHIN * beat_ms)
    )


def _unseen_without_times(phases: list[Plane], stated: int) -> float:
    """Place the phases in the beat by their percentages of it, or else by their numbers."""
    percentages = rising_times(phases, (PERCENT_CLOCK,))
    if percentages is not None:
        beat_ms = _stated_beat_ms(phases[0]) or ASSUMED_BEAT_MS
        is_whole = stated <= len(phases) and _shows_diastole_and_systole(percentages * beat_ms / 100, beat_ms)
        return _longest_hole(percentages, 100) if is_whole else _longest_gap(percentages, 100)
    positions = rising_times(phases, POSITION_CLOCKS)
    if positions is not None:
        stated = stated or int(phases[0].frame.number("NumberOfTemporalPositions") or 0)
    if stated <= len(phases):
        return 0 if positions is None else _longest_hole(positions, np.ptp(positions) + np.diff(positions).min())
    if positions is None:
        positions = rising_times(phases, (lambda plane: plane.instance,))
    if positions is None or np.ptp(positions) >= stated:  # the numbers do not count phases, so assume the worst
        positions = np.arange(len(phases))
    return _longest_gap(positions, stated)


def _longest_gap(times: np.ndarray, beat: float) -> float:
    """Measure the longest step from a phase to the next, the first of the next beat included."""
    return float(np.diff(times, append=times[0] + beat).max() / beat)


def _longest_hole(times: np.ndarray, beat: float) -> float:
    """Measure the longest step between phases, if it is so much longer than others that some must be absent."""
    steps = np.diff(times)
    return float(steps.max() / beat) if steps.max() > HOLE_FROM_INTERVALS * steps.min() else 0
