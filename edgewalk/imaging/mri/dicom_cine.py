"""A DICOM stack as a scan on a regular grid."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np

from edgewalk.errors import InputError
from edgewalk.flags import DOUBTFUL, Flag, Reason
from edgewalk.imaging.dicom.frames import read_frames, read_images
from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.dicom.stacks import Candidate, choose_stack
from edgewalk.imaging.limits import check_mri_size
from edgewalk.imaging.mri.scan import Scan

PATIENT_TO_NIFTI = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM's axes point left and back, NIfTI's right and forwards
# Both are judgements of how far a stack may stray from an even grid and still count as lying on it.
WHOLE_STEP_WITHIN = 0.15  # a gap's distance from a whole number of steps
MOST_DRIFT_MM = 2  # a slice's shift within its own plane: about a pixel

REPEATED_SLICE = Reason("repeated_slice", 0.95, "A slice was acquired more than once; the last complete one is used.")
MISSING_SLICE = Reason(
    "missing_slice", DOUBTFUL, "Slice {} is missing; its contours are interpolated from its neighbours."
)
UNEVEN_SLICES = Reason(
    "uneven_slices",
    0.8,
    "Slices are unevenly spaced or shifted. Volumes allow for it; the mask's affine is approximate.",
)
UNEVEN_PHASES = Reason("uneven_phases", 0.85, "Slices differ in their number of phases; the nearest in time are used.")


class SliceGrid(NamedTuple):
    """Where a stack's slices lie in the scan."""

    places: list[int]  # each slice's index
    slab_mm: list[float] | None  # each slice's share of the stack, where no even grid fits

    @property
    def size(self) -> int:
        return self.places[-1] + 1

    @property
    def missing(self) -> list[int]:
        return [place for place in range(self.size) if place not in self.places]


def read_dicom(paths: Sequence[Path], series: Collection[int] | None = None) -> Scan:
    frames = read_frames(paths)
    if not frames:
        raise InputError("holds no DICOM images or NIfTI files")
    stack = choose_stack(frames, series)
    grid = _fit_grid(np.array(stack.depths))
    first = stack.slices[0][0]
    width = int(first.frame.header.Columns)
    height = int(first.frame.header.Rows)
    check_mri_size(width, height, grid.size * stack.phase_count)

    planes: list[list[Plane]] = [[] for _ in range(grid.size)]
    for place, phases in zip(grid.places, stack.slices, strict=True):
        planes[place] = _resample(phases, stack.phase_count)
    voxels = _read_voxels(planes, (stack.phase_count, grid.size, height, width))

    step = _slice_step(stack, grid)
    return Scan(
        voxels,
        spacing=first.frame.spacing,
        slice_spacing=float(step @ stack.normal) if grid.size > 1 else None,
        axes=(0, 1, 2),
        header=_mask_header(first, step, voxels.T.shape),
        series=stack.series,
        flags=_flags(stack, grid, step),
        missing=grid.missing,
        slab_mm=grid.slab_mm,
        frames=planes,
    )


def _fit_grid(depths: np.ndarray) -> SliceGrid:
    """Put slices on an even grid, perhaps with gaps. Where none fits, each gets a thickness of its own."""
    if len(depths) < 2:
        return SliceGrid(places=[0], slab_mm=None)
    gaps = np.diff(depths)
    usual_gap = np.sort(gaps)[(len(gaps) - 1) // 2]  # the lower median, which is a gap that occurs
    steps = gaps / usual_gap
    whole_steps = steps.round()
    if abs(steps - whole_steps).max() < WHOLE_STEP_WITHIN and whole_steps.min() >= 1:
        return SliceGrid(places=[0, *whole_steps.astype(int).cumsum().tolist()], slab_mm=None)
    return SliceGrid(places=list(range(len(depths))), slab_mm=np.gradient(depths).tolist())


def _resample(phases: list[Plane], count: int) -> list[Plane]:
    """Give a slice `count` phases, by taking the nearest that it has to each point of its beat."""
    if len(phases) == count:
        return phases
    times = np.array([plane.time for plane in phases], float)
    if len(phases) < 3 or np.isnan(times).any() or np.median(np.diff(times)) == 0:
        times = np.arange(len(phases), dtype=float)  # they tell no interval, so take the phases as evenly spaced
    interval = np.median(np.diff(times)) if len(times) > 1 else 1
    beat_length = times[-1] + interval
    wanted_times = np.arange(count) * beat_length / count
    return [phases[abs(times - wanted).argmin()] for wanted in wanted_times]


def _read_voxels(planes: list[list[Plane]], shape: tuple[int, int, int, int]) -> np.ndarray:
    """Decode planes, given by slice and phase, into (phase, slice, y, x). Missing slices stay zero."""
    voxels = np.zeros(shape, np.float32)
    place_of = {plane.frame: place for place, phases in enumerate(planes) for plane in phases}
    for frame, image in read_images(list(place_of)):
        place = place_of[frame]
        shows_frame = [plane.frame is frame for plane in planes[place]]  # several phases, in a resampled slice
        voxels[shows_frame, place] = image
    return voxels


def _origins(stack: Candidate) -> np.ndarray:
    return np.array([phases[0].origin for phases in stack.slices])


def _slice_step(stack: Candidate, grid: SliceGrid) -> np.ndarray:
    """Find the vector in mm from one place of the grid to the next."""
    if grid.size == 1:
        return stack.normal
    origins = _origins(stack)
    return (origins[-1] - origins[0]) / (grid.size - 1)


def _flags(stack: Candidate, grid: SliceGrid, step: np.ndarray) -> list[Flag]:
    origins = _origins(stack)
    off_grid = origins - origins[0] - np.outer(grid.places, step)
    in_plane_drift = off_grid @ stack.slices[0][0].orientation.T

    flags = []
    if stack.repeated:
        flags.append(REPEATED_SLICE.flag())
    if any(len(phases) != stack.phase_count for phases in stack.slices):
        flags.append(UNEVEN_PHASES.flag())
    for place in grid.missing:
        flags.append(MISSING_SLICE.flag(place, slice=place))
    if grid.slab_mm or abs(in_plane_drift).max() > MOST_DRIFT_MM:
        flags.append(UNEVEN_SLICES.flag())
    return flags


def _mask_header(first: Plane, step: np.ndarray, shape: tuple[int, ...]) -> nibabel.Nifti1Header:
    """Describe a mask of shape (x, y, slice, phase) in the scanner's coordinates."""
    pixel_steps = first.orientation.T * (first.frame.spacing or 1)
    voxel_to_patient = np.eye(4)
    voxel_to_patient[:3] = np.column_stack([pixel_steps, step, first.origin])
    affine = PATIENT_TO_NIFTI @ voxel_to_patient

    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.uint8)
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm")
    return header
