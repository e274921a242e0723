"""A stack of slices in, contours and a mask out. No label is used."""

from dataclasses import dataclass, field, replace

import numpy as np

from imaging.contours import NO_CONTOUR, rasterise
from imaging.stacks import CAVITY, MYOCARDIUM, Stack, crop_input, located_box, paper_box
from imaging.windows import Window
from pipelines.locating import Sighting, find_heart, locate, sightings
from pipelines.lv_model import LVModel
from pipelines.tracers import Trace


@dataclass
class TracedSlice:
    """In the image's own pixels."""

    sighting: Sighting
    trace: Trace = field(default_factory=Trace)


def upright(stack: Stack) -> tuple[np.ndarray, int]:
    """A frame and slice order fixed by the image's content, so that flipped or transposed copies look the same."""
    profiles = [stack.slices.sum(axes, dtype=float) for axes in ((0, 1), (0, 2), (1, 2))]
    x, y, z = (profile @ np.linspace(-1, 1, len(profile)) for profile in profiles)
    turn = np.diag(np.copysign(1.0, [x, y]))[:: 1 if abs(x) >= abs(y) else -1]
    return turn @ stack.frame, 1 if z >= 0 else -1


def trace_stack(model: LVModel, stack: Stack, agent: bool = True) -> list[TracedSlice]:
    frame, order = upright(stack)
    stack = replace(stack, slices=stack.slices[::order])
    heart = find_heart(model, stack, frame)
    found = sightings(model, locate(model, stack, heart), heart)
    return _trace_sightings(model, stack, frame, found, agent)[::order]


def _trace_sightings(
    model: LVModel, stack: Stack, frame: np.ndarray, found: list[Sighting], agent: bool
) -> list[TracedSlice]:
    size, located, walls = model.settings["crop"]["size"], model.settings["crop"]["located"], model.settings["walls"]
    traced, windows = [TracedSlice(sighting) for sighting in found], {}
    for index, sighting in enumerate(found):
        cavity, outer = sighting.cavity @ frame.T, sighting.outer @ frame.T if walls else NO_CONTOUR
        if len(cavity) or (located and len(outer)):
            centre, side = located_box(cavity, outer) if located else paper_box(cavity)
            windows[index] = Window.around(centre, side / size, (size, size), frame)
    if not windows:
        return traced
    crops = [
        crop_input(stack.view(i, window, model.settings["neighbours"]), not located) for i, window in windows.items()
    ]
    has_cavity = np.array([len(found[index].cavity) > 0 for index in windows])
    for (index, window), trace in zip(
        windows.items(), model.trace(np.stack(crops), has_cavity, walls, agent), strict=True
    ):
        traced[index].trace = Trace(*map(window.to_image, (trace.cavity, trace.outer, trace.walk)), trace.closed)
    return traced


def mask_of(traced: list[TracedSlice], shape: tuple[int, ...]) -> np.ndarray:
    """(slice, y, x) labels."""
    mask = np.zeros((len(traced), *shape), np.uint8)
    for labels, one in zip(mask, traced, strict=True):
        labels[rasterise(one.trace.outer, shape)] = MYOCARDIUM
        labels[rasterise(one.trace.cavity, shape)] = CAVITY
    return mask
