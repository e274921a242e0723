"""A cardiac scan as read, with what is needed to write a mask in its grid."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

PHASE_AXIS = 3  # in a NIfTI file, after the three of space


@dataclass(frozen=True)
class Scan:
    voxels: np.ndarray  # (phase, slice, y, x)
    spacing: tuple[float, float] | None  # mm along x and y
    slice_spacing: float | None
    axes: tuple[int, ...]  # which of the file's axes are x, y and the slices
    header: nibabel.Nifti1Header  # the mask's: shape and geometry alone
    # The rest is known of DICOM only.
    series: list[int] = field(default_factory=list)
    oddities: list[str] = field(default_factory=list)  # codes of what was irregular
    missing: list[int] = field(default_factory=list)  # slices that the grid has and the files lack
    slab_mm: list[float] | None = None  # each slice's share of the stack, where they are unevenly spaced
    frames: list[list[Any]] = field(default_factory=list)  # each image's `Plane`, by slice and phase

    def in_file_order(self, mask: np.ndarray) -> np.ndarray:
        """Turn a mask of shape (phase, slice, y, x) into the shape that the header describes."""
        by_x_y_slice_phase = mask.T
        in_file_axes = by_x_y_slice_phase.transpose(*np.argsort(self.axes), PHASE_AXIS)
        return in_file_axes.reshape(self.header.get_data_shape())


def write_mask(mask: np.ndarray, header: nibabel.Nifti1Header, path: Path) -> None:
    nibabel.save(nibabel.Nifti1Image(mask, affine=None, header=header), path)
