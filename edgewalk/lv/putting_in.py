"""Tracing a slice that the locator left out, once a user says that it belongs to the ventricle."""

from collections.abc import Sequence

from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.lv.answer import SliceContours
from edgewalk.lv.locating import CoarseContours
from edgewalk.lv.model import LVModel
from edgewalk.lv.result import Study
from edgewalk.lv.tracing import trace_near
from edgewalk.models.loading import load_model


def trace_slice(study: Study, index: int, phases: Sequence[int], model: str | None) -> list[SliceContours]:
    """Have the agent trace the slice in these phases, looking where the slice beside it has its cavity."""
    loaded = load_model(LVModel, model, "cpu").drawing_like(study.convention)
    contours = []
    for phase in phases:
        guide = _nearest_cavity(study, phase, index)
        stack = Stack(study.image.pixels[phase].astype("float32") / 255, study.answer.zoom_mm)
        trace = trace_near(loaded, stack, index, CoarseContours(guide.cavity, guide.epicardium, doubt=0, presence=1))
        if not len(trace.cavity):
            raise InputError(f"no cavity could be traced in slice {index}, phase {phase}; paint it in the mask")
        contours.append(
            SliceContours(
                phase=phase, slice=index, cavity=trace.cavity, epicardium=trace.outer, walk=trace.walk, origin="put in"
            )
        )
    return contours


def _nearest_cavity(study: Study, phase: int, index: int) -> SliceContours:
    with_cavity = [one for one in study.contours if one.phase == phase and len(one.cavity)]
    if not with_cavity:
        raise InputError(f"phase {phase} has no cavity to go by; paint one in the mask")
    return min(with_cavity, key=lambda one: abs(one.slice - index))
