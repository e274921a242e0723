"""What a traced ventricle says about its own reliability.

"Set on validation patients" means on the results of `edgewalk evaluate --degraded` (docs/results.md, "Doubt").
A "judgement" has no recorded fit to data.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from edgewalk.flags import DOUBTFUL, NOT_MEASURED, PROBABLY_WRONG, WORTH_A_LOOK, Flag, Reason
from edgewalk.imaging.contours import distance_to_contour, polygon_area
from edgewalk.lv.answer import SliceContours
from edgewalk.lv.cine import FEWEST_PHASES_THAT_RESEMBLE
from edgewalk.lv.locating import nearest_cavity_area
from edgewalk.lv.tracing import TracedSlice
from edgewalk.lv.volumes import Scale

Phase = Sequence[TracedSlice]

# When nothing is measured. Judgements, which separate a ventricle from what the networks find in other images.
NO_VENTRICLE_ABOVE = 0.45  # of `outline_uncertainty`
FEWEST_CAVITY_SLICES = 2
SMALLEST_CAVITY_MM2 = 30  # in its widest slice
NO_BEATING_VENTRICLE_ABOVE = 0.35  # its median over a cine; single slices of two real ones reach 0.14

# When the outline is unsure.
UNSURE_ABOVE = 0.105  # of `outline_uncertainty`; set on validation patients
WEIGHTY_SLICE_SHARE = 0.1  # of the cavity; the 10% that the `unsure_base` message quotes
GAP_POINT_STRIDE = 4  # the gap between two outlines is measured at every fourth point, for speed; a judgement
UNSURE_SLICE_SHARE = 0.16  # the locator's doubt as a share of an end slice's area; a judgement

# When the stack stops short. The shares are of the widest slice's area. Set on validation patients.
TAPERED_BELOW = 0.6  # an outermost slice with a larger share cuts through the ventricle
STUBBY_TAPERED_BELOW = 0.45  # the same for a stubby cavity, which is suspect already
STUBBY_BELOW = 1.15  # the cavity's length over its width
# Most of ACDC's stacks start at the base, rightly. There the cavity has begun to narrow, or is long enough already.
NARROWED_BELOW = 0.95
SHORT_BELOW = 1.25

LONGEST_CAVITY_MM = 150  # training and validation labels reach 110 in ACDC, and a nominal 130 in M&Ms

NO_VENTRICLE = Reason("no_ventricle", NOT_MEASURED, "No left ventricle was found. Is this a short-axis cardiac MRI?")
NOT_SHORT_AXIS = Reason(
    "not_short_axis",
    NOT_MEASURED,
    "This looks like a long-axis view, so nothing is measured. Give the short-axis stack.",
)
UNSURE_OUTLINE = Reason(
    "unsure_outline", DOUBTFUL, "The outline is unsure: the two networks that look for it disagree, or hesitate."
)
UNSURE_BASE = Reason(
    "unsure_base", DOUBTFUL, "Slice {} may or may not be part of the ventricle, and it changes the volume by over 10%."
)
OPEN_TRACE = Reason("open_trace", PROBABLY_WRONG, "The agent did not return to its first point in slice {}.")
BASE_AT_EDGE = Reason(
    "base_at_edge",
    WORTH_A_LOOK,
    "The ventricle is short, and at its widest in the outermost slice; if it goes on beyond it, volumes are too low.",
)
NOT_COVERED = Reason(
    "not_covered",
    PROBABLY_WRONG,
    "The stack does not seem to cover the whole ventricle, so volumes are probably too low.",
)
TOO_LONG = Reason(
    "too_long",
    PROBABLY_WRONG,
    "The ventricle would be {:.0f} mm long, which no heart is, so volumes are probably too high. Check for repeated "
    "slices, or give the distance between slices with --spacing X,Y,Z.",
)


def outline_uncertainty(phase: Phase) -> float:
    """Estimate the share of the cavity that the locator is unsure of, or that it and the agent disagree on."""
    cavity_area = sum(polygon_area(traced.trace.cavity) for traced in phase)
    return float(sum(map(doubted_area, phase)) / max(2 * cavity_area, 1e-6))


def doubted_area(traced: TracedSlice) -> float:
    if len(traced.trace.cavity) and len(traced.coarse.cavity):
        return traced.coarse.doubt + _area_between(traced.trace.cavity, traced.coarse.cavity)
    return traced.coarse.doubt


def _area_between(contour: np.ndarray, other: np.ndarray) -> float:
    """Approximate the band between two contours by its mean width times its length."""
    mean_gap = distance_to_contour(contour[::GAP_POINT_STRIDE], other).mean()
    length = np.linalg.norm(np.diff(contour, axis=0), axis=1).sum()
    return mean_gap * length


def is_guess(phase: Phase) -> bool:
    """Tell whether the outlines are as unsure as those that the networks draw where there is no ventricle."""
    return outline_uncertainty(phase) > NO_VENTRICLE_ABOVE


def is_ventricle(fullest: Phase, frame: np.ndarray) -> bool:
    """Tell whether what was found in the fullest phase is worth measuring. `frame` takes pixels to mm."""
    areas_mm2 = [polygon_area(traced.trace.cavity @ frame.T) for traced in fullest if len(traced.trace.cavity)]
    return (
        len(areas_mm2) >= min(FEWEST_CAVITY_SLICES, len(fullest))
        and max(areas_mm2) >= SMALLEST_CAVITY_MM2
        and not is_guess(fullest)
    )


def is_fleeting(phases: Sequence[Phase]) -> bool:
    """Tell whether a cine's outlines are mostly near to guesses, so that one phase passes only by chance."""
    outlined = [phase for phase in phases if any(len(traced.trace.cavity) for traced in phase)]
    if len(outlined) < FEWEST_PHASES_THAT_RESEMBLE:
        return False
    return bool(np.median([outline_uncertainty(phase) for phase in outlined]) > NO_BEATING_VENTRICLE_ABOVE)


