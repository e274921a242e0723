"""The compact U-Net behind the locator, the default First-P-Net and the default ILM."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.blocks import ConvBlock
from edgewalk.settings.lv import AGENT_FEATURES


class Maps(NamedTuple):
    """What a network says about an image. Region and edge logits have a channel for each contour."""

    region: Tensor | None = None
    edge: Tensor | None = None
    features: Tensor | None = None


class UNet(nn.Module):
    """Skips are added, not concatenated: on a CPU the copies cost more than they gain."""

    def __init__(self, inputs: int, widths: Sequence[int], stride: int = 1) -> None:
        super().__init__()
        self.stem = nn.Sequential(ConvBlock(inputs, widths[0], stride, 2 * stride + 1), ConvBlock(widths[0], widths[0]))
        self.down = nn.ModuleList(nn.Sequential(ConvBlock(a, b, 2), ConvBlock(b, b)) for a, b in pairwise(widths))
        self.narrow = nn.ModuleList(ConvBlock(b, a) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(ConvBlock(width, width) for width in widths[:-1])

    def forward(self, images: Tensor) -> Tensor:
        skips = [self.stem(images)]
        for down in self.down:
            skips.append(down(skips[-1]))
        maps = skips.pop()
        for level in reversed(range(len(skips))):
            coarse = F.interpolate(self.narrow[level](maps), skips[level].shape[-2:])
            maps = self.merge[level](coarse + skips[level])
        return maps


class Locator(nn.Module):
    """Finds the cavity and the outer wall in whole slices."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.body = UNet(3, widths)
        self.head = nn.Conv2d(widths[0], 2, 1)
        nn.init.constant_(self.head.bias, -3.0)  # type: ignore[arg-type]

    def forward(self, images: Tensor) -> Maps:
        return Maps(region=self.head(self.body(images)))


class CompactFirstPNet(nn.Module):
    """Region and edge maps of a crop, and the features that the agent also sees."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.body = UNet(4, widths)
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, crops: Tensor) -> Maps:
        features = self.body(crops)
        region, edge = torch.chunk(self.head(features), 2, 1)
        return Maps(region, edge, features[:, :AGENT_FEATURES])
