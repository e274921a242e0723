"""Stacks of slices in, contours out. No label is used."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.imaging.mri.stacks import Stack, crop_input, located_box, paper_box
from edgewalk.imaging.windows import Window
from edgewalk.lv.cine import steady
from edgewalk.lv.far_phases import with_far_phases
from edgewalk.lv.locating import CoarseContours, coarse_contours, find_heart, locate, right_outlines
from edgewalk.lv.model import LVModel
from edgewalk.lv.right_ventricle import cut_right, right_planes, right_window
from edgewalk.lv.tracers import Trace
from edgewalk.settings.lv import LVModelSettings


@dataclass
class TracedSlice:
    """The locator's contours and the final ones, in the image's own pixels."""

    coarse: CoarseContours
    trace: Trace = field(default_factory=Trace)


class Orientation(NamedTuple):
    frame: np.ndarray  # 2x2, from the image's pixels to mm along the upright axes
    slice_step: int  # -1 reverses the slices


class _Crop(NamedTuple):
    """The model's input for one slice, and the way back to that slice."""

    pixels: np.ndarray
    window: Window
    source: TracedSlice


class _RightCrop(NamedTuple):
    planes: np.ndarray
    window: Window  # within the locator's
    phase: int
    slice: int


def trace_phases(model: LVModel, stacks: Sequence[Stack], agent: bool = True) -> list[list[TracedSlice]]:
    """Locate and trace the ventricle, by phase and slice. One stack is a cine of one phase."""
    scouted = next((phase for phase, stack in enumerate(stacks) if stack.slices.any()), 0)  # the first may be blank
    frame, slice_step = upright(stacks[scouted])
    stacks = [replace(stack, slices=stack.slices[::slice_step]) for stack in stacks]
    heart = find_heart(model, stacks[scouted], frame)
    if model.settings.locator.far_phase:
        stacks = with_far_phases(stacks, heart)
    coarse_by_phase = []
    right_crops = []
    for number, stack in enumerate(stacks):
        probabilities = locate(model, stack, heart)
        coarse_by_phase.append(coarse_contours(probabilities, heart))
        if model.settings.right_ventricle:
            right_crops += _cut_right_crops(stack, number, probabilities, heart)
    phases = [[TracedSlice(coarse) for coarse in phase] for phase in steady(coarse_by_phase)]

    crops = []
    for stack, phase in zip(stacks, phases, strict=True):
        crops += _cut_crops(stack, phase, frame, model.settings)
    _trace_crops(model, crops, agent)
    for crop, outline in zip(right_crops, model.trace_right([crop.planes for crop in right_crops], agent), strict=True):
        phases[crop.phase][crop.slice].trace.right_ventricle = heart.to_image(crop.window.to_image(outline))
    return [phase[::slice_step] for phase in phases]


def trace_near(model: LVModel, stack: Stack, index: int, guide: CoarseContours) -> Trace:
    """Trace one slice round the given contours, in place of the locator's."""
    phase = [TracedSlice(CoarseContours(NO_CONTOUR, NO_CONTOUR, doubt=0, presence=0)) for _ in stack.slices]
    phase[index] = TracedSlice(guide)
    _trace_crops(model, _cut_crops(stack, phase, upright(stack).frame, model.settings), agent=True)
    return phase[index].trace


def _trace_crops(model: LVModel, crops: Sequence[_Crop], agent: bool) -> None:
    has_cavity = np.array([len(crop.source.coarse.cavity) > 0 for crop in crops])
    traces = model.trace([crop.pixels for crop in crops], has_cavity, model.settings.walls, agent)
    for crop, trace in zip(crops, traces, strict=True):
        crop.source.trace = _in_image_pixels(trace, crop.window)


def upright(stack: Stack) -> Orientation:
    """Choose an orientation from the image's content, so that flipped or transposed copies look the same."""
    x_lean = _lean(stack.slices.sum(axis=(0, 1), dtype=float))
    y_lean = _lean(stack.slices.sum(axis=(0, 2), dtype=float))
    slice_lean = _lean(stack.slices.sum(axis=(1, 2), dtype=float))
    # Each axis is made to point to its brighter end, and the one that leans more comes first.
    turn = np.diag(np.copysign(1.0, [x_lean, y_lean]))
    if abs(x_lean) < abs(y_lean):
        turn = np.flipud(turn)
    return Orientation(frame=turn @ stack.frame, slice_step=1 if slice_lean >= 0 else -1)


def _lean(profile: np.ndarray) -> float:
    """Measure how much brighter a profile is towards its end than towards its start."""
    return profile @ np.linspace(-1, 1, len(profile))


def _cut_crops(stack: Stack, phase: Sequence[TracedSlice], frame: np.ndarray, settings: LVModelSettings) -> list[_Crop]:
    crops = []
    for index, traced in enumerate(phase):
        window = _crop_window(traced.coarse, frame, settings)
        if window is not None:
            view = stack.view(index, window, settings.neighbours)
            # A model that learned only the paper's exact crops is told that this is one.
            crops.append(_Crop(crop_input(view, true_box=not settings.crop.located), window, traced))
    return crops


def _cut_right_crops(stack: Stack, phase: int, probabilities: np.ndarray, heart: Window) -> list[_RightCrop]:
    crops = []
    for index, outline in enumerate(right_outlines(probabilities)):
        if len(outline):
            window = right_window(outline)
            planes = right_planes(heart.cut(stack.slices[index]), probabilities[index])
            crops.append(_RightCrop(cut_right(planes, window), window, phase, index))
    return crops


def _crop_window(coarse: CoarseContours, frame: np.ndarray, settings: LVModelSettings) -> Window | None:
    """Place a crop round the coarse contours. Returns None where they hold nothing that this model can trace."""
    cavity_mm = coarse.cavity @ frame.T
    outer_mm = coarse.outer @ frame.T if settings.walls else NO_CONTOUR
    if settings.crop.located and (len(cavity_mm) or len(outer_mm)):
        centre_mm, side_mm = located_box(cavity_mm, outer_mm)
    elif len(cavity_mm):
        centre_mm, side_mm = paper_box(cavity_mm)
    else:
        return None
    size = settings.crop.size
    return Window.around(centre_mm, side_mm / size, (size, size), frame)


def _in_image_pixels(trace: Trace, window: Window) -> Trace:
    return Trace(
        cavity=window.to_image(trace.cavity),
        outer=window.to_image(trace.outer),
        walk=window.to_image(trace.walk),
        closed=trace.closed,
    )
