"""Studies whose answer is a given mask, so that no model's errors enter a test."""

import nibabel
import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE, grey_levels
from edgewalk.lv.answer import Answer, SliceContours, StudyImage
from edgewalk.lv.result import Study
from edgewalk.lv.volumes import Scale


def drawn_study(voxels, labels, pixel_mm, slice_mm=10.0, **changes):
    """Make a study of voxels and labels (phase, slice, y, x). `changes` are to its answer."""
    contours = [
        SliceContours(
            phase=phase,
            slice=index,
            cavity=largest_contour(labels[phase, index] == CAVITY),
            epicardium=largest_contour(np.isin(labels[phase, index], (CAVITY, MYOCARDIUM))),
            right_ventricle=largest_contour(labels[phase, index] == RIGHT_VENTRICLE),
            walk=NO_CONTOUR,
        )
        for phase, index in np.argwhere(labels.any(axis=(2, 3))).tolist()
    ]
    answer = {
        "model": {"name": "drawn", "sha256": "0" * 64, "terms": ""},
        "series": [],
        "scale": Scale([pixel_mm] * 2, [slice_mm] * labels.shape[1]),
        "shape": labels.shape,
        "axes": (0, 1, 2),
        "zoom_mm": (pixel_mm, pixel_mm),
        "confidence": 0.9,
        "flags": [],
        "contours": contours,
        "has_right_ventricle": bool((labels == RIGHT_VENTRICLE).any()),
    }
    header = nibabel.Nifti1Image(labels.T, np.diag([pixel_mm, pixel_mm, slice_mm, 1])).header
    pixels = (255 * grey_levels(voxels, like=voxels)).astype(np.uint8)
    return Study("heart", Answer(**answer | changes), StudyImage(pixels, header))
