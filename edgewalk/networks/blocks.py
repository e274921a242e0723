"""Layers and settings that every network shares."""

from collections.abc import Iterable
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


class ConvBlock(nn.Sequential):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3, groups: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride=stride, padding=kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )


def stage_outputs(stages: Iterable[nn.Module], features: Tensor) -> list[Tensor]:
    """Run stages one after another, and keep the output of each."""
    outputs = []
    for stage in stages:
        features = stage(features)
        outputs.append(features)
    return outputs


def resize(maps: Tensor, size: int | tuple[int, ...]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear")


def fold_batch_norms(network: nn.Module) -> None:
    """Make a trained network faster. It can no longer be trained or saved."""
    for block in network.eval().modules():
        if not isinstance(block, ConvBlock):
            continue
        convolution, norm, _ = block
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):  # not folded already
            block[0] = fuse_conv_bn_eval(convolution, norm)
            block[1] = nn.Identity()


@cache
def gains_from_bf16(device_type: str) -> bool:
    """Tell whether the hardware has bfloat16. Emulated, it is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=gains_from_bf16(device.type))


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device
