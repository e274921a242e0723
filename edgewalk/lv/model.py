"""An LV model: a locator, a network that reads crops and, for a tracer, its agent."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.baselines.segmenters import AttentionUNet, FCN8s, MeanShape, SmpSegmenter
from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.lv.maps import as_batch, predict_maps
from edgewalk.lv.tracers import GridTracer, RadialTracer, Trace, Tracer, trace_without_agent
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


class LVModel(Model[LVModelSettings]):
    task = "lv"
    settings_type = LVModelSettings

    def __init__(self, settings: LVModelSettings) -> None:
        super().__init__(settings)
        both_ventricles = settings.right_ventricle is not None
        self.locator = Locator(settings.locator.widths, SLICE_PLANES + settings.convention_planes, both_ventricles)
        self.network = NETWORKS[settings.network.architecture](settings, CROP_PLANES + settings.convention_planes)
        self.tracer: Tracer | None = None
        if settings.agent:
            self.tracer = TRACERS[settings.agent.walk](settings.agent)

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
        device = device_of(self)
        batch = as_batch(np.stack(crops), device)
        maps = self.maps(batch)
        if agent and self.tracer:
            return self.tracer.trace(batch, maps, torch.from_numpy(has_cavity).to(device), walls)
        return trace_without_agent(maps, self.settings.crop.size)
