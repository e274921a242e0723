"""Initial location modules (ILMs): the paper's anchor detector, and the default dense one."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.backbones import build_backbone
from edgewalk.networks.blocks import ConvBlock
from edgewalk.networks.unet import UNet
from edgewalk.settings.cscr import BackboneName

STRIDES = (8, 16, 32)
ANCHOR_WIDTHS = (3.0, 4.5, 7.0, 10.0)  # in strides
BOX_ASPECT = 0.4  # lesions are flat, so boxes and anchors are too
CELL = 4  # scan pixels a side in the dense ILM's maps
VOTE_UNIT = 8.0  # scan pixels


def _standardise(images: Tensor) -> Tensor:
    return (images / 64 - 1.2).contiguous(memory_format=torch.channels_last)


class Detections(NamedTuple):
    """One row an anchor. Boxes and tips are relative to it."""

    classes: Tensor  # (n, anchors, 2)
    boxes: Tensor  # (n, anchors, 4)
    tips: Tensor  # (n, anchors, side, xy)
    anchors: Tensor  # (anchors, 4): centre and size in pixels


class ContextModule(nn.Module):
    """Receptive fields of 3, 5 and 7 cells side by side."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.three, self.shared = ConvBlock(channels, channels // 2), ConvBlock(channels, channels // 4)
        self.five = ConvBlock(channels // 4, channels // 4)
        self.seven = nn.Sequential(ConvBlock(channels // 4, channels // 4), ConvBlock(channels // 4, channels // 4))

    def forward(self, maps: Tensor) -> Tensor:
        shared = self.shared(maps)
        return torch.cat([self.three(maps), self.five(shared), self.seven(shared)], 1)


class AnchorIlm(nn.Module):
    def __init__(self, backbone: BackboneName, channels: int) -> None:
        super().__init__()
        self.backbone = build_backbone(backbone)
        self.lateral = nn.ModuleList(ConvBlock(inputs, channels, kernel=1) for inputs in self.backbone.channels)
        self.smooth = nn.ModuleList(ConvBlock(channels, channels) for _ in STRIDES[:-1])
        self.heads = nn.ModuleList(
            nn.Sequential(ContextModule(channels), nn.Conv2d(channels, 10 * len(ANCHOR_WIDTHS), 1)) for _ in STRIDES
        )

    def forward(self, images: Tensor) -> Detections:
        pyramid = [
            lateral(maps) for lateral, maps in zip(self.lateral, self.backbone(_standardise(images)), strict=True)
        ]
        for level in (1, 0):
            coarse = F.interpolate(pyramid[level + 1], pyramid[level].shape[-2:])
            pyramid[level] = self.smooth[level](pyramid[level] + coarse)
        levels = [head(maps).permute(0, 2, 3, 1) for head, maps in zip(self.heads, pyramid, strict=True)]
        classes, boxes, tips = (
            torch.cat([level.reshape(len(images), -1, 10) for level in levels], 1).float().split([2, 4, 4], 2)
        )
        anchors = torch.cat([_anchors(maps, stride) for maps, stride in zip(pyramid, STRIDES, strict=True)])
        return Detections(classes, boxes, tips.unflatten(2, (2, 2)), anchors)


def _anchors(maps: Tensor, stride: int) -> Tensor:
    rows, columns = (torch.arange(size, device=maps.device) + 0.5 for size in maps.shape[-2:])
    y, x, width = torch.meshgrid(rows, columns, torch.tensor(ANCHOR_WIDTHS, device=maps.device), indexing="ij")
    return torch.stack([x, y, width, width * BOX_ASPECT], -1).reshape(-1, 4) * stride


def encode_tips(tips: Tensor, anchors: Tensor) -> Tensor:
    return (tips - anchors[..., None, :2]) / (0.1 * anchors[..., None, 2:3])


def decode_tips(offsets: Tensor, anchors: Tensor) -> Tensor:
    return anchors[..., None, :2] + offsets * 0.1 * anchors[..., None, 2:3]


class LesionMaps(NamedTuple):
    """Logits at one cell for every 4 x 4 scan pixels."""

    pocket: Tensor  # (n, y, x): evidence that the cell's column crosses a pocket
    retina: Tensor  # (n, y, x)
    fluid: Tensor  # (n, y, x)
    heat: Tensor  # (n, side, y, x): nearness of a left or right tip
    votes: Tensor  # (n, side, xy, y, x): the way from the cell's centre to that tip, in scan pixels


class DenseIlm(nn.Module):
    """Sees each pocket as a whole, as a run of columns, so that a tip cannot stray far from its lesion."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.body = UNet(1, widths, stride=2)
        self.head = nn.Conv2d(widths[0], 9, 1)
        nn.init.constant_(self.head.bias[:5], -4.0)  # type: ignore[index]

    def forward(self, half_size: Tensor) -> LesionMaps:
        maps = self.head(self.body(_standardise(half_size))).float().contiguous()
        return LesionMaps(
            maps[:, 0], maps[:, 1], maps[:, 2], maps[:, 3:5], maps[:, 5:].unflatten(1, (2, 2)) * VOTE_UNIT
        )


def cell_centres(cells: int, device: torch.device) -> Tensor:
    return torch.arange(cells, device=device) * CELL + (CELL - 1) / 2
