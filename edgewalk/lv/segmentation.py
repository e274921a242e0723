"""`edgewalk.segment`: a cardiac scan in, a typed result out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.contours import NO_CONTOUR, blend, polygon_area
from edgewalk.imaging.mri.inputs import read_scan, study_name
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import CAVITY, Stack, is_credible
from edgewalk.lv import doubt as lv_doubt
from edgewalk.lv.heart_view import HeartView, heart_view
from edgewalk.lv.model import LVModel
from edgewalk.lv.tracers import Trace
from edgewalk.lv.tracing import mask_of, trace_phases
from edgewalk.lv.volumes import Choices, Figures, Scale, figures_of
from edgewalk.models.loading import load_model
from edgewalk.results.doubt import DOUBTFUL_BELOW, Flag, confidence_left, flag


@dataclass
class SliceContours:
    """(x, y) in the input's pixels, along its two in-plane axes. An absent contour has no points."""

    phase: int
    slice: int
    cavity: np.ndarray
    epicardium: np.ndarray
    walk: np.ndarray  # the agent's path round the cavity, from its first point
    origin: str = "model"  # or "interpolated", or "edited"


@dataclass(kw_only=True)
class Segmentation(Figures):
    name: str
    model: dict[str, Any]
    series: list[int]  # the DICOM series used
    scale: Scale
    axes: list[int]  # which of the mask's axes are x, y and the slices
    scan_confidence: float
    scan_flags: list[Flag]  # of reading and tracing; `flags` adds those of the figures
    choices: Choices = field(default_factory=Choices)
    mask: np.ndarray = field(repr=False)  # in the input's grid: 1 cavity, 2 myocardium
    header: nibabel.Nifti1Header = field(repr=False)
    contours: list[SliceContours] = field(repr=False)
    view: HeartView = field(repr=False)
    mask_edited: bool = False

    @property
    def labels(self) -> np.ndarray:
        """The mask as (phase, slice, y, x)."""
        return self.mask.reshape((*self.mask.shape, 1, 1)[:4]).transpose(*self.axes, 3).T

    @property
    def status(self) -> str:
        return "ok" if any(len(one.cavity) for one in self.contours) else "nothing_found"

    @property
    def edited(self) -> bool:
        return self.mask_edited or self.choices != Choices()

    @property
    def flags(self) -> list[Flag]:
        return self.scan_flags + lv_doubt.figure_flags(
            np.array(self.relative_curve or [1]), self.volume_ml, self.ef_percent
        )

    @property
    def confidence(self) -> float:
        return confidence_left(self.scan_confidence, self.flags)

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    def measured(self) -> "Segmentation":
        """With the figures worked out from the mask and the choices as they now are."""
        return replace(self, **vars(figures_of(self.labels, self.scale, self.choices)))

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the files that `edgewalk segment` writes for a study."""
        from edgewalk.lv.storage import write_study
        from edgewalk.results.folders import replacing

        with replacing(Path(folder), overwrite) as partial:
            write_study(self, partial)


def segment(
    path: str | Path,
    model: str | Path | LVModel | None = None,
    *,
    spacing: Sequence[float] | None = None,
    series: Collection[int] | None = None,
    device: str = "cpu",
) -> Segmentation:
    """Trace the left ventricle in a NIfTI file, an ACDC patient folder or a DICOM folder.

    `spacing` is mm along x, y and between slices, and replaces the file's. Raises `InputError` for what cannot be read.
    """
    loaded = load_model(LVModel, model, device)
    with prefix_errors(path):
        return segment_scan(read_scan(Path(path), series), study_name(Path(path)), loaded, spacing)


def segment_scan(scan: Scan, name: str, model: LVModel, spacing: Sequence[float] | None = None) -> Segmentation:
    if spacing is not None:
        if len(spacing) not in (2, 3) or not is_credible(tuple(spacing)):
            raise InputError("--spacing takes X,Y,Z in mm, such as 1.4,1.4,10")
        between = spacing[2] if len(spacing) == 3 else scan.slice_spacing
        scan = replace(scan, spacing=(spacing[0], spacing[1]), slice_spacing=between, slab_mm=None)
    slices, *shape = scan.voxels.shape[1:]
    present = [index for index in range(slices) if index not in scan.missing]
    stacks = [Stack.from_voxels(volume[present], scan.spacing) for volume in scan.voxels]
    traced = trace_phases(model, stacks)
    sizes = [sum(polygon_area(one.trace.cavity) for one in phase) for phase in traced]
    fullest, emptiest = int(np.argmax(sizes)), int(np.argmin(sizes))
    scale, scale_flags = _scale(scan)
    traces = [[Trace() for _ in range(slices)] for _ in traced]
    if refusal := lv_doubt.refusal(traced[fullest], stacks[0].frame):
        confidence, flags = 0.0, [refusal]
    else:
        confidence, flags = lv_doubt.tracing_flags([traced[fullest], traced[emptiest]], present)
        traces = [_on_grid([one.trace for one in phase], present) for phase in traced]
    mask = np.stack([mask_of(phase, tuple(shape)) for phase in traces])
    if not refusal:
        areas = np.count_nonzero(mask[fullest] == CAVITY, axis=(1, 2))
        flags += lv_doubt.coverage_flags(areas, scale) if slices > 1 else [flag("single_slice")]
        flags += scale_flags + [flag(code) for code in scan.oddities]
    contours = [
        SliceContours(
            phase, index, trace.cavity, trace.outer, trace.walk, "model" if index in present else "interpolated"
        )
        for phase, some in enumerate(traces)
        for index, trace in enumerate(some)
        if len(trace.cavity) or len(trace.outer)
    ]
    return Segmentation(
        name=name,
        model=model.identity,
        series=scan.series,
        scale=scale,
        axes=list(scan.axes),
        scan_confidence=round(confidence, 3),
        scan_flags=flags,
        mask=scan.in_file_order(mask),
        header=scan.header,
        contours=contours,
        view=heart_view(stacks, present, [points for one in contours for points in (one.cavity, one.epicardium)]),
    ).measured()


def _scale(scan: Scan) -> tuple[Scale, list[Flag]]:
    slices = scan.voxels.shape[1]
    if not scan.spacing or (slices > 1 and not scan.slice_spacing):
        return Scale(None, None), [flag("no_spacing")]
    sizes = (*scan.spacing, scan.slice_spacing) if slices > 1 and scan.slice_spacing else scan.spacing
    if not is_credible(sizes):
        return Scale(None, None), [flag("impossible_spacing")]
    usual = all(0.5 <= size <= 2.8 for size in sizes[:2]) and all(3 <= size <= 16 for size in sizes[2:])
    slabs = scan.slab_mm or list(sizes[2:]) * slices or None
    return Scale(list(scan.spacing), slabs), [flag("unusual_spacing", " x ".join(f"{s:.3g}" for s in sizes))] * (
        not usual
    )


def _on_grid(traces: list[Trace], present: list[int]) -> list[Trace]:
    """Missing slices are filled in. Points are rounded as `contours.json` holds them, so that it and the mask agree."""
    filled = []
    for index in range(present[-1] + 1):
        after = int(np.searchsorted(present, index))
        trace = traces[after]
        if present[after] != index:
            before, share = traces[after - 1], (index - present[after - 1]) / (present[after] - present[after - 1])
            trace = Trace(
                blend(before.cavity, trace.cavity, share), blend(before.outer, trace.outer, share), NO_CONTOUR
            )
        filled.append(Trace(trace.cavity.round(2), trace.outer.round(2), trace.walk.round(2)))
    return filled
