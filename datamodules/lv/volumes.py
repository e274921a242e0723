"""An image or mask file as a volume, and a mask brought into its image's grid."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nibabel import orientations
from scipy.ndimage import affine_transform

from edgewalk.datamodules.mask_fit import outline_contrast
from edgewalk.datamodules.pairs import is_nifti
from edgewalk.errors import InputError, library_errors, prefix_errors
from edgewalk.imaging.mri.nifti import read_nifti
from edgewalk.imaging.mri.stacks import CAVITY
from edgewalk.imaging.pictures import read_pixels

SAME_PLACE_VOXELS = 0.1  # headers round their numbers, by far less than this
# Resampled labels must keep this share of their volume; more is lost only outside the image. A judgement.
SMALLEST_SHARE_KEPT = 0.75


class Volume(NamedTuple):
    voxels: np.ndarray  # (slice, y, x)
    spacing: tuple[float, float] | None = None
    slice_spacing: float | None = None
    affine: np.ndarray | None = None  # from (slice, y, x) to the scanner's space, if the file states it


def read_volume(path: Path, is_mask: bool) -> Volume:
    """Read a NIfTI file, or a picture as a volume of one slice."""
    with prefix_errors(path):
        if not is_nifti(path):
            return Volume(read_pixels(path, palette_as_labels=is_mask)[None])
        scan = read_nifti(path)
        if len(scan.voxels) > 1:
            raise InputError("training takes one phase a file, not a whole cine")
    volume = Volume(scan.voxels[0], scan.spacing, scan.slice_spacing)
    affine, code = scan.header.get_sform(coded=True)
    if not code:
        with prefix_errors(path), library_errors(lambda _: "its header's orientation (qform) is damaged"):
            affine, code = scan.header.get_qform(coded=True)
    if not code or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        return volume
    return volume._replace(affine=affine[:, [*reversed(scan.axes), 3]])


def labels_on_image(mask: Volume, image: Volume) -> np.ndarray:
    """Bring labels into the image's grid.

    Where the affines describe the same voxels in another order, they decide. Otherwise one of them may be a
    placeholder, so of the placements that they allow, the one whose outline the image shows best is taken.
    """
    placements = list(_placements(mask, image))
    if not placements:
        raise InputError(
            f"its size {mask.voxels.shape[::-1]} differs from its image's {image.voxels.shape[::-1]}, and its header "
            "does not place it on the image; save it in the image's grid"
        )
    if len(placements) == 1:
        return placements[0]
    grey = np.nan_to_num(image.voxels, posinf=0, neginf=0)
    return max(placements, key=lambda labels: outline_contrast(grey, labels == CAVITY))


def _placements(mask: Volume, image: Volume) -> Iterator[np.ndarray]:
    shape = image.voxels.shape
    if mask.affine is None or image.affine is None:
        if mask.voxels.shape == shape:
            yield mask.voxels
        return

    to_mask = np.linalg.inv(mask.affine) @ image.affine  # from the image's indices to the mask's
    turn = orientations.io_orientation(np.linalg.inv(to_mask))
    turned = np.ascontiguousarray(orientations.apply_orientation(mask.voxels, turn))
    from_turned = orientations.inv_ornt_aff(turn, mask.voxels.shape)
    is_same_grid = np.abs((to_mask - from_turned) @ np.diag([*shape, 1])).max() < SAME_PLACE_VOXELS
    if is_same_grid:
        if turned.shape == shape:  # otherwise one of the files was cut short
            yield turned
        return

    if mask.voxels.shape == shape:
        yield mask.voxels
    if turned.shape == shape:
        yield turned
    resampled = affine_transform(mask.voxels, to_mask, output_shape=shape, order=0, mode="grid-constant")
    mask_voxels_kept = np.count_nonzero(resampled) * abs(np.linalg.det(to_mask))
    if mask_voxels_kept >= SMALLEST_SHARE_KEPT * np.count_nonzero(mask.voxels):
        yield resampled
