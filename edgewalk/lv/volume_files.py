"""A study's NIfTI files: its image, and its mask, which users may edit in a viewer."""

import zlib
from pathlib import Path

import cv2
import nibabel
import numpy as np

from edgewalk.errors import InputError, first_line, library_errors, prefix_errors
from edgewalk.files import atomic_write
from edgewalk.imaging.mri.scan import from_file_order, in_file_order
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from edgewalk.lv.answer import Answer, StudyImage

IMAGE = "image.nii.gz"
MASK = "mask.nii.gz"
GZIP_FORMAT = 31  # zlib's `wbits` for it
# Of a ventricle's rim, the share that is myocardium. In ACDC's and M&Ms' training and validation labels it is over
# 0.95 for the left one, and 0.4 at most for the right one.
WALLED_ABOVE = 0.7


def write_volume(path: Path, values: np.ndarray, answer: Answer, header: nibabel.Nifti1Header) -> None:
    """Write uint8 (phase, slice, y, x) in the input's grid."""
    image = nibabel.Nifti1Image(in_file_order(values, answer.axes, header.get_data_shape()), None, header)
    # Noisy images and flat masks both lose little by matching only runs, which is several times faster.
    compressor = zlib.compressobj(wbits=GZIP_FORMAT, strategy=zlib.Z_RLE)
    with atomic_write(path) as partial:
        partial.write_bytes(compressor.compress(image.to_bytes()) + compressor.flush())


def read_image(folder: Path, answer: Answer) -> StudyImage:
    with prefix_errors(IMAGE), library_errors(_explain):
        image = nibabel.load(folder / IMAGE)
        return StudyImage(from_file_order(np.asarray(image.dataobj), answer.axes), image.header)


def read_mask(folder: Path, axes: tuple[int, ...], shape: tuple[int, ...], orientation: str | None) -> np.ndarray:
    """Read the mask as (phase, slice, y, x), if it still has the `shape` and `orientation` of its file."""
    with prefix_errors(MASK), library_errors(_explain):
        image = nibabel.load(folder / MASK)
        is_turned = orientation is not None and orientation_of(image.header) not in (None, orientation)
        if is_turned or _without_trailing_ones(image.shape) != _without_trailing_ones(shape):
            raise InputError(
                "its size or orientation has changed; save it from the viewer without resampling or reorienting"
            )
        values = np.asarray(image.dataobj).reshape(shape)
        # Some viewers save labels as scaled integers, which come back a little off.
        labels = values if values.dtype.kind in "iu" else values.round(2)
        if not ((labels == 0) | (labels == CAVITY) | (labels == MYOCARDIUM) | (labels == RIGHT_VENTRICLE)).all():
            raise InputError("holds labels other than 0, 1 (cavity), 2 (myocardium) and 3 (right ventricle)")
        mask = from_file_order(labels.astype(np.uint8), axes)
        if _is_walled(mask, RIGHT_VENTRICLE) and not _is_walled(mask, CAVITY):
            raise InputError(
                "has label 3 inside the myocardium, as ACDC's masks do, but here 1 is the left ventricle's cavity"
                " and 3 the right ventricle"
            )
    return mask


def _is_walled(mask: np.ndarray, label: int) -> bool:
    """Tell whether the myocardium surrounds a label."""
    rows = mask.reshape(-1, mask.shape[-1])
    region = (rows == label).astype(np.uint8)
    rim = rows[cv2.dilate(region, None) > region]
    return bool(np.count_nonzero(rim == MYOCARDIUM) > WALLED_ABOVE * len(rim))


def orientation_of(header: nibabel.Nifti1Header) -> str | None:
    """Give the directions of a file's axes, such as LPS, if it states them."""
    affine = header.get_best_affine()
    is_stated = (header["sform_code"] or header["qform_code"]) and np.isfinite(affine).all()
    return "".join(map(str, nibabel.aff2axcodes(affine))) if is_stated else None


def _without_trailing_ones(shape: tuple[int, ...]) -> list[int]:
    sizes = list(shape)
    while sizes and sizes[-1] == 1:
        sizes.pop()
    return sizes


def _explain(error: Exception) -> str:
    return f"cannot be read as NIfTI; it may be cut short or damaged ({first_line(error)})"
