"""`edgewalk.segment`: a cardiac scan in, a typed result out."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, PROBABLY_WRONG, WORTH_A_LOOK, Flag, Reason
from edgewalk.imaging.contours import polygon_area, rasterise
from edgewalk.imaging.mri.discovery import only_study
from edgewalk.imaging.mri.inputs import read_study
from edgewalk.imaging.mri.padding import picture_area
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import grey_levels, is_credible
from edgewalk.imaging.mri.time_axis import slices_are_phases
from edgewalk.lv import doubt
from edgewalk.lv.answer import Answer, SliceContours, StudyImage
from edgewalk.lv.body import given_body
from edgewalk.lv.bridging import Tracing, Usable, bridging_flags, trace_scan
from edgewalk.lv.collapses import mend
from edgewalk.lv.corrections import Point
from edgewalk.lv.leeway import leeway_of
from edgewalk.lv.long_axis import is_long_axis
from edgewalk.lv.model import LVModel
from edgewalk.lv.pinning import retracer_for, set_pins
from edgewalk.lv.pins import place_in
from edgewalk.lv.result import Study
from edgewalk.lv.storage import StudyFolder
from edgewalk.lv.synchrony import synchrony_flags
from edgewalk.lv.volumes import Scale, stray_phases
from edgewalk.models.loading import load_model
from edgewalk.results.record import Record

# Of cardiac cines. Judgements, a little wider than ACDC's 0.7-1.9 mm and 5-10 mm.
USUAL_PIXEL_MM = (0.5, 2.8)
USUAL_SLICE_MM = (3, 16)

GIVE_SPACING = "so there are no millilitres. Give it with --spacing X,Y,Z."
NO_SPACING = Reason("no_spacing", WORTH_A_LOOK, f"The file gives no usable voxel size, {GIVE_SPACING}")
IMPOSSIBLE_SPACING = Reason("impossible_spacing", PROBABLY_WRONG, f"The voxel size cannot be right, {GIVE_SPACING}")
UNUSUAL_SPACING = Reason(
    "unusual_spacing",
    DOUBTFUL,
    "The voxel size ({} mm) is unusual for a cardiac cine; check it, as volumes depend on it.",
)
SINGLE_SLICE = Reason("single_slice", FOR_INFORMATION, "One slice gives an area, but no volume or ejection fraction.")
LONE_SLICE = Reason(
    "lone_slice",
    PROBABLY_WRONG,
    "Only slice {} holds a picture of its own, so there is no volume. Save it alone to get its area.",
    withholds="volumes",
)
TIME_AS_SLICES = Reason(
    "time_as_slices",
    PROBABLY_WRONG,
    "The heart's surroundings do not change from slice to slice, so these are phases of one slice and there is no "
    "volume. Save the scan as (x, y, slice, time).",
    withholds="volumes",
)


class Segmentation(Study):
    """A study as `edgewalk.segment` returns it."""

    traced_by: LVModel | None = None  # it also retraces through pins; None leaves that to the shipped model

    def pin(self, phase: int, slice: int, point: Sequence[float], contour: str = "cavity") -> Self:
        """Return the study with a contour retraced by the agent through this (x, y) and its earlier pins.

        `contour` is "cavity", "epicardium" or "right_ventricle"; a slice that has none gets one. The correction is
        carried to the neighbouring phases that share the fault. Raises `InputError` for a pin that cannot be right.
        """
        return self.with_pins(phase, slice, [*self.pins_at(phase, slice, contour), point], contour)

    def with_pins(self, phase: int, slice: int, points: Sequence[Sequence[float]], contour: str = "cavity") -> Self:
        """Return the study with exactly these pins on a contour, to move or remove some. With none it is put back."""
        place = place_in(self.answer.shape, phase, slice, contour)
        if not len(points) and not self.pins.points.get(place):
            return self
        return self.corrected([set_pins(self, place, points, retracer_for(self, place.contour, self.traced_by))])

    def pins_at(self, phase: int, slice: int, contour: str = "cavity") -> list[Point]:
        return list(self.pins.points.get(place_in(self.answer.shape, phase, slice, contour), ()))

    def with_record(self, record: Record) -> Self:
        study = super().with_record(record)
        study.traced_by = self.traced_by
        return study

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
    convention: str | None = None,
    height: float | None = None,
    weight: float | None = None,
    heart_rate: float | None = None,
    device: str = "cpu",
) -> Segmentation:
    """Trace the ventricles in a NIfTI file, an ACDC patient folder or a DICOM folder.

    `spacing` is mm along x, y and between slices, and replaces the file's. With `pairs`, the path is a folder
    with one `X_ED` and `X_ES`, or `ed` and `es`, or is a list of the two. `convention` names the readers
    whose way of drawing is followed: "acdc" or "mnms" for the shipped weights.
    `height` in cm, `weight` in kg and `heart_rate` in beats a minute replace the file's.
    Raises `InputError` for what cannot be read.
    """
    check_spacing(spacing)
    body = given_body(height, weight, heart_rate)
    loaded = load_model(LVModel, model, device).drawing_in(convention)
    paths = [path] if isinstance(path, str | os.PathLike) else path
    with prefix_errors(" and ".join(map(str, paths))):
        files = only_study(paths, pairs)
        scan = read_study(files, series)
        return segment_scan(replace(scan, body=scan.body | body), files.name, loaded, spacing)


def check_spacing(spacing: Sequence[float] | None) -> None:
    if spacing is not None and (len(spacing) not in (2, 3) or not is_credible(tuple(spacing))):
        raise InputError("--spacing takes X,Y,Z in mm, such as 1.4,1.4,10")


def segment_scan(
    scan: Scan,
    name: str,
    model: LVModel,
    spacing: Sequence[float] | None = None,
    agent: bool = True,
    convention: str | None = None,
) -> Segmentation:
    """Trace a scan that has been read. With `agent=False` the contours come from the network's own maps."""
    model = model.drawing_in(convention)
    if spacing is not None:
        scan = _with_spacing(scan, spacing)
    rows, columns = picture_area(scan.voxels)
    voxels = scan.voxels[..., rows, columns]
    tracing = trace_scan(model, voxels, scan.spacing, scan.missing, agent)
    frame = tracing.stacks[0].frame
    scale, scale_flags = _scale(scan)

    sizes = np.array([sum(polygon_area(one.trace.cavity) for one in phase) for phase in tracing.traced])
    fullest = int(sizes.argmax())
    refusal = _refusal(model, tracing, fullest)
    leeway = None
    strays = []
    if refusal:
        contours = []
        confidence = 0.0
        flags = [refusal]
    else:
        found = _phases_with_ventricle(tracing)
        emptiest = found[sizes[found].argmin()]
        corner = np.array([columns.start, rows.start])
        contours = [one for phase in found for one in _phase_contours(tracing, phase, corner)]
        contours, mended = mend(contours, *scan.voxels.shape[:2])
        if len(voxels) > 1 and len(tracing.usable.slices) > 1:
            strays = stray_phases(_cavity_sizes(contours, len(voxels)))
            if calibration := model.settings.calibration:
                leeway = leeway_of(tracing, contours, mended, calibration, model.convention)
        extremes = {phase: tracing.traced[phase] for phase in (fullest, emptiest)}
        confidence, flags = doubt.tracing_flags(extremes, tracing.usable.slices, has_range=leeway is not None)
        if slices_are_phases(voxels[:, tracing.usable.slices]):
            flags.append(TIME_AS_SLICES.flag())
        else:
            flags += _stack_flags(tracing.usable, contours, found, fullest, scan, scale) + scale_flags
        flags += mended + scan.flags

    answer = Answer(
        model=model.identity,
        series=scan.series,
        scale=scale,
        shape=scan.voxels.shape,
        axes=scan.axes,
        zoom_mm=np.diag(frame).tolist(),
        confidence=round(confidence, 3),
        flags=flags,
        contours=contours,
        is_ed_and_es=scan.is_ed_and_es,
        body=scan.body,
        has_right_ventricle=model.settings.right_ventricle is not None,
        stray_phases=strays,
        leeway=leeway,
        convention=model.convention,
    )
    study = Segmentation(name, answer, _image(scan, voxels, tracing.usable))
    study.traced_by = model
    return study


