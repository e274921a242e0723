"""From a mask to the figures of cardiac function."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM

MYOCARDIUM_G_PER_ML = 1.05


@dataclass
class Scale:
    """None where the size is not known."""

    pixel_mm: list[float] | None
    slab_mm: list[float] | None  # each slice's


@dataclass
class Choices:
    """What a user has decided in the program's place."""

    ed_phase: int | None = None
    es_phase: int | None = None
    left_out: list[int] = field(default_factory=list)


@dataclass(kw_only=True)
class Figures:
    """A figure is None where the scan cannot give it."""

    volume_ml: float | None = None  # of a single volume, or at end-diastole
    area_mm2: float | None = None  # of a single slice
    edv_ml: float | None = None
    esv_ml: float | None = None
    sv_ml: float | None = None
    ef_percent: float | None = None
    mass_g: float | None = None
    ed_phase: int | None = None
    es_phase: int | None = None
    volume_curve_ml: list[float] | None = None
    relative_curve: list[float] | None = None  # the cavity's size in each phase over its largest


def figures_of(mask: np.ndarray, scale: Scale, choices: Choices) -> Figures:
    """`mask` is (phase, slice, y, x)."""
    phases, slices = mask.shape[:2]
    _check_range("phase", [p for p in (choices.ed_phase, choices.es_phase) if p is not None], phases)
    _check_range("slice", choices.left_out, slices)
    slabs = np.array(scale.slab_mm or [1.0] * slices)
    slabs[choices.left_out] = 0
    cavity, wall = (np.count_nonzero(mask == label, axis=(2, 3)) @ slabs for label in (CAVITY, MYOCARDIUM))
    figures = Figures()
    if not cavity.any():
        return figures
    ed = int(cavity.argmax()) if choices.ed_phase is None else choices.ed_phase
    es = int(cavity.argmin()) if choices.es_phase is None else choices.es_phase
    if phases > 1:
        if cavity[es] >= cavity[ed] and (choices.ed_phase, choices.es_phase) != (None, None):
            raise InputError(f"the cavity is no smaller in phase {es} (ES) than in phase {ed} (ED)")
        figures.ed_phase, figures.es_phase, figures.relative_curve = ed, es, (cavity / cavity.max()).round(4).tolist()
        # A ratio needs no scale. A phase in which nothing was found is a failure, not an empty heart.
        figures.ef_percent = round(float(100 * (1 - cavity[es] / cavity[ed])), 2) if slices > 1 and cavity[es] else None
    if scale.pixel_mm and slices == 1:
        figures.area_mm2 = round(float(np.prod(scale.pixel_mm) * np.count_nonzero(mask[ed] == CAVITY)), 1)
    elif scale.pixel_mm and scale.slab_mm:
        ml = float(np.prod(scale.pixel_mm)) / 1000
        curve = (cavity * ml).round(3).tolist()
        figures.volume_ml, figures.mass_g = curve[ed], round(float(wall[ed]) * ml * MYOCARDIUM_G_PER_ML, 2) or None
        if phases > 1:
            figures.volume_curve_ml, figures.edv_ml = curve, curve[ed]
            figures.esv_ml, figures.sv_ml = (curve[es], round(curve[ed] - curve[es], 3)) if cavity[es] else (None, None)
    return figures


def _check_range(what: str, chosen: Sequence[int], count: int) -> None:
    if wrong := [index for index in chosen if not 0 <= index < count]:
        raise InputError(f"there is no {what} {wrong[0]}; they count from 0 to {count - 1}")
