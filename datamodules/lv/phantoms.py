"""Exams of drawn hearts, which stand in for a data set when none is given."""

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.cardiac_phantom import SLICE_SPACING, phantom_stack
from edgewalk.imaging.mri.stacks import Stack

CONTRACTION_AT_PHASE = {"ed": 0.0, "es": 1.0}


def phantom_exams(patients: int, right_ventricle: bool = False) -> list[Exam]:
    """Draw each patient's heart at end-diastole and at end-systole."""
    exams = []
    for number in range(patients):
        for phase, contraction in CONTRACTION_AT_PHASE.items():
            voxels, labels, pixel_mm = phantom_stack(number, contraction, right_ventricle=right_ventricle)
            stack = Stack.from_voxels(voxels, (pixel_mm, pixel_mm))
            name = f"phantom{number + 1:03}"
            exams.append(
                Exam(name, phase, stack, labels, SLICE_SPACING, has_walls=True, has_right_ventricle=right_ventricle)
            )
    return exams
