"""An LV model: a locator, a network that reads crops and, for a tracer, its agent."""

from collections.abc import Sequence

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
from edgewalk.networks.unet import CompactFirstPNet, Locator, Maps
from edgewalk.settings.lv import Architecture, LVModelSettings

PIXELS_A_WALK = 256 * 96 * 96


def build_network(architecture: Architecture, widths: Sequence[int], size: int) -> nn.Module:
    match architecture:
        case "compact":
            return CompactFirstPNet(widths)
        case "first_p_net":
            return FirstPNet(widths[0])
        case "unet" | "unetplusplus":
            return SmpSegmenter(architecture, widths)
        case "attention_unet":
            return AttentionUNet(widths)
        case "fcn8s":
            return FCN8s(widths)
        case "mean_shape":
            return MeanShape(size)


class LVModel(Model[LVModelSettings]):
    task = "lv"
    settings_type = LVModelSettings

    def __init__(self, settings: LVModelSettings) -> None:
        super().__init__(settings)
        network, agent = settings.network, settings.agent
        self.locator = Locator(settings.locator.widths)
        self.network = build_network(network.architecture, network.widths, settings.crop.size)
        self.tracer: Tracer | None = None
        if agent:
            self.tracer = {"radial": RadialTracer, "grid": GridTracer}[agent.walk](agent)

    def maps(self, crops: Tensor) -> Maps:
        return predict_maps(self.network, crops, self.settings.network.views)

    def trace(
        self, crops: Sequence[np.ndarray], has_cavity: np.ndarray, walls: bool, agent: bool = True
    ) -> list[Trace]:
        """Contours of crops, each (y, x, 4). With `agent=False` they come from the network's own maps."""
        device, size = device_of(self), self.settings.crop.size
        traces: list[Trace] = []
        per_walk = max(64, PIXELS_A_WALK // size**2)
        for start in range(0, len(crops), per_walk):
            batch = as_batch(np.stack(crops[start : start + per_walk]), device)
            if agent and self.tracer:
                wanted = torch.from_numpy(has_cavity[start : start + per_walk]).to(device)
                traces += self.tracer.trace(batch, self.maps(batch), wanted, walls)
            else:
                traces += trace_without_agent(self.maps(batch), size)
        for trace, wanted_cavity in zip(traces, has_cavity, strict=True):
            trace.cavity = trace.cavity if wanted_cavity else NO_CONTOUR
            trace.outer = trace.outer if walls else NO_CONTOUR
        return traces
