"""Labelled exams as the scans that users would give `segment`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import nibabel
import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.imaging.mri.inputs import as_pair, grid_difference
from edgewalk.imaging.mri.scan import Scan


def as_scan(exam: Exam, slices: np.ndarray) -> Scan:
    """Wrap an exam's slices, or a changed copy of them, as if they had been read from a NIfTI file of one phase."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(slices.T.shape)
    voxels = slices[None].astype(np.float32)
    return Scan(voxels, exam.stack.spacing, exam.slice_spacing, axes=(0, 1, 2), header=header)


def as_users_scans(exams: Sequence[Exam]) -> Iterator[tuple[list[Exam], Scan]]:
    """Yield each scan with the exams that are its phases: a patient's ED and ES stacks as a pair, others alone."""
    by_patient = defaultdict(list)
    for exam in exams:
        by_patient[exam.patient].append(exam)
    for own in by_patient.values():
        phases = sorted((exam for exam in own if exam.phase), key=lambda exam: exam.phase)
        if [exam.phase for exam in phases] == ["ed", "es"] and len(phases[0].labels) > 1:
            ed, es = (as_scan(exam, exam.stack.slices) for exam in phases)
            if not grid_difference(ed, es):
                yield phases, as_pair({"ed": ed, "es": es})
                own = [exam for exam in own if not exam.phase]
        for exam in own:
            yield [exam], as_scan(exam, exam.stack.slices)
