"""An LV model: a locator, a network that reads crops and, for a tracer, its agent."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.baselines.segmenters import AttentionUNet, FCN8s, MeanShape, SmpSegmenter
from edgewalk.errors import InputError
from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.imaging.mri.stacks import in_convention
from edgewalk.lv.maps import as_batch, predict_maps
from edgewalk.lv.pin_tracer import PinTracer
from edgewalk.lv.right_ventricle import as_crops_and_maps
from edgewalk.lv.tracers import GridTracer, RadialTracer, RightTracer, Trace, Tracer, trace_without_agent
from edgewalk.models.model import Model
from edgewalk.networks.blocks import device_of
from edgewalk.networks.resnets import FirstPNet
from edgewalk.networks.unet import CROP_PLANES, SLICE_PLANES, CompactFirstPNet, Locator, Maps
from edgewalk.settings.lv import Architecture, LVModelSettings, TracerSettings

# The networks that read crops, one entry each. A network takes crops (n, planes, y, x) and returns `Maps`.
NETWORKS: dict[Architecture, Callable[[LVModelSettings, int], nn.Module]] = {
    "compact": lambda settings, planes: CompactFirstPNet(settings.network.widths, planes),
    "first_p_net": lambda settings, planes: FirstPNet(settings.network.widths[0]),
    "unet": lambda settings, planes: SmpSegmenter("unet", settings.network.widths, planes),
    "unetplusplus": lambda settings, planes: SmpSegmenter("unetplusplus", settings.network.widths, planes),
    "attention_unet": lambda settings, planes: AttentionUNet(settings.network.widths, planes),
    "fcn8s": lambda settings, planes: FCN8s(settings.network.widths, planes),
    "mean_shape": lambda settings, planes: MeanShape(settings.crop.size),
}
TRACERS: dict[str, Callable[[TracerSettings], Tracer]] = {"radial": RadialTracer, "grid": GridTracer}

# The crops of a batch are walked together, so a large batch takes little longer than a small one; memory limits it.
WALK_BATCH_PIXELS = 256 * 96 * 96
SMALLEST_WALK_BATCH = 64
RIGHT_WALK_BATCH = 256


class LVModel(Model[LVModelSettings]):
    task = "lv"
    settings_type = LVModelSettings

    def __init__(self, settings: LVModelSettings) -> None:
        super().__init__(settings)
        both_ventricles = settings.right_ventricle is not None
        locator_planes = SLICE_PLANES * settings.locator.phases_shown + settings.convention_planes
        self.locator = Locator(settings.locator.widths, locator_planes, both_ventricles)
        self.network = NETWORKS[settings.network.architecture](settings, CROP_PLANES + settings.convention_planes)
        self.tracer: Tracer | None = None
        if settings.agent:
            self.tracer = TRACERS[settings.agent.walk](settings.agent)
        self.right_tracer: RightTracer | None = None
        if settings.agent and settings.right_ventricle:
            self.right_tracer = RightTracer(settings.right_ventricle.agent_like(settings.agent))
        self.pin_tracer = PinTracer(settings.pins) if settings.pins else None
        self.convention = self.convention_named(None)  # the one that it draws in

    def convention_named(self, name: str | None) -> str | None:
        """Check a convention's name, in any letter case. None gives the default, or None if the model has just one."""
        conventions = self.settings.conventions
        if name is None:
            return conventions[0] if conventions else None
        if not conventions:
            raise InputError(f"this model draws in one way only, so it has no convention {name!r}; leave that out")
        for convention in conventions:
            if convention.lower() == name.lower():
                return convention
        raise InputError(f"this model has no convention {name!r}; choose {' or '.join(conventions)}")

    def drawing_in(self, convention: str | None) -> Self:
        """Give the same networks, told to draw in a convention. None keeps the present one."""
        if convention is None:
            return self
        model = copy.copy(self)
        model.convention = self.convention_named(convention)
        return model

    def draws(self, contour: str) -> bool:
        optional = {"epicardium": self.settings.walls, "right_ventricle": self.settings.right_ventricle is not None}
        return optional.get(contour, True)

    def drawing_like(self, convention: str | None) -> Self:
        """Draw as a set's readers or a study does, if the model has learned that, and otherwise as it does now."""
        return self.drawing_in(convention if convention in self.settings.conventions else None)

    def as_input(self, images: np.ndarray) -> Tensor:
        """Turn images (n, y, x, c) into a batch for the locator or the crop network, in the model's convention."""
        return as_batch(in_convention(images, self.convention, self.settings.conventions), device_of(self))

    def coarse_maps(self, images: Tensor, views: int) -> Tensor:
        """Give the locator's probabilities (n, contour, y, x)."""
        logits = predict_maps(self.locator, images, views, self.settings.locator.phases_shown).region
        assert logits is not None
        return logits.sigmoid()

    def maps(self, crops: Tensor) -> Maps:
        return predict_maps(self.network, crops, self.settings.network.views)

    def trace(
        self, crops: Sequence[np.ndarray], has_cavity: np.ndarray, walls: bool, agent: bool = True
    ) -> list[Trace]:
        """Trace crops, each (y, x, 4). With `agent=False` the contours come from the network's own maps."""
        batch_size = max(SMALLEST_WALK_BATCH, WALK_BATCH_PIXELS // self.settings.crop.size**2)
        traces: list[Trace] = []
        for start in range(0, len(crops), batch_size):
            batch = slice(start, start + batch_size)
            traces += self._trace_batch(crops[batch], has_cavity[batch], walls, agent)
        for trace, crop_has_cavity in zip(traces, has_cavity, strict=True):
            if not crop_has_cavity:
                trace.cavity = NO_CONTOUR
            if not walls:
                trace.outer = NO_CONTOUR
        return traces

    def _trace_batch(
        self, crops: Sequence[np.ndarray], has_cavity: np.ndarray, walls: bool, agent: bool
    ) -> list[Trace]:
        batch = self.as_input(np.stack(crops))
        maps = self.maps(batch)
        if agent and self.tracer:
            return self.tracer.trace(batch, maps, torch.from_numpy(has_cavity).to(batch.device), walls)
        return trace_without_agent(maps, self.settings.crop.size)

    def trace_right(self, planes: Sequence[np.ndarray], agent: bool = True) -> list[np.ndarray]:
        """Trace the right ventricle in crops from `cut_right`. With `agent=False`, outline the locator's map."""
        traces: list[Trace] = []
        for start in range(0, len(planes), RIGHT_WALK_BATCH):
            batch = as_batch(np.stack(planes[start : start + RIGHT_WALK_BATCH]), device_of(self))
            crops, maps = as_crops_and_maps(batch)
            if agent and self.right_tracer:
                traces += self.right_tracer.trace(crops, maps, batch.new_ones(len(batch)).bool(), walls=False)
            else:
                traces += trace_without_agent(maps, batch.shape[-1])
        return [trace.cavity for trace in traces]
