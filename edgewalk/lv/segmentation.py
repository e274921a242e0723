"""`edgewalk.segment`: a cardiac scan in, a typed result out."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, PROBABLY_WRONG, Flag, Reason
from edgewalk.imaging.contours import blend, polygon_area, rasterise
from edgewalk.imaging.mri.discovery import only_study
from edgewalk.imaging.mri.inputs import read_study
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import Stack, is_credible
from edgewalk.lv import doubt
from edgewalk.lv.answer import Answer, SliceContours, StudyImage
from edgewalk.lv.model import LVModel
from edgewalk.lv.result import Study
from edgewalk.lv.storage import StudyFolder
from edgewalk.lv.tracers import Trace
from edgewalk.lv.tracing import TracedSlice, trace_phases
from edgewalk.lv.volumes import Scale
from edgewalk.models.loading import load_model

# Of cardiac cines. Judgements, a little wider than ACDC's 0.7-1.9 mm and 5-10 mm.
USUAL_PIXEL_MM = (0.5, 2.8)
USUAL_SLICE_MM = (3, 16)

GIVE_SPACING = "so there are no millilitres. Give it with --spacing X,Y,Z."
NO_SPACING = Reason("no_spacing", 0.9, f"The file gives no usable voxel size, {GIVE_SPACING}")
IMPOSSIBLE_SPACING = Reason("impossible_spacing", PROBABLY_WRONG, f"The voxel size cannot be right, {GIVE_SPACING}")
UNUSUAL_SPACING = Reason(
    "unusual_spacing",
    DOUBTFUL,
    "The voxel size ({} mm) is unusual for a cardiac cine; check it, as volumes depend on it.",
)
SINGLE_SLICE = Reason("single_slice", FOR_INFORMATION, "One slice gives an area, but no volume or ejection fraction.")


class Segmentation(Study):
    """A study as `edgewalk.segment` returns it."""

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the files that `edgewalk segment` writes for a study. A corrected result is never overwritten."""
        target = StudyFolder(Path(folder).resolve())
        if overwrite and target.holds_result() and target.holds_corrections():
            raise InputError(f"{target.path}: holds corrections, which would be lost; save to another folder")
        target.create(self, None, overwrite)


def segment(
    path: str | Path | Sequence[str | Path],
    model: str | Path | LVModel | None = None,
    *,
    spacing: Sequence[float] | None = None,
    series: Collection[int] | None = None,
    pairs: bool = False,
    device: str = "cpu",
) -> Segmentation:
    """Trace the left ventricle in a NIfTI file, an ACDC patient folder or a DICOM folder.

    `spacing` is mm along x, y and between slices, and replaces the file's. With `pairs`, the path is a folder
    with one `X_ED` and `X_ES`, or `ed` and `es`, or is a list of the two. Raises `InputError` for what cannot be read.
    """
    check_spacing(spacing)
    loaded = load_model(LVModel, model, device)
    paths = [path] if isinstance(path, str | os.PathLike) else path
    with prefix_errors(" and ".join(map(str, paths))):
        files = only_study(paths, pairs)
        return segment_scan(read_study(files, series), files.name, loaded, spacing)


def check_spacing(spacing: Sequence[float] | None) -> None:
    if spacing is not None and (len(spacing) not in (2, 3) or not is_credible(tuple(spacing))):
        raise InputError("--spacing takes X,Y,Z in mm, such as 1.4,1.4,10")


