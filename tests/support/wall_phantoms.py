"""A heart whose wall has a known thickness in every segment.

It is drawn as a bull's-eye is: seen from the apex, with the anterior wall at the top and the septum on the left.
Angles are degrees anticlockwise from the lateral wall. Slice 0 is empty, 1 to 9 run from base to apex, and 10 is empty.
"""

import numpy as np

from edgewalk.datamodules.simulation.files import SHORT_AXIS
from edgewalk.imaging.mri.dicom_cine import PATIENT_TO_NIFTI
from support.drawn_studies import drawn_study

FIELD_MM = 132
CAVITY_RADII_MM = (25, 25, 24, 23, 22, 20, 18, 15, 12)
LEVEL_MM = (11, 9, 7)
MIDDLES = (*range(90, 450, 60), *range(90, 450, 60), *range(90, 450, 90))  # of the 16 segments
ANTERIOR_INSERTION, INFERIOR_INSERTION = 120, 240


def thickness_at(level, degrees):
    """No turn or mirror leaves this pattern as it is."""
    return LEVEL_MM[level] + 2.5 * np.cos(np.radians(degrees - 140))


def gain_at(degrees):
    return 1.4 + 0.3 * np.cos(np.radians(degrees - 20))


def true_thickness(at_es=False):
    means = []
    for index, middle in enumerate(MIDDLES):
        degrees = middle + np.linspace(-1, 1, 99) * (30 if index < 12 else 45)
        means.append(np.mean(thickness_at(index // 6, degrees) * (gain_at(degrees) if at_es else 1)))
    return np.array(means)


def wall_phantom(pixel_mm=(1.25, 1.25), turn=0, usual_right_ventricle=True):
    """Draw labels (phase, slice, y, x) at ED and ES. An unusual right ventricle is the same in front as behind."""
    x, y = np.meshgrid(*(np.arange(-FIELD_MM / 2, FIELD_MM / 2, size) + 0.3 for size in pixel_mm))
    radius = np.hypot(x, y)
    degrees = (np.degrees(np.arctan2(-y, x)) - turn) % 360
    labels = np.zeros((2, len(CAVITY_RADII_MM) + 2, *radius.shape), np.uint8)
    for phase, (shrink, gain, right_mm) in enumerate(((1, 1, 10), (0.7, gain_at(degrees), 3))):
        for index, cavity_mm in enumerate(CAVITY_RADII_MM):
            outer = shrink * cavity_mm + gain * thickness_at(index // 3, degrees)
            outflow = 25 if usual_right_ventricle and index < 2 else 0
            along = (degrees - ANTERIOR_INSERTION + outflow) / (INFERIOR_INSERTION - ANTERIOR_INSERTION + outflow)
            outwards, downwards = -radius * np.cos(np.radians(degrees)), -radius * np.sin(np.radians(degrees))
            margin = 0.45 * downwards if usual_right_ventricle else 0
            picture = labels[phase, index + 1]
            is_within = (outwards < outer.max() + right_mm + margin) & (abs(downwards) < outer.max() + 5)
            picture[(along > 0) & (along < 1) & is_within] = 3
            picture[radius < outer] = 2
            picture[radius < shrink * cavity_mm] = 1
    return labels


def scanner_directions():
    """Give the unturned phantom's x, y and slices in a patient, as rows, towards the right, the front and the head."""
    along_row, down_column = np.reshape(SHORT_AXIS, (2, 3)) * [[1], [-1]]
    towards_apex = np.cross(down_column, along_row)
    return np.array([along_row, down_column, towards_apex]) @ PATIENT_TO_NIFTI[:3, :3]


def wall_study(labels=None, directions=None, **changes):
    labels = wall_phantom() if labels is None else labels
    affine = np.diag([1.25, 1.25, 10, 1])
    if directions is not None:
        affine[:3, :3] = directions.T @ affine[:3, :3]
    return drawn_study(np.array([10, 200, 50, 190], np.float32)[labels], labels, 1.25, affine=affine, **changes)
