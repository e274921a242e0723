"""A NIfTI header's voxel size. It is stored twice, in `pixdim` and in the sform; the qform is made from `pixdim`."""

from typing import NamedTuple

import nibabel
import numpy as np

from edgewalk.flags import DOUBTFUL, Flag, Reason
from edgewalk.imaging.mri.scan import MOST_SHEAR, SHEARED_STACK

SPACE_UNIT_BITS = 0b111  # of xyzt_units; the higher ones give the unit of time
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; every other code means mm
SAME_SIZE_WITHIN = 0.01  # as a share; more than rounding to two decimals makes; a judgement

CONFLICTING_SPACING = Reason(
    "conflicting_spacing",
    DOUBTFUL,
    "The header gives two voxel sizes, {} mm in pixdim and {} mm in the sform, so there are no millilitres. "
    "Give the right one with --spacing X,Y,Z.",
)


class VoxelSize(NamedTuple):
    mm: list[float | None]  # along x, y and between slices; None where it is unknown
    conflict: Flag | None
    flags: list[Flag]


def stated_mm(header: nibabel.Nifti1Header, shape: tuple[int, ...]) -> list[float | None]:
    """Give `pixdim` along the file's three axes of space, with None where it is unknown."""
    zooms = np.abs(header["pixdim"][1:4]).astype(float)  # pixdim[0] is the handedness
    # Converters that lose the spacing write 1 throughout.
    if all(zoom == 1 or size == 1 for zoom, size in zip(zooms, shape[:3], strict=True)):
        return [None, None, None]
    return [_rounded(zoom * _mm_per_unit(header)) if 0 < zoom < np.inf else None for zoom in zooms]


def voxel_size(header: nibabel.Nifti1Header, shape: tuple[int, ...], axes: tuple[int, ...]) -> VoxelSize:
    """Check `pixdim` against the sform. `axes` says which of the file's are x, y and the slices."""
    by_file_axis = stated_mm(header, shape)
    stated = [by_file_axis[axis] for axis in axes]
    steps = header.get_sform()[:3, [axis for axis in axes if shape[axis] > 1]]
    if header["sform_code"] == 0 or not np.isfinite(steps).all() or np.linalg.matrix_rank(steps) < steps.shape[1]:
        return VoxelSize(stated, None, [])
    lengths = np.linalg.norm(steps, axis=0)
    if np.allclose(lengths, 1, rtol=1e-4):  # as in ACDC, it gives only directions
        return VoxelSize(stated, None, [])

    lengths *= _mm_per_unit(header)
    # Each step, split into its parts along the steps before it and at right angles to them.
    parts = abs(np.linalg.qr(steps).R) * _mm_per_unit(header)
    heights = parts.diagonal()
    is_sheared = (np.triu(parts, 1) > MOST_SHEAR * heights).any()
    sizes = list(stated)
    conflict = None
    for axis, (size, length, height) in enumerate(zip(stated, lengths, heights, strict=False)):
        if size and not np.isclose([length, height], size, rtol=SAME_SIZE_WITHIN).any():
            sizes[axis] = None
            conflict = CONFLICTING_SPACING.flag(_in_words(stated[: len(lengths)]), _in_words(lengths.tolist()))
        elif size and is_sheared:
            sizes[axis] = _rounded(height)  # these multiply to a slanted voxel's volume
    return VoxelSize(sizes, conflict, [SHEARED_STACK.flag()] if is_sheared else [])


def _mm_per_unit(header: nibabel.Nifti1Header) -> float:
    return MM_PER_UNIT.get(int(header["xyzt_units"]) & SPACE_UNIT_BITS, 1.0)


def _rounded(mm: float) -> float:
    """Keep the seven digits that the header's float32 holds, so that 1.4 does not come back as 1.39999998."""
    return float(f"{mm:.7g}")


def _in_words(sizes: list[float | None]) -> str:
    return " x ".join(f"{size:.3g}" if size else "?" for size in sizes)