def tracing_flags(
    phases: Mapping[int, Phase], slice_numbers: Sequence[int], has_range: bool
) -> tuple[float, list[Flag]]:
    """Give a starting confidence and flags, from the phases that the figures rest on, by their numbers.

    Where the EF has a range, the doubt about the base and the outline follows from that.
    """
    uncertainty = max(outline_uncertainty(phase) for phase in phases.values())
    phases_by_flag = defaultdict(list)
    for phase_number, phase in phases.items():
        areas = np.array([polygon_area(traced.trace.cavity) for traced in phase])
        for index, (number, traced) in enumerate(zip(slice_numbers, phase, strict=True)):
            if not has_range and _is_unsure_end(areas, index, traced.coarse.doubt):
                phases_by_flag[UNSURE_BASE.flag(number, slice=number)].append(phase_number)
            if len(traced.trace.cavity) and not traced.trace.closed:
                phases_by_flag[OPEN_TRACE.flag(number, slice=number)].append(phase_number)
    flags = [UNSURE_OUTLINE.flag()] if uncertainty > UNSURE_ABOVE and not has_range else []
    flags += [replace(flag, phases=tuple(numbers)) for flag, numbers in phases_by_flag.items()]
    return float(np.clip(1 - uncertainty, 0, 1)), flags


def _is_unsure_end(areas: np.ndarray, index: int, doubt: float) -> bool:
    """Tell whether a slice at or beside an end of the cavity is both in doubt and large enough to matter."""
    cavity_slices = np.flatnonzero(areas)
    if len(cavity_slices) < 2:
        return False
    slices_from_end = min(abs(index - cavity_slices[0]), abs(index - cavity_slices[-1]))
    if slices_from_end > 1:
        return False
    area = nearest_cavity_area(areas, index)
    return area > WEIGHTY_SLICE_SHARE * areas.sum() and doubt > UNSURE_SLICE_SHARE * area


def coverage_flags(areas: np.ndarray, scale: Scale, apex_first: bool) -> list[Flag]:
    """Flag a stack that stops short or is impossibly long, given the fullest phase's cavity pixels in each slice.

    A whole ventricle tapers to its apex, and is longer than it is wide.
    """
    length_mm = _length_mm(areas, scale)
    if length_mm > LONGEST_CAVITY_MM:
        return [TOO_LONG.flag(length_mm)]
    base_first = areas[::-1] if apex_first else areas
    base_share = base_first[0] / areas.max()
    apex_share = base_first[-1] / areas.max()
    if apex_share > TAPERED_BELOW:
        return [NOT_COVERED.flag()]
    slenderness = _length_over_width(areas, scale)
    if slenderness < STUBBY_BELOW and max(base_share, apex_share) > STUBBY_TAPERED_BELOW:
        return [NOT_COVERED.flag()]
    if slenderness < SHORT_BELOW and base_share > NARROWED_BELOW:
        return [BASE_AT_EDGE.flag()]
    return []


def starts_at_apex(contours: Iterable[SliceContours]) -> bool:
    """Tell whether the ventricle's first half is the smaller one, by each slice's widest outer contour.

    The cavity alone misleads in thick-walled hearts, above all in systole.
    """
    widest: dict[int, float] = defaultdict(float)
    for one in contours:
        if len(one.cavity):
            widest[one.slice] = max(widest[one.slice], polygon_area(one.epicardium), polygon_area(one.cavity))
    areas = [widest[index] for index in sorted(widest)]
    half = len(areas) // 2
    return sum(areas[:half]) < sum(areas[len(areas) - half :])


def _length_over_width(areas: np.ndarray, scale: Scale) -> float:
    if not scale.pixel_mm or not scale.slab_mm:
        return np.inf
    widest_mm2 = areas.max() * np.prod(scale.pixel_mm)
    width_mm = 2 * np.sqrt(widest_mm2 / np.pi)
    return _length_mm(areas, scale) / width_mm


def _length_mm(areas: np.ndarray, scale: Scale) -> float:
    """Measure the cavity across the slices. It is 0 where their distance is unknown."""
    return float(np.array(scale.slab_mm)[areas > 0].sum()) if scale.slab_mm else 0
