"""Height, weight and heart rate from a DICOM stack's headers. The thresholds are judgements."""

from collections.abc import Sequence

import numpy as np

from edgewalk.imaging.dicom.coverage import stated_beats_ms, stated_phase_count
from edgewalk.imaging.dicom.frames import Frame
from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.dicom.timing import CREDIBLE_BEAT_MS, END_DIASTOLE_UNTIL_MS, trigger_times
from edgewalk.imaging.mri.body import Body, Quantity, Reading, stated

MS_PER_MINUTE = 60_000
SIZE_ATTRIBUTES: dict[Quantity, str] = {"height_cm": "PatientSize", "weight_kg": "PatientWeight"}
PHILIPS_GATING = ("Philips Imaging DD 001", 0x2001, 0x10)

FEWEST_TIMING_PHASES = 8
SAME_BEAT_WITHIN = 0.1  # as a share
LEAST_PROSPECTIVE_SHARE = 0.7  # of the beat, in the phases of a scan that stops to wait for the next R wave
NO_RATE = Reading(None, "header", "The heart rate in the header cannot be right, or disagrees with the cine's timing.")


def body_of(slices: Sequence[list[Plane]]) -> Body:
    """Take each as the median over the slices: the heart rate changes from one breath-hold to the next."""
    body: Body = {}
    for quantity, attribute in SIZE_ATTRIBUTES.items():
        numbers = (phases[0].frame.number(attribute) for phases in slices)
        if readings := [stated(quantity, number, "header") for number in numbers if number]:  # 0 is "not entered"
            body[quantity] = _median(readings)
    if rates := [rate for phases in slices if (rate := _heart_rate(phases))]:
        body["heart_rate_bpm"] = _median(rates)
    return body


def _median(readings: list[Reading]) -> Reading:
    known = sorted((one for one in readings if one.value), key=lambda one: one.value or 0)
    return known[len(known) // 2] if known else readings[0]


def _heart_rate(phases: list[Plane]) -> Reading | None:
    """Believe a stated beat only if the phases fit it: some scanners store a default, or what was typed beforehand."""
    frame = phases[0].frame
    beats_ms = stated_beats_ms(phases[0])
    span_ms = _span_ms(phases)
    if span_ms is None:
        if not beats_ms:
            return NO_RATE if frame.number("HeartRate") else None
        return _rate(beats_ms[0]) if max(beats_ms) <= (1 + SAME_BEAT_WITHIN) * min(beats_ms) else NO_RATE

    gating = _gating(frame)
    least_share = 1 - SAME_BEAT_WITHIN if "RETRO" in gating else 0 if "PROSP" in gating else LEAST_PROSPECTIVE_SHARE
    if fitting := [beat for beat in beats_ms if least_share <= span_ms / beat <= 1 + SAME_BEAT_WITHIN]:
        return _rate(min(fitting, key=lambda beat: abs(beat - span_ms)))
    if "PROSP" in gating:
        return NO_RATE if beats_ms else None
    return Reading(_rate(span_ms).value, "trigger times")


def _rate(beat_ms: float) -> Reading:
    return Reading(round(MS_PER_MINUTE / beat_ms, 1), "header")


def _span_ms(phases: list[Plane]) -> float | None:
    """Give the time that a slice's phases fill, if none of them is known to be absent."""
    times = trigger_times(phases) if len(phases) >= max(FEWEST_TIMING_PHASES, stated_phase_count(phases[0])) else None
    if times is None or times[0] > END_DIASTOLE_UNTIL_MS[1]:
        return None
    span_ms = float(np.ptp(times) * len(times) / (len(times) - 1))
    return span_ms if CREDIBLE_BEAT_MS[0] <= span_ms <= CREDIBLE_BEAT_MS[1] else None


def _gating(frame: Frame) -> str:
    """Give the words, if any, that say whether the cine is prospective or retrospective."""
    return f"{frame.texts('CardiacSynchronizationTechnique')} {frame.private(*PHILIPS_GATING)}".upper()
