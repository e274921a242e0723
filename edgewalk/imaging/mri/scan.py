"""A cardiac scan as read, with what is needed to write a mask in its grid."""

from dataclasses import dataclass, field
from typing import Any

import nibabel
import numpy as np

from edgewalk.flags import Flag, Reason
from edgewalk.imaging.mri.body import Body

PHASE_AXIS = 3  # in a NIfTI file, after the three of space

ALONG_AN_AXIS = 0.9995  # the cosine of 2 degrees; a short-axis plane is always more oblique
MOST_SHEAR = 0.035  # the tangent of 2 degrees: about two pixels over a stack; a judgement
SHEARED_STACK = Reason(
    "sheared_stack",
    0.8,
    "The stack is sheared: its axes are not at right angles. Volumes use the distance at right angles to the slices; "
    "check that the geometry in the header is right.",
)


@dataclass(frozen=True)
class Scan:
    voxels: np.ndarray  # (phase, slice, y, x)
    spacing: tuple[float, float] | None  # mm along x and y
    slice_spacing: float | None
    axes: tuple[int, ...]  # which of the file's axes are x, y and the slices
    header: nibabel.Nifti1Header  # the mask's: shape and geometry alone
    is_ed_and_es: bool = False  # whether the files' names give its two phases as those, in that order
    spacing_conflict: Flag | None = None  # why a spacing is unknown, where the header gives two
    flags: list[Flag] = field(default_factory=list)  # what was irregular
    body: Body = field(default_factory=dict)
    # The rest is known of DICOM only.
    series: list[int] = field(default_factory=list)
    missing: list[int] = field(default_factory=list)  # slices that the grid has and the files lack
    slab_mm: list[float] | None = None  # each slice's share of the stack, where they are unevenly spaced
    frames: list[list[Any]] = field(default_factory=list)  # each image's `Plane`, by slice and phase


def patient_directions(header: nibabel.Nifti1Header, axes: tuple[int, ...]) -> np.ndarray | None:
    """Give the unit steps along x, y and the slices, as rows: towards the patient's right, front and head.

    It is None where the header has no orientation, or a placeholder, as converters write along the patient's axes.
    """
    try:
        steps = header.get_best_affine()[:3, list(axes)].T
    except ValueError, nibabel.spatialimages.HeaderDataError:  # a damaged quaternion
        return None
    if not np.isfinite(steps).all() or np.linalg.matrix_rank(steps) < len(steps):
        return None
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    return directions if abs(directions[2]).max() < ALONG_AN_AXIS else None


def in_file_order(values: np.ndarray, axes: tuple[int, ...], file_shape: tuple[int, ...]) -> np.ndarray:
    """Turn (phase, slice, y, x) into the shape of a file whose x, y and slices lie along `axes`."""
    by_x_y_slice_phase = values.T
    return by_x_y_slice_phase.transpose(*np.argsort(axes), PHASE_AXIS).reshape(file_shape)


def from_file_order(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """Undo `in_file_order`."""
    four_axes = values.reshape((*values.shape, 1, 1)[: PHASE_AXIS + 1])
    return four_axes.transpose(*axes, PHASE_AXIS).T