def _cavity_sizes(contours: Sequence[SliceContours], phase_count: int) -> np.ndarray:
    return np.bincount([one.phase for one in contours], [polygon_area(one.cavity) for one in contours], phase_count)


def _with_spacing(scan: Scan, spacing: Sequence[float]) -> Scan:
    between = spacing[2] if len(spacing) == 3 else scan.slice_spacing
    return replace(scan, spacing=(spacing[0], spacing[1]), slice_spacing=between, slab_mm=None)


def _scale(scan: Scan) -> tuple[Scale, list[Flag]]:
    """Give the voxel size, unless it is unknown or cannot be right."""
    slice_count = scan.voxels.shape[1]
    slice_mm = scan.slice_spacing if slice_count > 1 else None
    if not scan.spacing or (slice_count > 1 and not slice_mm):
        return Scale(None, None), [scan.spacing_conflict or NO_SPACING.flag()]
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


def _refusal(model: LVModel, tracing: Tracing, fullest: int) -> Flag | None:
    """Give the reason, if any, not to measure what was found."""
    stack = tracing.stacks[fullest]
    if not doubt.is_ventricle(tracing.traced[fullest], stack.frame) or doubt.is_fleeting(tracing.traced):
        return doubt.NO_VENTRICLE.flag()
    if is_long_axis(model, stack, tracing.traced[fullest]):
        return doubt.NOT_SHORT_AXIS.flag()
    return None


