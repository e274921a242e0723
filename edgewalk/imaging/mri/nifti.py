"""Reading NIfTI scans."""

import logging
import math
import re
from pathlib import Path

import nibabel
import numpy as np

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import MOST_HEADER_BYTES, check_mri_size, refuse_past
from edgewalk.imaging.mri.scan import Scan

SUFFIX = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
BEST_GZIP_RATIO = 1032
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; every other code means mm
# Free-text fields and extensions can name the patient, so a mask takes only these.
GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def read_nifti(path: Path) -> Scan:
    if not SUFFIX.search(path.name):
        raise InputError("not a NIfTI file (.nii or .nii.gz)")
    nibabel.imageglobals.logger.setLevel(logging.CRITICAL)
    # nibabel.load mends a zero spacing to 1 mm, and looks for mixed-case names under another spelling.
    with (
        library_errors(lambda error: f"cannot be read as NIfTI; it may be cut short or damaged ({first_line(error)})"),
        nibabel.openers.ImageOpener(path) as stream,
    ):
        kind = (
            nibabel.Nifti2Header if nibabel.Nifti2Header.may_contain_header(stream.read(540)) else nibabel.Nifti1Header
        )
        stream.seek(0)
        header = kind(stream.read(kind.sizeof_hdr), check=False)
        if header["magic"] not in (b"n+1", b"n+2"):
            raise InputError("not a NIfTI file: its header is missing or damaged")
        shape, spacing = _grid(header)
        axes = _axes(shape, spacing)
        check_mri_size(shape[axes[0]], shape[axes[1]], shape[axes[2]] * shape[3])
        if header.get_data_dtype().kind not in "uif":
            raise InputError("its voxels are colours or complex numbers; a magnitude image is needed")
        _check_length(header, math.prod(shape), path)
        voxels = np.asarray(nibabel.arrayproxy.ArrayProxy(stream, header, mmap=False), np.float32)
    x, y, z = (spacing[axis] for axis in axes)
    voxels = voxels.reshape(shape).transpose(*axes, 3).T
    return Scan(voxels, (x, y) if x and y else None, z if shape[axes[2]] > 1 else None, axes, _geometry(header))


def _check_length(header: nibabel.Nifti1Header, voxels: int, path: Path) -> None:
    refuse_past((header.get_data_offset(), MOST_HEADER_BYTES, "bytes of header"))
    most = path.stat().st_size * (BEST_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)
    if voxels * header.get_data_dtype().itemsize > most:
        raise InputError("is cut short: its header describes more voxels than it holds")


def _grid(header: nibabel.Nifti1Header) -> tuple[tuple[int, ...], list[float | None]]:
    """The sizes of four axes, and the spacing in mm of the first three."""
    shape = tuple(int(size) for size in header.get_data_shape())
    if len(shape) < 2 or any(size != 1 for size in shape[4:]):
        raise InputError(f"an image of shape {shape} is not a slice, a volume or a cine")
    zooms = np.abs(header["pixdim"][1:4]).astype(float)
    shape = (*shape, 1, 1)[:4]
    lost = all(zoom == 1 or size == 1 for zoom, size in zip(zooms, shape, strict=False))
    unit = MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return shape, [float(f"{zoom * unit:.7g}") if 0 < zoom < np.inf and not lost else None for zoom in zooms]


def _axes(shape: tuple[int, ...], spacing: list[float | None]) -> tuple[int, ...]:
    """Slices lie along an axis with far fewer voxels than the others, or far coarser ones; else along the third."""
    by_size, known = np.argsort(shape[:3]), [step or 0.0 for step in spacing]
    by_spacing, across = np.argsort(known), 2
    if shape[by_size[0]] == 1:
        across = by_size[0]
    elif all(known) and known[by_spacing[2]] > 1.5 * known[by_spacing[1]]:
        across = by_spacing[2]
    elif 2 * shape[by_size[0]] <= shape[by_size[1]]:
        across = by_size[0]
    return (*(axis for axis in range(3) if axis != across), int(across))


def _geometry(header: nibabel.Nifti1Header) -> nibabel.Nifti1Header:
    geometry = nibabel.Nifti1Header()
    geometry.set_data_shape(header.get_data_shape())
    geometry.set_data_dtype(np.uint8)
    for name in GEOMETRY_FIELDS:
        geometry[name] = header[name]
    return geometry
