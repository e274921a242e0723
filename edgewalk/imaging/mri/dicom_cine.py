"""A DICOM stack as a scan on a regular grid."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np

from edgewalk.errors import InputError
from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, PROBABLY_WRONG, Flag, Reason
from edgewalk.imaging.dicom.frames import read_frames, read_images
from edgewalk.imaging.dicom.layout import MOST_DRIFT_MM, Layout, in_plane, is_in_line
from edgewalk.imaging.dicom.left_out import left_out_flags
from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.dicom.series import listed
from edgewalk.imaging.dicom.stacks import Choice, choose_stack
from edgewalk.imaging.dicom.timing import is_one_beat, resample
from edgewalk.imaging.limits import check_mri_size
from edgewalk.imaging.mri.dicom_beat import beat_flags, leave_out_broken_slices
from edgewalk.imaging.mri.dicom_body import body_of
from edgewalk.imaging.mri.scan import MOST_SHEAR, SHEARED_STACK, Scan

PATIENT_TO_NIFTI = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM's axes point left and back, NIfTI's right and forwards
WHOLE_STEP_WITHIN = 0.15  # a gap's distance from a whole number of steps, to still lie on an even grid; a judgement

REPEATED_SLICE = Reason(
    "repeated_slice", 0.95, "A slice was acquired more than once; the last complete one is used. Left out: {}."
)
MISSING_SLICE = Reason(
    "missing_slice", DOUBTFUL, "Slice {} is missing; its contours are interpolated from its neighbours."
)
UNEVEN_SLICES = Reason(
    "uneven_slices",
    0.8,
    "Slices are unevenly spaced or shifted. Volumes allow for it; the mask's affine is approximate.",
)
RESAMPLED_SLICES = Reason(
    "resampled_slices", 0.95, "Series {} has another field of view or pixel size, and is resampled to the others' grid."
)
NOT_CINE = Reason(
    "not_cine", PROBABLY_WRONG, "By its header this is {}, not a cine; volumes on such images can be far off."
)
NOT_A_BEAT = Reason(
    "not_a_beat",
    FOR_INFORMATION,
    "Its images are not phases of one heartbeat, so there is no EF.",
    withholds="beat",
)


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
    with warnings.catch_warnings(action="ignore"):  # pydicom's warning about an invalid value quotes it
        return _scan_of(choose_stack(frames, series))


def _scan_of(choice: Choice) -> Scan:
    stack = choice.stack
    # Before any slice is left out, so that these numbers pick the same images again.
    series = choice.names(stack.series)
    broken_flags = leave_out_broken_slices(choice)
    layout = Layout.of([phases[0] for phases in stack.slices])
    stack.normal = layout.model.normal
    stack.slices.sort(key=stack.depth)
    grid = _fit_grid(stack.depths)
    phase_count = stack.phase_count
    for size in {phases[0].size for phases in stack.slices}:
        check_mri_size(*size, grid.size * phase_count)

    planes: list[list[Plane]] = [[] for _ in range(grid.size)]
    for place, phases in zip(grid.places, stack.slices, strict=True):
        planes[place] = resample(phases, phase_count)
    voxels = _read_voxels(planes, layout)

    origins = np.array([layout.origin_of(phases[0]) for phases in stack.slices])
    step = (origins[-1] - origins[0]) / (grid.size - 1) if grid.size > 1 else stack.normal
    flags = [
        *_kind_flags(choice),
        *_source_flags(choice, grid, layout),
        *beat_flags(stack),
        *broken_flags,
        *_grid_flags(grid, origins, step, layout.model),
        *left_out_flags(choice),
    ]
    return Scan(
        voxels,
        spacing=layout.model.spacing,
        slice_spacing=float(step @ stack.normal) if grid.size > 1 else None,
        axes=(0, 1, 2),
        header=_mask_header(layout.model, origins[0], step, voxels.T.shape),
        series=series,
        flags=flags,
        body=body_of(stack.slices),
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


def _read_voxels(planes: list[list[Plane]], layout: Layout) -> np.ndarray:
    """Decode planes, given by slice and phase, into (phase, slice, y, x). Missing slices stay zero."""
    width, height = layout.model.size
    voxels = np.zeros((len(planes[0]), len(planes), height, width), np.float32)
    source_of = {plane.frame: (plane, place) for place, phases in enumerate(planes) for plane in phases}
    for frame, image in read_images(list(source_of)):
        plane, place = source_of[frame]
        shows_frame = [shown is plane for shown in planes[place]]  # several phases, in a resampled slice
        voxels[shows_frame, place] = layout.on_grid(plane, image)
    return voxels


def _kind_flags(choice: Choice) -> list[Flag]:
    """Flag a series that is measured only because the user has named it."""
    stack = choice.stack
    if not stack.kind:
        return []
    if stack.is_cine and not is_one_beat(stack.usual_slice):
        return [NOT_CINE.flag(stack.kind), NOT_A_BEAT.flag()]
    return [NOT_CINE.flag(stack.kind)]


def _source_flags(choice: Choice, grid: SliceGrid, layout: Layout) -> list[Flag]:
    """Say which images gave way to others, and which were resampled."""
    stack = choice.stack
    flags = []
    if stack.superseded:
        depths = stack.depths
        counts = Counter(
            (grid.places[abs(depths - stack.depth([plane])).argmin()], plane.series) for plane in stack.superseded
        )
        tries = [
            f"{count} of the images of slice {place} in series {listed(choice.names([series]))}"
            for (place, series), count in sorted(counts.items())
        ]
        flags.append(REPEATED_SLICE.flag("; ".join(tries)))
    if resampled := {phases[0].series for phases in stack.slices if not layout.is_native(phases[0])}:
        flags.append(RESAMPLED_SLICES.flag(listed(choice.names(resampled))))
    return flags


def _grid_flags(grid: SliceGrid, origins: np.ndarray, step: np.ndarray, model: Plane) -> list[Flag]:
    flags = [MISSING_SLICE.flag(place, slice=place) for place in grid.missing]
    is_straight = is_in_line(origins, model.normal)
    if grid.slab_mm or not is_straight:
        flags.append(UNEVEN_SLICES.flag())
    lean_mm = np.linalg.norm(in_plane(step, model.normal))
    leans = is_straight and lean_mm > MOST_SHEAR * (step @ model.normal) and lean_mm * (grid.size - 1) > MOST_DRIFT_MM
    along_x, along_y = model.orientation
    if leans or abs(along_x @ along_y) > MOST_SHEAR:
        flags.append(SHEARED_STACK.flag())
    return flags


def _mask_header(model: Plane, origin: np.ndarray, step: np.ndarray, shape: tuple[int, ...]) -> nibabel.Nifti1Header:
    """Describe a mask of shape (x, y, slice, phase) in the scanner's coordinates."""
    voxel_to_patient = np.eye(4)
    voxel_to_patient[:3] = np.column_stack([model.pixel_steps.T, step, origin])
    affine = PATIENT_TO_NIFTI @ voxel_to_patient

    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.uint8)
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm")
    return header
