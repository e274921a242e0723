"""Reading NIfTI scans."""

import logging
import math
import re
from pathlib import Path

import nibabel
import numpy as np

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import MOST_HEADER_BYTES, check_mri_size, refuse_past
from edgewalk.imaging.mri.nifti_scale import stated_mm, voxel_size
from edgewalk.imaging.mri.scan import PHASE_AXIS, Scan

SUFFIX = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
BEST_GZIP_RATIO = 1032  # the most that deflate can shrink anything
SINGLE_FILE_MAGIC = (b"n+1", b"n+2")
# Slices lie along an axis that differs this much from the next most like it. Both ratios are judgements.
SLICES_COARSER_BY = 1.5
SLICES_FEWER_BY = 2
# Free-text fields and extensions can name the patient, so a mask takes only these.
GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def read_nifti(path: Path) -> Scan:
    if not SUFFIX.search(path.name):
        raise InputError("not a NIfTI file (.nii or .nii.gz)")
    nibabel.imageglobals.logger.setLevel(logging.CRITICAL)
    # Not nibabel.load: it mends a zero spacing to 1 mm, and looks for mixed-case names under another spelling.
    with library_errors(_explain), nibabel.openers.ImageOpener(path) as stream:
        header = _read_header(stream)
        shape = _four_axis_shape(header)
        axes = x_axis, y_axis, slice_axis = _axes(shape, stated_mm(header, shape))
        check_mri_size(shape[x_axis], shape[y_axis], images=shape[slice_axis] * shape[PHASE_AXIS])
        if header.get_data_dtype().kind not in "uif":
            raise InputError("its voxels are colours or complex numbers; a magnitude image is needed")
        _check_length(header, math.prod(shape), path)
        voxels = np.asarray(nibabel.arrayproxy.ArrayProxy(stream, header, mmap=False), np.float32)

    (x_mm, y_mm, slice_mm), conflict, flags = voxel_size(header, shape, axes)
    return Scan(
        voxels.reshape(shape).transpose(PHASE_AXIS, slice_axis, y_axis, x_axis),
        spacing=(x_mm, y_mm) if x_mm and y_mm else None,
        slice_spacing=slice_mm if shape[slice_axis] > 1 else None,
        axes=axes,
        header=geometry_of(header),
        spacing_conflict=conflict,
        flags=flags,
    )


def _explain(error: Exception) -> str:
    return f"cannot be read as NIfTI; it may be cut short or damaged ({first_line(error)})"


def _read_header(stream: nibabel.openers.ImageOpener) -> nibabel.Nifti1Header:
    is_nifti2 = nibabel.Nifti2Header.may_contain_header(stream.read(nibabel.Nifti2Header.sizeof_hdr))
    header_class = nibabel.Nifti2Header if is_nifti2 else nibabel.Nifti1Header
    stream.seek(0)
    header = header_class(stream.read(header_class.sizeof_hdr), check=False)
    if header["magic"] not in SINGLE_FILE_MAGIC:
        raise InputError("not a NIfTI file: its header is missing or damaged")
    return header


def _four_axis_shape(header: nibabel.Nifti1Header) -> tuple[int, ...]:
    """Give the sizes along three axes of space and one of time, with 1 for those that the file lacks."""
    shape = tuple(int(size) for size in header.get_data_shape())
    if len(shape) < 2 or any(size != 1 for size in shape[4:]):
        raise InputError(f"an image of shape {shape} is not a slice, a volume or a cine")
    return (*shape, 1, 1)[:4]


def _axes(shape: tuple[int, ...], spacing: list[float | None]) -> tuple[int, int, int]:
    """Say which of the file's axes are x, y and the slices."""
    slice_axis = _slice_axis(shape, spacing)
    x_axis, y_axis = [axis for axis in range(3) if axis != slice_axis]
    return x_axis, y_axis, slice_axis


def _slice_axis(shape: tuple[int, ...], spacing: list[float | None]) -> int:
    """Pick the axis with far coarser voxels than the others, or far fewer; else the third."""
    shortest, next_shortest, _ = np.argsort(shape[:PHASE_AXIS]).tolist()
    if shape[shortest] == 1:
        return shortest
    known_mm = [mm for mm in spacing if mm]
    if len(known_mm) == 3:
        _, next_coarsest, coarsest = np.argsort(known_mm).tolist()
        if known_mm[coarsest] > SLICES_COARSER_BY * known_mm[next_coarsest]:
            return coarsest
    if SLICES_FEWER_BY * shape[shortest] <= shape[next_shortest]:
        return shortest
    return 2


def _check_length(header: nibabel.Nifti1Header, voxel_count: int, path: Path) -> None:
    """Refuse a header that promises more than the file can hold, before memory is taken for it."""
    refuse_past((header.get_data_offset(), MOST_HEADER_BYTES, "bytes of header"))
    most_bytes = path.stat().st_size
    if path.suffix.lower() == ".gz":
        most_bytes *= BEST_GZIP_RATIO
    if voxel_count * header.get_data_dtype().itemsize > most_bytes:
        raise InputError("is cut short: its header describes more voxels than it holds")


def geometry_of(header: nibabel.Nifti1Header) -> nibabel.Nifti1Header:
    mask_header = nibabel.Nifti1Header()
    mask_header.set_data_shape(header.get_data_shape())
    mask_header.set_data_dtype(np.uint8)
    for name in GEOMETRY_FIELDS:
        mask_header[name] = header[name]
    return mask_header
