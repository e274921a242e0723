"""A study's volumes by slice and its wall's segments, from its labels and the (phase, slice) that count."""

import numpy as np

from edgewalk.imaging.mri.stacks import CAVITY, RIGHT_VENTRICLE
from edgewalk.lv.answer import Answer
from edgewalk.lv.volumes import MM3_PER_ML, Figures, Scale
from edgewalk.lv.wall_segments import Wall, measure_wall

NO_VENTRICLE = "No ventricle was found."
NO_RIGHT_VENTRICLE = (
    "The segments are placed by the right ventricle, which this model does not trace. Paint it in the mask as label 3."
)


def slice_volumes(figures: Figures, labels: np.ndarray, counted: np.ndarray, scale: Scale) -> dict[str, list[float]]:
    """Divide each volume that the figures give among the slices, by its key in `result.json`."""
    if not scale.pixel_mm or not scale.slab_mm:
        return {}
    ml_per_pixel = np.prod(scale.pixel_mm) * np.array(scale.slab_mm) / MM3_PER_ML
    phases = {"volume_ml": 0} if figures.ed_phase is None else {"edv_ml": figures.ed_phase, "esv_ml": figures.es_phase}
    volumes = {}
    for prefix, label in (("", CAVITY), ("rv_", RIGHT_VENTRICLE)):
        for name, phase in phases.items():
            if getattr(figures, prefix + name) is not None:
                pixels = np.count_nonzero(labels[phase] == label, axis=(1, 2))
                if label == CAVITY:  # leaving a slice out is about the left ventricle
                    pixels = pixels * counted[phase]
                volumes[prefix + name] = (pixels * ml_per_pixel).round(3).tolist()
    return volumes


def wall_of(
    figures: Figures, labels: np.ndarray, counted: np.ndarray, answer: Answer, directions: np.ndarray | None
) -> Wall:
    """Measure the wall at ED and, where the figures have a beat, at ES."""

    def at(phase: int) -> np.ndarray:
        return labels[phase] * counted[phase, :, None, None]

    x_mm, y_mm = answer.scale.pixel_mm or answer.zoom_mm
    return measure_wall(
        ed=at(figures.ed_phase or 0),
        es=None if figures.es_phase is None or figures.ef_percent is None else at(figures.es_phase),
        pixel_mm=(x_mm, y_mm),
        slab_mm=answer.scale.slab_mm,
        directions=directions,
        has_scale=bool(answer.scale.pixel_mm),
    )
