"""When each image of a slice was taken: the order of its phases, and how much of a heartbeat they show.

The thresholds are judgements, with no measurement on record.
"""

from collections.abc import Callable

import numpy as np

from edgewalk.imaging.dicom.kinds import INVERSION_RECOVERY, MAPPING, PERFUSION, kind_of_stills
from edgewalk.imaging.dicom.planes import Plane, split_where
from edgewalk.imaging.limits import MOST_IMAGES

# Times that start again mean a second heartbeat, not shuffled instance numbers, if each run is long enough for a cine
# and all runs start within a small share of the beat.
FEWEST_PHASES_IN_BEAT = 5
BEAT_STARTS_WITHIN = 0.1

CREDIBLE_BEAT_MS = (250, 2500)
CINE_INTERVAL_MS = (5, 300)  # below, the times are not milliseconds; above, there is an image a beat
VARYING_ECHO_MS = 1
PHILIPS_PHASE_COUNT = ("Philips Imaging DD 001", 0x2001, 0x17)

# As shares of the beat, from the R wave. Sunnybrook's readers put end-systole at 0.31-0.33 and end-diastole at 0.97.
END_SYSTOLE_WITHIN = (0.24, 0.55)
END_DIASTOLE_WITHIN = 0.12
ASSUMED_BEAT_MS = 850  # only for telling whether two phases are those two
# Where no phase is known to be absent, the stated heart rate may be stale, and prospective triggering omits the end.
LEAST_SHARE_OF_STATED_BEAT = 0.45
LATEST_START = 0.2

Clock = Callable[[Plane], float | None]


def _attribute(name: str, group: str = "") -> Clock:
    return lambda plane: plane.frame.number(name, group)


TRIGGER_CLOCKS = (
    _attribute("NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence"),
    _attribute("TriggerTime"),
)
# What may order a cine's phases, best first.
CLOCKS: tuple[Clock, ...] = (
    *TRIGGER_CLOCKS,
    _attribute("NominalPercentageOfCardiacPhase", "CardiacSynchronizationSequence"),
    _attribute("TemporalPositionIndex", "FrameContentSequence"),
    _attribute("TemporalPositionIdentifier"),
    lambda plane: plane.instance + (plane.frame.index or 0) / MOST_IMAGES,
    _attribute("AcquisitionTime"),
    _attribute("AcquisitionNumber"),
)


def _times(planes: list[Plane], clocks: tuple[Clock, ...]) -> np.ndarray | None:
    """Read the first clock that all the planes have and that varies among them."""
    for clock in clocks:
        times = [clock(plane) for plane in planes]
        distinct = len(set(times))
        # A few values over many images count breath-holds or dynamics, not phases.
        is_coarse = distinct < FEWEST_PHASES_IN_BEAT and len(planes) >= FEWEST_PHASES_IN_BEAT * distinct
        if None not in times and distinct > 1 and not is_coarse:
            return np.array(times)
    return None


def is_ordered(phases: list[Plane]) -> bool:
    """Say whether anything in the headers tells the order of a slice's phases."""
    return len(phases) == 1 or _times(phases, CLOCKS) is not None


def heartbeats(planes: list[Plane]) -> list[list[Plane]]:
    """Sort one place's planes, given in instance order, into one beat, or several where the slice was taken again."""
    times = _times(planes, CLOCKS)
    if times is None:
        return [planes]

    rising_runs = split_where(np.arange(len(times)), np.diff(times) <= 0)
    if len(rising_runs) > 1 and min(map(len, rising_runs[:-1])) >= FEWEST_PHASES_IN_BEAT:  # the last may be broken off
        start_times = [times[run[0]] for run in rising_runs]
        is_one_phase_again = len(rising_runs[-1]) == 1
        if np.ptp(start_times) < BEAT_STARTS_WITHIN * np.ptp(times) and not is_one_phase_again:
            return [[planes[index] for index in run] for run in rising_runs]

    latest_at = dict(zip(times.tolist(), planes, strict=True))
    return [[latest_at[time] for time in sorted(latest_at)]]


def kind_by_timing(phases: list[Plane]) -> str | None:
    """Name what a slice's images are, where they are not the phases of one beat."""
    if len(phases) == 1:
        return kind_of_stills(phases[0].frame)
    ends = [phases[0], phases[1], phases[-1]]
    if _spread(ends, "InversionTime") or _spread(ends, "InversionTimes", "MRModifierSequence"):
        return INVERSION_RECOVERY
    triggers = _times(phases, TRIGGER_CLOCKS)
    if triggers is None:
        echo_spread = _spread(phases, "EchoTime") or _spread(phases, "EffectiveEchoTime", "MREchoSequence")
        return MAPPING if echo_spread > VARYING_ECHO_MS else None
    is_image_a_beat = np.median(np.diff(triggers)) > CINE_INTERVAL_MS[1] and np.ptp(triggers) > CREDIBLE_BEAT_MS[1]
    return PERFUSION if is_image_a_beat else None


