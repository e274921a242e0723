"""Which figures a scan of its kind would give but this one does not, and why."""

from collections.abc import Sequence
from dataclasses import replace

from edgewalk.flags import Flag
from edgewalk.lv.volumes import Figures, without

OF_A_SLICE = ("area_mm2",)
OF_A_VOLUME = ("volume_ml", "mass_g")
OF_A_CINE = ("ef_percent", "edv_ml", "esv_ml", "sv_ml", *OF_A_VOLUME)
NEED_A_CONTRACTION = ("ef_percent", "esv_ml", "sv_ml")
NO_SCALE_CODES = ("no_spacing", "impossible_spacing")


def withheld_figures(figures: Figures, flags: Sequence[Flag], phases: int, slices: int) -> dict[str, str]:
    """Give the cause for each figure that is withheld, by its key in `result.json`."""
    expected = OF_A_SLICE if slices == 1 else OF_A_VOLUME if phases == 1 else OF_A_CINE
    causes = {name: _cause(name, figures, flags) for name in expected if getattr(figures, name) is None}
    return {name: cause for name, cause in causes.items() if cause}


def _cause(name: str, figures: Figures, flags: Sequence[Flag]) -> str | None:
    with_it = replace(Figures(), **{name: 1})  # type: ignore[arg-type]
    for flag in flags:
        if getattr(without(with_it, {flag.withholds}), name) is None:
            return flag.message
    for flag in flags:
        if flag.code in NO_SCALE_CODES and name != "ef_percent":
            return flag.message
    if name in NEED_A_CONTRACTION and figures.relative_curve and figures.es_phase is not None:
        if figures.relative_curve[figures.es_phase]:
            return f"The cavity is larger in phase {figures.es_phase} (ES) than in phase {figures.ed_phase} (ED)."
        return f"No cavity is counted in phase {figures.es_phase}."
    return None
