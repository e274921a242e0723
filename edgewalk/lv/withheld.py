"""Which figures a scan of its kind would give but this one does not, and why."""

from collections.abc import Sequence

from edgewalk.flags import Flag
from edgewalk.lv.volumes import ES_LARGER, Figures, Scale, without

OF_A_SLICE = ("area_mm2",)
OF_A_VOLUME = ("volume_ml", "mass_g")
OF_A_CINE = ("ef_percent", "edv_ml", "esv_ml", "sv_ml", *OF_A_VOLUME)
RV_OF_A_VOLUME = ("rv_volume_ml",)
RV_OF_A_CINE = ("rv_ef_percent", "rv_edv_ml", "rv_esv_ml", *RV_OF_A_VOLUME)
NEED_A_CONTRACTION = ("ef_percent", "esv_ml", "sv_ml", "rv_ef_percent", "rv_esv_ml")
NEED_NO_SCALE = ("ef_percent", "rv_ef_percent")


def withheld_figures(
    figures: Figures, flags: Sequence[Flag], scale: Scale, phases: int, slices: int, has_right_ventricle: bool
) -> dict[str, str]:
    """Give the cause for each figure that is withheld, by its key in `result.json`."""
    expected: tuple[str, ...] = OF_A_SLICE if slices == 1 else OF_A_VOLUME if phases == 1 else OF_A_CINE
    if has_right_ventricle and slices > 1:
        expected += RV_OF_A_VOLUME if phases == 1 else RV_OF_A_CINE
    has_scale = bool(scale.pixel_mm and (slices == 1 or scale.slab_mm))
    causes = {name: _cause(name, figures, flags, has_scale) for name in expected if getattr(figures, name) is None}
    return {name: cause for name, cause in causes.items() if cause}


def _cause(name: str, figures: Figures, flags: Sequence[Flag], has_scale: bool) -> str | None:
    for flag in flags:
        if _withholds(flag, name):
            return flag.message
    if not has_scale and name not in NEED_NO_SCALE:
        about_spacing = (flag.message for flag in flags if flag.code.endswith("_spacing"))
        return next(about_spacing, "The voxel size is not known.")
    if name in NEED_A_CONTRACTION and figures.relative_curve:
        return f"No cavity is counted in phase {figures.es_phase}."
    return None


def _withholds(flag: Flag, name: str) -> bool:
    if flag.code == ES_LARGER.code:
        return name in NEED_A_CONTRACTION
    with_it = Figures()
    setattr(with_it, name, 1)
    return getattr(without(with_it, {flag.withholds}), name) is None
