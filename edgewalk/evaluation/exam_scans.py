"""Labelled exams as the scans that users would give `segment`."""

import nibabel
import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.imaging.mri.scan import Scan


def as_scan(exam: Exam, slices: np.ndarray) -> Scan:
    """Wrap an exam's slices, or a changed copy of them, as if they had been read from a NIfTI file of one phase."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(slices.T.shape)
    voxels = slices[None].astype(np.float32)
    return Scan(voxels, exam.stack.spacing, exam.slice_spacing, axes=(0, 1, 2), header=header)
