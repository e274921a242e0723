"""The right ventricle's figures, taken in the left one's ED and ES phases.

Every slice counts, since leaving one out is about the left ventricle's base. A fault here withholds the right
ventricle's figures and leaves the confidence, which is the left one's, as it is.
"""

from dataclasses import replace

import numpy as np

from edgewalk.flags import FOR_INFORMATION, Flag, Reason
from edgewalk.imaging.mri.stacks import CAVITY, RIGHT_VENTRICLE
from edgewalk.lv.volumes import HIGHEST_EF_PERCENT, LOST_BELOW, MM3_PER_ML, Figures, Scale, pixels_by_slice, without

# In the labels of ACDC's and M&Ms' training and validation patients, the right ventricle holds 0.31 to 3.6 times what
# the left one does at ED, and skips no slice. Its EF is 2 to 79%, but for one of -3%. A ratio suits children too.
SIZE_IN_LEFT_VENTRICLES = (0.15, 7)
LOWEST_EF_PERCENT = 1

PAINT_IT = "Paint it in the mask, as label 3."
LOST = Reason("rv_lost", FOR_INFORMATION, f"Little or none of the right ventricle is in phase {{}}. {PAINT_IT}")
GAP = Reason("rv_gap", FOR_INFORMATION, f"The right ventricle is missing from slice {{}} in phase {{}}. {PAINT_IT}")
UNUSUAL_SIZE = Reason(
    "rv_unusual_size",
    FOR_INFORMATION,
    "A right ventricle of {:.2g} times the left one's size is implausible. Check label 3 in the mask.",
    withholds="rv_volumes",
)
ES_LARGER = Reason(
    "rv_es_larger",
    FOR_INFORMATION,
    "The right ventricle is larger at ES than at ED, so it has no ejection fraction. Check label 3 in the mask.",
    withholds="rv_beat",
)
UNUSUAL_EF = Reason(
    "rv_unusual_ef",
    FOR_INFORMATION,
    "A right ventricular ejection fraction of {}% is implausible. Check label 3 in the mask.",
    withholds="rv_ef",
)


def with_right_ventricle(figures: Figures, labels: np.ndarray, scale: Scale) -> tuple[Figures, list[Flag]]:
    """Add to the left ventricle's figures those of the right one in labels (phase, slice, y, x), with any flag."""
    phases, slices = labels.shape[:2]
    ed = 0 if phases == 1 else figures.ed_phase
    left_pixels = pixels_by_slice(labels, CAVITY)
    if slices == 1 or ed is None or not left_pixels[ed].any():
        return figures, []
    es = None if figures.ef_percent is None else figures.es_phase
    pixels = pixels_by_slice(labels, RIGHT_VENTRICLE)
    slabs = scale.slabs(slices)
    sizes = pixels @ slabs
    faults = _faults(pixels > 0, left_pixels > 0)

    if es is not None and sizes[ed]:  # a ratio needs no scale
        figures = replace(figures, rv_ef_percent=round(float(100 * (1 - sizes[es] / sizes[ed])), 2))
    if scale.pixel_mm and scale.slab_mm:
        volumes = (sizes * np.prod(scale.pixel_mm) / MM3_PER_ML).round(3).tolist()
        figures = replace(figures, rv_volume_ml=volumes[ed], rv_esv_ml=None if es is None else volumes[es])
        if phases > 1:
            curve = [None if fault else volume for volume, fault in zip(volumes, faults, strict=True)]
            figures = replace(figures, rv_edv_ml=volumes[ed], rv_volume_curve_ml=curve)

    flags = _flags(
        at_ed=faults[ed],
        at_es=None if es is None else faults[es],
        size=float(sizes[ed] / (left_pixels[ed] @ slabs)),
        ef_percent=figures.rv_ef_percent,
    )
    return without(figures, {flag.withholds for flag in flags}), flags


def _faults(has_right: np.ndarray, has_left: np.ndarray) -> list[Flag | None]:
    """Say for each phase why it has no whole right ventricle, from the (phase, slice) that hold each ventricle."""
    most_slices = has_right.sum(axis=1).max()
    is_never_found = most_slices < LOST_BELOW * has_left.sum(axis=1).max()
    faults: list[Flag | None] = []
    for phase, in_slices in enumerate(has_right):
        found = np.flatnonzero(in_slices)
        if is_never_found or len(found) < LOST_BELOW * most_slices:
            faults.append(LOST.flag(phase))
        elif skipped := [str(index) for index in range(found[0], found[-1]) if not in_slices[index]]:
            faults.append(GAP.flag(", ".join(skipped), phase))
        else:
            faults.append(None)
    return faults


def _flags(at_ed: Flag | None, at_es: Flag | None, size: float, ef_percent: float | None) -> list[Flag]:
    """Give the one cause that withholds most. `size` is the right ventricle's at ED over the left one's."""
    if at_ed:
        return [replace(at_ed, withholds="rv_volumes")]
    if not SIZE_IN_LEFT_VENTRICLES[0] <= size <= SIZE_IN_LEFT_VENTRICLES[1]:
        return [UNUSUAL_SIZE.flag(size)]
    if at_es:
        return [replace(at_es, withholds="rv_beat")]
    if ef_percent is None or LOWEST_EF_PERCENT <= ef_percent <= HIGHEST_EF_PERCENT:
        return []
    return [ES_LARGER.flag() if ef_percent < 0 else UNUSUAL_EF.flag(round(ef_percent))]
