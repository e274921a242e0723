"""When each image of a slice was taken: the order of its phases, and whether they are those of a cine.

The thresholds are judgements, with no measurement on record.
"""

from collections.abc import Callable

import numpy as np

from edgewalk.imaging.dicom.kinds import INVERSION_RECOVERY, MAPPING, PERFUSION, kind_by_name, kind_of_stills
from edgewalk.imaging.dicom.planes import Plane, split_where
from edgewalk.imaging.limits import MOST_IMAGES

# Times that start again mean a second heartbeat, not shuffled instance numbers, if each run is long enough for a cine
# and all runs start within a small share of the beat.
FEWEST_PHASES_IN_BEAT = 5
BEAT_STARTS_WITHIN = 0.1

CREDIBLE_BEAT_MS = (250, 2500)
CINE_INTERVAL_MS = (5, 300)  # below, the times are not milliseconds; above, there is an image a beat
VARYING_ECHO_MS = 1
END_DIASTOLE_UNTIL_MS = (60, 100)  # from the R wave until ejection, in a fast heart and in a slow one
# Timing outweighs a series' name from this many phases, if no step between them is this far from the usual one.
FEWEST_PHASES_OF_SURE_CINE = 8
EVEN_STEP_RATIO = 2.5

Clock = Callable[[Plane], float | None]


def _attribute(name: str, group: str = "") -> Clock:
    return lambda plane: plane.frame.number(name, group)


TRIGGER_CLOCKS = (
    _attribute("NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence"),
    _attribute("TriggerTime"),
)
PERCENT_CLOCK = _attribute("NominalPercentageOfCardiacPhase", "CardiacSynchronizationSequence")
POSITION_CLOCKS = (
    _attribute("TemporalPositionIndex", "FrameContentSequence"),
    _attribute("TemporalPositionIdentifier"),
)
# What may order a cine's phases, best first.
CLOCKS: tuple[Clock, ...] = (
    *TRIGGER_CLOCKS,
    PERCENT_CLOCK,
    *POSITION_CLOCKS,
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


def kind_of_slice(phases: list[Plane]) -> str | None:
    """Name what a slice's images are, where they are not a cine. Free text counts for less than a cine's timing."""
    named = None if _is_surely_cine(phases) else kind_by_name(phases[0].frame)
    return phases[0].kind or named or _kind_by_timing(phases)


def _is_surely_cine(phases: list[Plane]) -> bool:
    """Say whether many phases step evenly through one beat from its R wave, as no map or perfusion scan does."""
    times = trigger_times(phases)
    if times is None or len(times) < FEWEST_PHASES_OF_SURE_CINE or not is_one_beat(phases):
        return False
    steps = np.diff(times) / np.median(np.diff(times))
    is_even = max(steps.max(), 1 / steps.min()) < EVEN_STEP_RATIO
    return bool(is_even and times[0] <= END_DIASTOLE_UNTIL_MS[1] and beat_length(times) >= CREDIBLE_BEAT_MS[0])


def _kind_by_timing(phases: list[Plane]) -> str | None:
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


def rising_times(phases: list[Plane], clocks: tuple[Clock, ...]) -> np.ndarray | None:
    """Read the first of the clocks that varies, if it agrees with the order of the phases."""
    times = _times(phases, clocks)
    return None if times is None or np.diff(times).min() <= 0 else times


def trigger_times(phases: list[Plane]) -> np.ndarray | None:
    """Give each phase's ms since the R wave, if the headers tell them."""
    times = rising_times(phases, TRIGGER_CLOCKS)
    return None if times is None or np.median(np.diff(times)) < CINE_INTERVAL_MS[0] else times


def is_one_beat(phases: list[Plane]) -> bool:
    """Say whether a slice's trigger times step through a single heartbeat, at one contrast."""
    times = trigger_times(phases)
    return times is not None and np.ptp(times) < CREDIBLE_BEAT_MS[1] and _kind_by_timing(phases) is None


def beat_length(times: np.ndarray) -> float:
    """Give the time from the R wave to the end of the last phase."""
    return float(times[-1] + np.median(np.diff(times)))


def resample(phases: list[Plane], count: int) -> list[Plane]:
    """Give a slice `count` phases, by taking the nearest that it has to each point of its beat."""
    if len(phases) in (1, count):
        return phases * (count // len(phases))
    times = trigger_times(phases) if len(phases) > 2 else None
    if times is None:
        times = np.arange(len(phases), dtype=float)  # they tell no interval, so take the phases as evenly spaced
    times = times - times[0] % np.median(np.diff(times))  # GE times the middle of each phase, others its start
    wanted_times = np.arange(count) * beat_length(times) / count
    return [phases[abs(times - wanted).argmin()] for wanted in wanted_times]
