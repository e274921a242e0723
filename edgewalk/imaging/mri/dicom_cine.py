"""A DICOM stack as a scan on a regular grid."""

from collections.abc import Collection, Sequence
from pathlib import Path

import nibabel
import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import read_frames, read_images
from edgewalk.imaging.dicom.stacks import Plane, choose_stack
from edgewalk.imaging.limits import check_mri_size
from edgewalk.imaging.mri.scan import Scan

PATIENT_TO_NIFTI = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM's axes point left and back, NIfTI's right and forwards


def read_dicom(paths: Sequence[Path], series: Collection[int] | None = None) -> Scan:
    frames = read_frames(paths)
    if not frames:
        raise InputError("holds no DICOM images or NIfTI files")
    stack = choose_stack(frames, series)
    oddities = ["repeated_slice"] * stack.repeated + ["uneven_phases"] * any(
        len(s) != stack.phases for s in stack.slices
    )
    depths = np.array([stack.depth(phases) for phases in stack.slices])
    places, slab_mm = _places(depths)
    missing = sorted(set(range(places[-1])) - set(places))
    first = stack.slices[0][0]
    width, height = int(first.frame.header.Columns), int(first.frame.header.Rows)
    check_mri_size(width, height, (places[-1] + 1) * stack.phases)

    grid: list[list[Plane]] = [[] for _ in range(places[-1] + 1)]
    for place, phases in zip(places, stack.slices, strict=True):
        grid[place] = _resample(phases, stack.phases)
    voxels = np.zeros((stack.phases, len(grid), height, width), np.float32)
    where = {plane.frame: (place, phases) for place, phases in enumerate(grid) for plane in phases}
    for frame, image in read_images(list(where)):
        place, phases = where[frame]
        voxels[[plane.frame is frame for plane in phases], place] = image

    spacing, origins = first.frame.spacing, np.array([phases[0].origin for phases in stack.slices])
    step = (origins[-1] - origins[0]) / places[-1] if places[-1] else stack.normal
    drift = (origins - origins[0] - np.outer(places, step)) @ first.orientation.T
    oddities += ["missing_slice"] * bool(missing) + ["uneven_slices"] * bool(slab_mm or abs(drift).max() > 2)
    affine = np.eye(4)
    affine[:3] = np.c_[first.orientation.T * (spacing or 1), step, origins[0]]
    header = nibabel.Nifti1Header()
    header.set_data_shape(voxels.shape[::-1])
    header.set_data_dtype(np.uint8)
    header.set_qform(PATIENT_TO_NIFTI @ affine, "scanner")
    header.set_sform(PATIENT_TO_NIFTI @ affine, "scanner")
    header.set_xyzt_units("mm")
    slice_spacing = float(step @ stack.normal) if places[-1] else None
    return Scan(voxels, spacing, slice_spacing, (0, 1, 2), header, stack.series, oddities, missing, slab_mm, grid)


def _places(depths: np.ndarray) -> tuple[list[int], list[float] | None]:
    """Each slice's index on an even grid. Where none fits, the slices keep their order and get their own thickness."""
    if len(depths) < 2:
        return [0], None
    gaps = np.diff(depths)
    steps = gaps / np.sort(gaps)[(len(gaps) - 1) // 2]
    if abs(steps - steps.round()).max() < 0.15 and steps.min() > 0.5:
        return [0, *steps.round().astype(int).cumsum().tolist()], None
    return list(range(len(depths))), np.gradient(depths).tolist()


def _resample(phases: list[Plane], count: int) -> list[Plane]:
    """A slice with more or fewer phases than the others gives the nearest in its beat."""
    if len(phases) == count:
        return phases
    times = np.array([plane.time for plane in phases], float)
    if len(phases) < 3 or np.isnan(times).any() or not np.median(np.diff(times)):
        times = np.arange(len(phases), dtype=float)
    beat = times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1)
    return [phases[abs(times - wanted).argmin()] for wanted in np.arange(count) * beat / count]
