"""From a mask to the figures of cardiac function."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, PROBABLY_WRONG, Flag, Reason, Withheld
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM

MYOCARDIUM_G_PER_ML = 1.05  # the density that cardiac MRI reports assume
MM3_PER_ML = 1000

# When the figures are implausible for an adult. Judgements, wide enough for diseased hearts.
SMALLEST_EDV_ML = 40
SMALLEST_VOLUME_ML = 8  # of a single phase, which may be end-systole
LARGEST_VOLUME_ML = 550
LOWEST_EF_PERCENT = 5
HIGHEST_EF_PERCENT = 88
WHOLE_BEAT_PHASES = 12  # fewer may miss end-diastole or end-systole, and are too far apart to show a jump
CURVE_JUMP_SHARE = 0.08  # of the largest volume
SHARPEST_TURN = 2.4  # in largest volumes a beat: how fast the curve may fall to a true ES, and rise from it again

# A phase is lost when it has a cavity in under this share of the slices that the best phase has one in.
LOST_BELOW = 0.35

LOST_PHASE = Reason(
    "lost_phase",
    PROBABLY_WRONG,
    "Little or none of the ventricle was found in phase {}, so there is no ejection fraction. "
    "Paint it in the mask, or name other phases with `edgewalk revise --ed N --es N`.",
    withholds="beat",
)
NOTHING_COUNTED = Reason(
    "nothing_counted", PROBABLY_WRONG, "Every slice with a cavity is left out, so there are no figures.", "volumes"
)
UNUSUAL_VOLUME = Reason("unusual_volume", PROBABLY_WRONG, "A volume of {} ml is implausible for an adult.")
UNUSUAL_EF = Reason("unusual_ef", PROBABLY_WRONG, "An ejection fraction of {}% is implausible.")
ES_LARGER = Reason(
    "es_larger",
    PROBABLY_WRONG,
    "The cavity is larger at ES than at ED, so there is no ejection fraction. "
    "If the two are swapped, revise with --ed {} --es {}.",
)
CURVE_JUMP = Reason("curve_jump", DOUBTFUL, "The volume curve jumps at phase {}.")
FEW_PHASES = Reason(
    "few_phases", FOR_INFORMATION, "With only {} phases, the true end-diastole and end-systole may not be among them."
)


@dataclass(frozen=True)
class Scale:
    """None where the size is not known. The field names are a stored format."""

    pixel_mm: list[float] | None
    slab_mm: list[float] | None  # each slice's

    def slabs(self, slice_count: int) -> np.ndarray:
        """Give each slice's weight in a volume: its slab in mm, or 1 where that is not known."""
        return np.array(self.slab_mm or [1.0] * slice_count)


@dataclass(kw_only=True)
class Figures:
    """A figure is None where the scan cannot give it. The field names are keys of `result.json`."""

    volume_ml: float | None = None  # of a single volume, or at end-diastole
    area_mm2: float | None = None  # of a single slice
    edv_ml: float | None = None
    esv_ml: float | None = None
    sv_ml: float | None = None
    ef_percent: float | None = None
    ef_low_percent: float | None = None  # with the next, a range meant to hold a reader's EF nine times in ten
    ef_high_percent: float | None = None
    mass_g: float | None = None
    ed_phase: int | None = None
    es_phase: int | None = None
    volume_curve_ml: list[float] | None = None
    relative_curve: list[float] | None = None  # the cavity's size in each phase over its largest
    # The right ventricle, in the left one's ED and ES phases.
    rv_volume_ml: float | None = None  # of a single volume, or at end-diastole
    rv_edv_ml: float | None = None
    rv_esv_ml: float | None = None
    rv_ef_percent: float | None = None
    rv_volume_curve_ml: list[float | None] | None = None  # None in a phase that lacks part of it


def pixels_by_slice(labels: np.ndarray, label: int) -> np.ndarray:
    """Count a label in each (phase, slice). Slice by slice is several times faster than along axes."""
    return np.array([[np.count_nonzero(image == label) for image in stack] for stack in labels])


def figures_of(
    labels: np.ndarray,
    scale: Scale,
    counted: np.ndarray,
    ed_phase: int | None = None,
    es_phase: int | None = None,
    passed_over: Collection[int] = (),
) -> Figures:
    """Measure labels (phase, slice, y, x) over the `counted` (phase, slice).

    ED and ES default to the extremes, among the phases that are not `passed_over`.
    """
    phases, slices = counted.shape
    slabs = counted * scale.slabs(slices)
    cavity_pixels = pixels_by_slice(labels, CAVITY)
    cavity = (cavity_pixels * slabs).sum(axis=1)
    figures = Figures()
    if not cavity.any():
        return figures
    candidates = np.setdiff1d(np.arange(phases), list(passed_over))
    ed = int(candidates[cavity[candidates].argmax()]) if ed_phase is None else ed_phase
    es = int(candidates[cavity[candidates].argmin()]) if es_phase is None else es_phase
    # A phase in which nothing was found is a failure, not an empty heart.
    has_beat = phases > 1 and slices > 1 and 0 < cavity[es] <= cavity[ed]
    if phases > 1:
        figures.ed_phase = ed
        figures.es_phase = es
        figures.relative_curve = (cavity / cavity.max()).round(4).tolist()
    if has_beat:  # a ratio needs no scale
        figures.ef_percent = round(float(100 * (1 - cavity[es] / cavity[ed])), 2)
    if not scale.pixel_mm:
        return figures

    pixel_mm2 = float(np.prod(scale.pixel_mm))
    if slices == 1:
        figures.area_mm2 = round(pixel_mm2 * int(cavity_pixels[ed, 0]), 1)
    elif scale.slab_mm:
        ml_per_unit = pixel_mm2 / MM3_PER_ML
        curve = (cavity * ml_per_unit).round(3).tolist()
        wall = float(np.count_nonzero(labels[ed] == MYOCARDIUM, axis=(1, 2)) @ slabs[ed])
        figures.volume_ml = curve[ed]
        figures.mass_g = round(wall * ml_per_unit * MYOCARDIUM_G_PER_ML, 2) or None
        if phases > 1:
            figures.volume_curve_ml = curve
            figures.edv_ml = curve[ed]
        if has_beat:
            figures.esv_ml = curve[es]
            figures.sv_ml = round(curve[ed] - curve[es], 3)
    return figures


