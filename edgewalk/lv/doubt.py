"""What a traced ventricle says about its own reliability."""

from collections.abc import Sequence

import numpy as np

from edgewalk.imaging.contours import distance_to_contour, polygon_area
from edgewalk.lv.tracing import TracedSlice
from edgewalk.lv.volumes import Scale
from edgewalk.results.doubt import Flag, flag

Phase = Sequence[TracedSlice]
UNSURE_ABOVE = 0.105  # of `outline_uncertainty`; set on validation patients
NO_VENTRICLE_ABOVE = 0.45
MOST_ELONGATION = 1.6


def outline_uncertainty(phase: Phase) -> float:
    """The share of the cavity that the locator is unsure of, or that lies between its outline and the agent's."""
    doubt = sum(one.sighting.doubt for one in phase)
    for one in phase:
        if len(one.trace.cavity) and len(one.sighting.cavity):
            perimeter = np.linalg.norm(np.diff(one.trace.cavity, axis=0), axis=1).sum()
            doubt += distance_to_contour(one.trace.cavity[::4], one.sighting.cavity).mean() * perimeter
    return float(doubt / max(2 * sum(polygon_area(one.trace.cavity) for one in phase), 1e-6))


def refusal(fullest: Phase, frame: np.ndarray) -> Flag | None:
    """Why what was found in the fullest phase should not be measured at all. `frame` takes pixels to mm."""
    contours = sorted((one.trace.cavity @ frame.T for one in fullest if len(one.trace.cavity)), key=polygon_area)
    if (
        len(contours) < min(2, len(fullest))
        or polygon_area(contours[-1]) < 30
        or outline_uncertainty(fullest) > NO_VENTRICLE_ABOVE
    ):
        return flag("no_ventricle")
    sighted = [one.sighting.cavity @ frame.T for one in fullest if len(one.sighting.cavity)]
    axes = [np.linalg.eigvalsh(np.cov(contour.T)) for contour in sorted(sighted, key=polygon_area)[-3:]]
    return flag("not_short_axis") if min(np.sqrt(long / short) for short, long in axes) > MOST_ELONGATION else None


def tracing_flags(phases: Sequence[Phase], slice_numbers: Sequence[int]) -> tuple[float, list[Flag]]:
    """A starting confidence and flags, from the phases that the figures rest on."""
    worst = max(map(outline_uncertainty, phases))
    flags = [flag("unsure_outline")] * (worst > UNSURE_ABOVE)
    for phase in phases:
        areas = np.array([polygon_area(one.trace.cavity) for one in phase])
        inside = np.nonzero(areas)[0]
        for index, one in enumerate(phase):
            at_end = len(inside) > 1 and min(abs(index - inside[0]), abs(index - inside[-1])) <= 1
            nearest = areas[inside[abs(inside - index).argmin()]] if at_end else 0
            if nearest > 0.1 * areas.sum() and one.sighting.doubt > 0.16 * nearest:
                flags.append(flag("unsure_base", slice_numbers[index]))
            if len(one.trace.cavity) and not one.trace.closed:
                flags.append(flag("open_trace", slice_numbers[index]))
    return float(np.clip(1 - worst, 0, 1)), list(dict.fromkeys(flags))


def coverage_flags(areas: np.ndarray, scale: Scale) -> list[Flag]:
    """From the fullest phase's cavity pixels in each slice. A ventricle tapers to its apex, and is longer than wide."""
    ends, inside = areas[[0, -1]] / areas.max(), areas[areas > 0]
    apex = 0 if inside[: (len(inside) + 1) // 2].sum() < inside[len(inside) // 2 :].sum() else 1
    stubby = False
    if scale.pixel_mm and scale.slab_mm:
        width = 2 * np.sqrt(areas.max() * np.prod(scale.pixel_mm) / np.pi)
        stubby = np.array(scale.slab_mm)[areas > 0].sum() < 1.15 * width
    if ends[apex] > 0.6 or (stubby and ends.max() > 0.45):
        return [flag("not_covered")]
    return [flag("base_at_edge")] * bool(ends[1 - apex] > 0.6)


def figure_flags(curve: np.ndarray, volume_ml: float | None, ef_percent: float | None) -> list[Flag]:
    flags = []
    if volume_ml is not None and not (40 if len(curve) > 1 else 8) <= volume_ml <= 550:
        flags.append(flag("unusual_volume", round(volume_ml)))
    if ef_percent is not None and not 5 <= ef_percent <= 88:
        flags.append(flag("unusual_ef", round(ef_percent)))
    if 2 <= len(curve) < 12:
        flags.append(flag("few_phases", len(curve)))
    spikes = abs(curve - np.median([np.roll(curve, 1), curve, np.roll(curve, -1)], 0))
    if len(curve) >= 12 and spikes.max() > 0.08 * curve.max():
        flags.append(flag("curve_jump", int(spikes.argmax())))
    return flags