def _phases_with_ventricle(tracing: Tracing) -> list[int]:
    """Leave out the phases in which the networks only guess. A lone slice may rightly leave the ventricle."""
    if len(tracing.usable.slices) == 1:
        return list(range(len(tracing.traced)))
    return [phase for phase, traced in enumerate(tracing.traced) if not doubt.is_guess(traced)]


def _phase_contours(tracing: Tracing, phase: int, corner: np.ndarray) -> list[SliceContours]:
    """Place one phase's contours in the scan, where the traced part has its first pixel at `corner`."""
    return [
        SliceContours(
            phase=phase,
            slice=index,
            cavity=trace.cavity + corner,
            epicardium=trace.outer + corner,
            walk=trace.walk + corner,
            right_ventricle=trace.right_ventricle + corner,
            origin="model" if tracing.usable.lenders[phase, index] == phase else "interpolated",
        )
        for index, trace in tracing.traces(phase).items()
        if len(trace.cavity) or len(trace.outer) or len(trace.right_ventricle)
    ]


def _stack_flags(
    usable: Usable, contours: Sequence[SliceContours], found: list[int], fullest: int, scan: Scan, scale: Scale
) -> list[Flag]:
    """Flag what is wrong with the slices as a stack: their number, their gaps, their reach and their timing."""
    phase_count, slice_count, *shape = scan.voxels.shape
    areas = np.zeros((phase_count, slice_count), int)
    for one in contours:
        areas[one.phase, one.slice] = np.count_nonzero(rasterise(one.cavity, tuple(shape)))
    flags = bridging_flags(usable, areas)
    if slice_count == 1:
        return [*flags, SINGLE_SLICE.flag()]
    if len(usable.slices) == 1:
        return [*flags, LONE_SLICE.flag(usable.slices[0])]

    covered = slice(usable.slices[0], usable.slices[-1] + 1)
    covered_scale = replace(scale, slab_mm=scale.slab_mm and scale.slab_mm[covered])
    flags += doubt.coverage_flags(areas[fullest, covered], covered_scale, doubt.starts_at_apex(contours))
    return flags + synchrony_flags(areas[found])


def _image(scan: Scan, picture: np.ndarray, usable: Usable) -> StudyImage:
    """Keep every image, traced or not, so that a reader can see what was wrong with it."""
    pixels = np.zeros(scan.voxels.shape, np.uint8)
    for phase, volume in enumerate(scan.voxels):
        pixels[phase] = grey_levels(volume, like=usable.shown(picture, phase)) * 255 + 0.5
    return StudyImage(pixels, scan.header)
