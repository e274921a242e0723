"""Studies whose answer is a given mask, so that no model's errors enter a test."""

import nibabel
import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE, grey_levels
from edgewalk.lv.answer import Answer, SliceContours, StudyImage
from edgewalk.lv.corrections import Paint, PaintedSlice
from edgewalk.lv.result import Study
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.lv.volumes import Scale
from edgewalk.results.cohort import Cohort


def drawn_study(voxels, labels, pixel_mm, slice_mm=10.0, affine=None, **changes):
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
    affine = np.diag([pixel_mm, pixel_mm, slice_mm, 1]) if affine is None else affine
    header = nibabel.Nifti1Image(labels.T, affine).header
    pixels = (255 * grey_levels(voxels, like=voxels)).astype(np.uint8)
    return Study("heart", Answer(**answer | changes), StudyImage(pixels, header))


def painted(study, labels):
    changed = np.argwhere((labels != study.labels).any(axis=(2, 3))).tolist()
    return study.corrected([Paint(slices=[PaintedSlice.of(*place, labels[tuple(place)]) for place in changed])])


def saved(study, out):
    Cohort.create(out, LV_JOB)
    StudyFolder(out / "heart").create(study, None, overwrite=False)
    return out / "heart"
