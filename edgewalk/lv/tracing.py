"""Stacks of slices in, contours and a mask out. No label is used."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, rasterise
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, Stack, crop_input, located_box, paper_box
from edgewalk.imaging.windows import Window
from edgewalk.lv.cine import steady
from edgewalk.lv.locating import CoarseContours, coarse_contours, find_heart, locate
from edgewalk.lv.model import LVModel
from edgewalk.lv.tracers import Trace


@dataclass
class TracedSlice:
    """In the image's own pixels."""

    sighting: CoarseContours
    trace: Trace = field(default_factory=Trace)


def upright(stack: Stack) -> tuple[np.ndarray, int]:
    """A frame and slice order fixed by the image's content, so that flipped or transposed copies look the same."""
    profiles = [stack.slices.sum(axes, dtype=float) for axes in ((0, 1), (0, 2), (1, 2))]
    x, y, z = (profile @ np.linspace(-1, 1, len(profile)) for profile in profiles)
    turn = np.diag(np.copysign(1.0, [x, y]))[:: 1 if abs(x) >= abs(y) else -1]
    return turn @ stack.frame, 1 if z >= 0 else -1


def trace_phases(model: LVModel, stacks: Sequence[Stack], agent: bool = True) -> list[list[TracedSlice]]:
    """By phase and slice. One stack is a cine of one phase."""
    frame, order = upright(stacks[0])
    stacks = [replace(stack, slices=stack.slices[::order]) for stack in stacks]
    heart = find_heart(model, stacks[0], frame)
    found = steady([coarse_contours(model, locate(model, stack, heart), heart) for stack in stacks])
    traced = [[TracedSlice(sighting) for sighting in phase] for phase in found]
    size, located, walls = model.settings.crop.size, model.settings.crop.located, model.settings.walls
    crops, targets = [], []
    for stack, phase in zip(stacks, traced, strict=True):
        for index, one in enumerate(phase):
            cavity, outer = one.sighting.cavity @ frame.T, one.sighting.outer @ frame.T if walls else NO_CONTOUR
            if len(cavity) or (located and len(outer)):
                centre, side = located_box(cavity, outer) if located else paper_box(cavity)
                window = Window.around(centre, side / size, (size, size), frame)
                crops.append(crop_input(stack.view(index, window, model.settings.neighbours), not located))
                targets.append((one, window))
    has_cavity = np.array([len(one.sighting.cavity) > 0 for one, _ in targets])
    for (one, window), trace in zip(targets, model.trace(crops, has_cavity, walls, agent), strict=True):
        cavity, outer, walk = map(window.to_image, (trace.cavity, trace.outer, trace.walk))
        one.trace = Trace(cavity, outer, walk, trace.closed)
    return [phase[::order] for phase in traced]


def mask_of(traces: Sequence[Trace], shape: tuple[int, ...]) -> np.ndarray:
    """(slice, y, x) labels."""
    mask = np.zeros((len(traces), *shape), np.uint8)
    for labels, trace in zip(mask, traces, strict=True):
        labels[rasterise(trace.outer, shape)] = MYOCARDIUM
        labels[rasterise(trace.cavity, shape)] = CAVITY
    return mask