def _spread(planes: list[Plane], name: str, group: str = "") -> float:
    return float(np.ptp([plane.frame.number(name, group) or 0 for plane in planes]))


def trigger_times(phases: list[Plane]) -> np.ndarray | None:
    """Give each phase's ms since the R wave, if the headers tell them."""
    times = _times(phases, TRIGGER_CLOCKS)
    if times is None or np.diff(times).min() <= 0 or np.median(np.diff(times)) < CINE_INTERVAL_MS[0]:
        return None
    return times


def is_one_beat(phases: list[Plane]) -> bool:
    """Say whether a slice's trigger times step through a single heartbeat, at one contrast."""
    times = trigger_times(phases)
    return times is not None and np.ptp(times) < CREDIBLE_BEAT_MS[1] and kind_by_timing(phases) is None


def stated_phase_count(plane: Plane) -> int:
    """Give the number of phases that the scanner made of the slice, or 0 if it does not say."""
    philips = plane.frame.private(*PHILIPS_PHASE_COUNT)
    return int(plane.frame.number("CardiacNumberOfImages") or (philips if isinstance(philips, int) else 0))


def _stated_beat_ms(plane: Plane) -> float | None:
    rate = plane.frame.number("HeartRate")
    for beat_ms in (
        plane.frame.number("NominalInterval"),
        plane.frame.number("RRIntervalTimeNominal", "CardiacSynchronizationSequence"),
        plane.frame.number("CardiacRRIntervalSpecified"),
        60_000 / rate if rate else None,
    ):
        if beat_ms and CREDIBLE_BEAT_MS[0] <= beat_ms <= CREDIBLE_BEAT_MS[1]:
            return beat_ms
    return None


def is_diastole_and_systole(phases: list[Plane]) -> bool:
    """Say whether a slice has just two phases, at the times of end-diastole and end-systole, as readers export them."""
    times = trigger_times(phases) if len(phases) == 2 else None
    if times is None:
        return False
    shares = times / (_stated_beat_ms(phases[0]) or ASSUMED_BEAT_MS)
    has_systole = ((shares > END_SYSTOLE_WITHIN[0]) & (shares < END_SYSTOLE_WITHIN[1])).any()
    has_diastole = shares[0] < END_DIASTOLE_WITHIN or shares[1] > 1 - END_DIASTOLE_WITHIN
    return bool(has_systole and has_diastole)


def longest_unseen_share(phases: list[Plane], like: list[Plane] | None = None) -> float:
    """Find the longest stretch without an image, as a share of the beat, where a slice's phases are not all there.

    What its own header does not say is taken from the whole slice `like`, if one is given.
    """
    stated = stated_phase_count(phases[0]) or len(like or [])
    beat_ms = _stated_beat_ms(phases[0])
    if not beat_ms and like and (like_times := trigger_times(like)) is not None:
        beat_ms = _beat_length(like_times)
    times = trigger_times(phases)
    lacks_phases = stated > len(phases)
    if times is None or not beat_ms:
        return (stated - len(phases) + 1) / stated if lacks_phases else 0
    gaps = np.diff(times, append=times[0] + beat_ms) / beat_ms
    interval = np.median(gaps[:-1])
    is_cut_short = np.ptp(times) / beat_ms + interval < LEAST_SHARE_OF_STATED_BEAT
    starts_late = times[0] / beat_ms - interval > LATEST_START
    return float(gaps.max()) if lacks_phases or is_cut_short or starts_late else 0


def _beat_length(times: np.ndarray) -> float:
    return float(times[-1] + np.median(np.diff(times)))


def resample(phases: list[Plane], count: int) -> list[Plane]:
    """Give a slice `count` phases, by taking the nearest that it has to each point of its beat."""
    if len(phases) in (1, count):
        return phases * (count // len(phases))
    times = trigger_times(phases) if len(phases) > 2 else None
    if times is None:
        times = np.arange(len(phases), dtype=float)  # they tell no interval, so take the phases as evenly spaced
    times = times - times[0] % np.median(np.diff(times))  # GE times the middle of each phase, others its start
    wanted_times = np.arange(count) * _beat_length(times) / count
    return [phases[abs(times - wanted).argmin()] for wanted in wanted_times]
