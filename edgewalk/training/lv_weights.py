"""Fitting an LV model's weights to a model that has other conventions, or another number of ventricles or phases."""

import torch
from torch import Tensor, nn

from edgewalk.lv.model import LVModel
from edgewalk.networks.unet import CONTOURS, CROP_PLANES, SLICE_PLANES


def adapted_weights(first: LVModel, model: LVModel) -> dict[str, Tensor]:
    """Give those of `model`'s tensors that `first` cannot give as they are. What it never learned starts afresh."""
    offered, needed = first.state_dict(), model.state_dict()
    adapted = {}
    image_planes = {"locator": SLICE_PLANES * first.settings.locator.phases_shown, "network": CROP_PLANES}
    for network, planes in image_planes.items():  # the conventions' planes follow them
        name = _first_kernel(first, network)
        if name and offered[name].shape[1] == planes + first.settings.convention_planes:  # some read the slices alone
            adapted[name] = _for_conventions(offered[name], planes, first, model)
    if first.settings.locator.far_phase != model.settings.locator.far_phase:
        name = str(_first_kernel(first, "locator"))
        adapted[name] = _for_phases(adapted[name], model.settings.locator.far_phase)
    for name in ("locator.head.weight", "locator.head.bias"):
        if len(offered[name]) != len(needed[name]):
            adapted[name] = _with_left_ventricle_of(offered[name], needed[name])
    if not first.right_tracer:
        adapted |= {name: tensor for name, tensor in needed.items() if name.startswith("right_tracer.")}
    # The pin agent learns the errors of the networks as they end up, so it always starts afresh.
    return adapted | {name: tensor for name, tensor in needed.items() if name.startswith("pin_tracer.")}


def _first_kernel(model: LVModel, network: str) -> str | None:
    layers = model.get_submodule(network).named_modules(prefix=network)
    return next((f"{name}.weight" for name, layer in layers if isinstance(layer, nn.Conv2d)), None)


def _for_conventions(kernel: Tensor, planes: int, first: LVModel, model: LVModel) -> Tensor:
    """Give each convention the plane that it had. A new one starts as the old default, which has none.

    Planes count from the new default's. That one only adds a constant, which the batch norm after it takes off.
    """
    nothing = torch.zeros_like(kernel[:, :1])
    learned = {name: kernel[:, [planes + index]] for index, name in enumerate(first.settings.conventions[1:])}
    own = [learned.get(name, nothing) for name in model.settings.conventions]
    return torch.cat([kernel[:, :planes], *(plane - own[0] for plane in own[1:])], dim=1)


def _for_phases(kernel: Tensor, far_phase: bool) -> Tensor:
    """Add or take away the far phase's planes. A lone phase, which is shown as its own far one, keeps its answer."""
    own, rest = kernel[:, :SLICE_PLANES], kernel[:, SLICE_PLANES:]
    if far_phase:
        return torch.cat([own, torch.zeros_like(own), rest], dim=1)
    return torch.cat([own + rest[:, :SLICE_PLANES], rest[:, SLICE_PLANES:]], dim=1)


def _with_left_ventricle_of(offered: Tensor, fresh: Tensor) -> Tensor:
    if offered.shape[1:] != fresh.shape[1:]:
        return offered  # of another width, and so refused
    return torch.cat([offered[:CONTOURS], fresh[CONTOURS:]])
