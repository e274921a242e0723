"""The compact U-Net behind the locator, the default First-P-Net and the default ILM."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.blocks import ConvBlock, stage_outputs
from edgewalk.settings.lv import AGENT_FEATURES

SLICE_PLANES = 3  # a slice between its two neighbours
CROP_KIND_PLANE = SLICE_PLANES  # follows them in a crop, and says whether it was cut with the label
CROP_PLANES = SLICE_PLANES + 1
CONTOURS = 2
CAVITY_MAP, OUTER_MAP = range(CONTOURS)  # the channels of region maps, edge maps and masks
RIGHT_MAP = CONTOURS  # follows them in the locator's maps, if it finds the right ventricle
LOCATOR_PRIOR_LOGIT = -3.0  # most of a slice is not heart, so the locator starts at about 5%; a judgement


class Maps(NamedTuple):
    """What a network says about an image. Region and edge logits have a channel for each contour."""

    region: Tensor | None = None
    edge: Tensor | None = None
    features: Tensor | None = None


class UNet(nn.Module):
    """Skips are added, not concatenated: on a CPU the copies cost more than they gain."""

    def __init__(self, inputs: int, widths: Sequence[int], stride: int = 1) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvBlock(inputs, widths[0], stride=stride, kernel=2 * stride + 1),
            ConvBlock(widths[0], widths[0]),
        )
        self.down = nn.ModuleList(
            nn.Sequential(ConvBlock(fine, coarse, stride=2), ConvBlock(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(ConvBlock(coarse, fine) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(ConvBlock(width, width) for width in widths[:-1])

    def forward(self, images: Tensor) -> Tensor:
        *skips, features = stage_outputs([self.stem, *self.down], images)
        for level in reversed(range(len(skips))):
            skip = skips[level]
            upsampled = F.interpolate(self.narrow[level](features), skip.shape[-2:])
            features = self.merge[level](upsampled + skip)
        return features


class Locator(nn.Module):
    """Finds the cavity, the outer wall and perhaps the right ventricle in whole slices."""

    def __init__(self, widths: Sequence[int], planes: int, right_ventricle: bool) -> None:
        super().__init__()
        self.body = UNet(planes, widths)
        self.head = nn.Conv2d(widths[0], CONTOURS + right_ventricle, kernel_size=1)
        nn.init.constant_(self.head.bias, LOCATOR_PRIOR_LOGIT)  # type: ignore[arg-type]

    def forward(self, images: Tensor) -> Maps:
        return Maps(region=self.head(self.body(images)))


class CompactFirstPNet(nn.Module):
    """Region and edge maps of a crop, and the features that the agent also sees."""

    def __init__(self, widths: Sequence[int], planes: int) -> None:
        super().__init__()
        self.body = UNet(planes, widths)
        self.head = nn.Conv2d(widths[0], 2 * CONTOURS, kernel_size=1)

    def forward(self, crops: Tensor) -> Maps:
        features = self.body(crops)
        region, edge = torch.chunk(self.head(features), 2, dim=1)
        return Maps(region, edge, features[:, :AGENT_FEATURES])