def _jumps(curve: np.ndarray) -> np.ndarray:
    """Measure how far each phase lies outside its two neighbours, as a share of the largest volume."""
    if len(curve) < WHOLE_BEAT_PHASES:
        return np.zeros(len(curve))
    running_median = np.median([np.roll(curve, 1), curve, np.roll(curve, -1)], axis=0)
    return abs(curve - running_median) / curve.max()


def stray_phases(curve: np.ndarray) -> list[int]:
    """List the phases that jump too far from the volume curve to be taken for ED or ES."""
    is_stray = _jumps(curve) > max(CURVE_JUMP_SHARE, SHARPEST_TURN / len(curve))
    return [] if is_stray.all() else np.flatnonzero(is_stray).tolist()


def lost_phase_flags(labels: np.ndarray, figures: Figures) -> list[Flag]:
    """Withhold the figures that rest on a phase in which the ventricle was lost."""
    if figures.es_phase is None or labels.shape[1] == 1:
        return []
    cavity_slices = np.count_nonzero(pixels_by_slice(labels, CAVITY), axis=1)
    is_lost = cavity_slices < LOST_BELOW * cavity_slices.max()
    flag = LOST_PHASE.flag(", ".join(map(str, np.flatnonzero(is_lost))))
    if is_lost[figures.ed_phase]:  # the volume and the mass are this phase's
        return [replace(flag, withholds="volumes")]
    return [flag] if is_lost[figures.es_phase] else []


def without(figures: Figures, withheld: Collection[Withheld | None]) -> Figures:
    """Take out the figures that cannot be right."""
    if "beat" in withheld or "volumes" in withheld:
        figures = replace(figures, edv_ml=None, esv_ml=None, sv_ml=None, ef_percent=None)
        figures = replace(figures, ef_low_percent=None, ef_high_percent=None)
        figures = replace(figures, rv_edv_ml=None, rv_esv_ml=None, rv_ef_percent=None)
    if "volumes" in withheld:
        figures = replace(figures, volume_ml=None, mass_g=None, volume_curve_ml=None)
    if "volumes" in withheld or "rv_volumes" in withheld:
        figures = replace(figures, rv_volume_ml=None, rv_edv_ml=None, rv_volume_curve_ml=None)
    if "rv_volumes" in withheld or "rv_beat" in withheld:
        figures = replace(figures, rv_esv_ml=None, rv_ef_percent=None)
    if "rv_ef" in withheld:
        figures = replace(figures, rv_ef_percent=None)
    return figures


def jumps_at(curve: np.ndarray, phase: int) -> bool:
    return bool(curve.any() and _jumps(curve)[phase] > CURVE_JUMP_SHARE)


def figure_flags(figures: Figures, meant_to_jump: Collection[int] = ()) -> list[Flag]:
    """Flag implausible figures, and a volume curve that is too short or that jumps in other phases than those."""
    curve = np.array(figures.relative_curve or [1])
    flags = []
    smallest_ml = SMALLEST_EDV_ML if len(curve) > 1 else SMALLEST_VOLUME_ML
    if figures.volume_ml is not None and not smallest_ml <= figures.volume_ml <= LARGEST_VOLUME_ML:
        flags.append(UNUSUAL_VOLUME.flag(round(figures.volume_ml)))
    if figures.ef_percent is not None and not LOWEST_EF_PERCENT <= figures.ef_percent <= HIGHEST_EF_PERCENT:
        flags.append(UNUSUAL_EF.flag(round(figures.ef_percent)))
    if figures.es_phase is not None and curve[figures.es_phase] > curve[figures.ed_phase]:
        flags.append(ES_LARGER.flag(figures.es_phase, figures.ed_phase))
    jumps = _jumps(curve)
    jumps[np.isin(np.arange(len(curve)), list(meant_to_jump))] = 0
    if jumps.max() > CURVE_JUMP_SHARE:
        flags.append(CURVE_JUMP.flag(int(jumps.argmax())))
    if 1 < len(curve) < WHOLE_BEAT_PHASES:
        flags.append(FEW_PHASES.flag(len(curve)))
    return flags