def segment_scan(scan: Scan, name: str, model: LVModel, spacing: Sequence[float] | None = None) -> Segmentation:
    if spacing is not None:
        scan = _with_spacing(scan, spacing)
    slice_count = scan.voxels.shape[1]
    present = [index for index in range(slice_count) if index not in scan.missing]
    stacks = [Stack.from_voxels(volume[present], scan.spacing) for volume in scan.voxels]
    traced = trace_phases(model, stacks)
    scale, scale_flags = _scale(scan)

    sizes = [sum(polygon_area(one.trace.cavity) for one in phase) for phase in traced]
    fullest = int(np.argmax(sizes))
    emptiest = int(np.argmin(sizes))
    refusal = doubt.refusal(traced[fullest], stacks[0].frame)
    if refusal:
        contours = []
        confidence = 0.0
        flags = [refusal]
    else:
        contours = [one for phase, slices in enumerate(traced) for one in _phase_contours(phase, slices, present)]
        confidence, flags = doubt.tracing_flags([traced[fullest], traced[emptiest]], present)
        flags += _coverage_flags(contours, fullest, scan, scale) + scale_flags + scan.flags

    answer = Answer(
        model=model.identity,
        series=scan.series,
        scale=scale,
        shape=scan.voxels.shape,
        axes=scan.axes,
        zoom_mm=np.diag(stacks[0].frame).tolist(),
        confidence=round(confidence, 3),
        flags=flags,
        contours=contours,
        is_ed_and_es=scan.is_ed_and_es,
    )
    return Segmentation(name, answer, _image(scan, stacks, present))


def _with_spacing(scan: Scan, spacing: Sequence[float]) -> Scan:
    between = spacing[2] if len(spacing) == 3 else scan.slice_spacing
    return replace(scan, spacing=(spacing[0], spacing[1]), slice_spacing=between, slab_mm=None)


def _scale(scan: Scan) -> tuple[Scale, list[Flag]]:
    """Give the voxel size, unless it is unknown or cannot be right."""
    slice_count = scan.voxels.shape[1]
    slice_mm = scan.slice_spacing if slice_count > 1 else None
    if not scan.spacing or (slice_count > 1 and not slice_mm):
        return Scale(None, None), [NO_SPACING.flag()]
    sizes = (*scan.spacing, slice_mm) if slice_mm else scan.spacing
    if not is_credible(sizes):
        return Scale(None, None), [IMPOSSIBLE_SPACING.flag()]
    even_slabs = [slice_mm] * slice_count if slice_mm else None
    scale = Scale(list(scan.spacing), scan.slab_mm or even_slabs)
    usual_pixels = all(USUAL_PIXEL_MM[0] <= size <= USUAL_PIXEL_MM[1] for size in scan.spacing)
    usual_slices = not slice_mm or USUAL_SLICE_MM[0] <= slice_mm <= USUAL_SLICE_MM[1]
    if usual_pixels and usual_slices:
        return scale, []
    return scale, [UNUSUAL_SPACING.flag(" x ".join(f"{size:.3g}" for size in sizes))]


def _phase_contours(phase: int, traced: Sequence[TracedSlice], present: list[int]) -> list[SliceContours]:
    """Number one phase's contours by the scan's slices, and fill in those that are missing from their neighbours."""
    contours = []
    for index in range(present[-1] + 1):
        after = int(np.searchsorted(present, index))
        trace = traced[after].trace
        if present[after] != index:
            before = traced[after - 1].trace
            share = (index - present[after - 1]) / (present[after] - present[after - 1])
            trace = Trace(blend(before.cavity, trace.cavity, share), blend(before.outer, trace.outer, share))
        if len(trace.cavity) or len(trace.outer):
            contours.append(
                SliceContours(
                    phase=phase,
                    slice=index,
                    cavity=trace.cavity,
                    epicardium=trace.outer,
                    walk=trace.walk,
                    origin="model" if index in present else "interpolated",
                )
            )
    return contours


def _coverage_flags(contours: Sequence[SliceContours], phase: int, scan: Scan, scale: Scale) -> list[Flag]:
    _, slice_count, *shape = scan.voxels.shape
    if slice_count == 1:
        return [SINGLE_SLICE.flag()]
    areas = np.zeros(slice_count, int)
    for one in contours:
        if one.phase == phase:
            areas[one.slice] = np.count_nonzero(rasterise(one.cavity, tuple(shape)))
    return doubt.coverage_flags(areas, scale)


def _image(scan: Scan, stacks: Sequence[Stack], present: list[int]) -> StudyImage:
    pixels = np.zeros(scan.voxels.shape, np.uint8)
    for phase, stack in zip(pixels, stacks, strict=True):
        phase[present] = stack.slices * 255 + 0.5
    return StudyImage(pixels, scan.header)
