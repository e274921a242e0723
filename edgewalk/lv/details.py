"""A study's volumes by slice and its wall's segments. They are worked out only when they are asked for."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewalk.imaging.mri.scan import patient_directions
from edgewalk.imaging.mri.stacks import CAVITY, RIGHT_VENTRICLE
from edgewalk.lv.body import BSA_FORMULA, BodyFigures
from edgewalk.lv.volumes import MM3_PER_ML
from edgewalk.lv.wall_segments import Wall, measure_wall

if TYPE_CHECKING:
    from edgewalk.lv.result import Study

NO_VENTRICLE = "No ventricle was found."
NO_RIGHT_VENTRICLE = (
    "The segments are placed by the right ventricle, which this model does not trace. Paint it in the mask as label 3."
)


def slice_volumes(study: "Study") -> dict[str, list[float]]:
    """Divide each volume that the study gives among its slices, by its key in `result.json`."""
    if not study.scale.pixel_mm or not study.scale.slab_mm:
        return {}
    ml_per_pixel = np.prod(study.scale.pixel_mm) * np.array(study.scale.slab_mm) / MM3_PER_ML
    phases = {"volume_ml": 0} if study.ed_phase is None else {"edv_ml": study.ed_phase, "esv_ml": study.es_phase}
    volumes = {}
    for prefix, label in (("", CAVITY), ("rv_", RIGHT_VENTRICLE)):
        for name, phase in phases.items():
            if getattr(study, prefix + name) is not None:
                pixels = np.count_nonzero(study.labels[phase] == label, axis=(1, 2))
                if label == CAVITY:  # leaving a slice out is about the left ventricle
                    pixels = pixels * study.counted[phase]
                volumes[prefix + name] = (pixels * ml_per_pixel).round(3).tolist()
    return volumes


def wall_of(study: "Study") -> Wall:
    if study.status != "ok":
        return Wall(cause=NO_VENTRICLE)
    if withholding := [flag for flag in study.flags if flag.withholds == "volumes"]:
        return Wall(cause=withholding[0].message)
    if not study.has_right_ventricle:
        return Wall(cause=NO_RIGHT_VENTRICLE)

    def counted(phase: int) -> np.ndarray:
        return study.labels[phase] * study.counted[phase, :, None, None]

    x_mm, y_mm = study.scale.pixel_mm or study.answer.zoom_mm
    return measure_wall(
        ed=counted(study.ed_phase or 0),
        es=None if study.es_phase is None or study.ef_percent is None else counted(study.es_phase),
        pixel_mm=(x_mm, y_mm),
        slab_mm=study.scale.slab_mm,
        directions=patient_directions(study.header, study.answer.axes),
        has_scale=bool(study.scale.pixel_mm),
    )


def details_json(study: "Study") -> dict[str, Any]:
    return {
        **{figure.name: getattr(study, figure.name) for figure in fields(BodyFigures)},
        "bsa_formula": BSA_FORMULA,
        "by_slice": study.by_slice,
        "thickest_segment_mm": study.wall.thickest_mm,
        "wall_thickening_percent": study.wall.mean_thickening_percent,
        "wall": asdict(study.wall),
    }
