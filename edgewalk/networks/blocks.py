"""Layers and settings that every network shares."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


class ConvBlock(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3, groups: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )


def resize(maps: Tensor, size: int | tuple[int, ...]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear")


def fold_batch_norms(network: nn.Module) -> None:
    """Make a trained network faster. It can no longer be trained or saved."""
    for block in network.eval().modules():
        if isinstance(block, ConvBlock) and isinstance(block[0], nn.Conv2d) and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()


@cache
def gains_from_bf16(device_type: str) -> bool:
    """Emulated bfloat16 is slower than float32, so it is used only where the hardware has it."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=gains_from_bf16(device.type))


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device
