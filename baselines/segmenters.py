"""Segmentation networks that stand where First-P-Net and its agent would."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.blocks import ConvBlock, resize
from edgewalk.networks.unet import Maps

PLANES, REGIONS = 4, 2


def _double(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(ConvBlock(inputs, outputs), ConvBlock(outputs, outputs))


class SmpSegmenter(nn.Module):
    """U-Net or UNet++ from segmentation-models-pytorch, on a ResNet-18 encoder with random weights."""

    def __init__(self, architecture: str, widths: Sequence[int]) -> None:
        import segmentation_models_pytorch as smp

        super().__init__()
        self.multiple = 2 ** len(widths)
        self.network = smp.create_model(
            architecture, "resnet18", None, PLANES, REGIONS, encoder_depth=len(widths), decoder_channels=widths[::-1]
        )
        for unused in range(len(widths), 5):  # smp keeps the stages below its depth, and DDP refuses idle weights
            setattr(self.network.encoder, f"layer{unused}", nn.Identity())

    def forward(self, crops: Tensor) -> Maps:
        size = crops.shape[-1]
        padding = -size % self.multiple
        return Maps(region=self.network(F.pad(crops, (0, padding, 0, padding)))[..., :size, :size])


class AttentionGate(nn.Module):
    """Additive attention: the coarser level decides how much of each skip pixel passes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.from_skip = nn.Conv2d(channels, channels // 2, 1, bias=False)
        self.from_gate = nn.Conv2d(channels, channels // 2, 1)
        self.score = nn.Conv2d(channels // 2, 1, 1)

    def forward(self, skip: Tensor, gate: Tensor) -> Tensor:
        return skip * self.score(F.relu(self.from_skip(skip) + self.from_gate(gate))).sigmoid()


class AttentionUNet(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(_double(a, b) for a, b in pairwise([PLANES, *widths]))
        self.narrow = nn.ModuleList(ConvBlock(b, a) for a, b in pairwise(widths))
        self.gates = nn.ModuleList(AttentionGate(width) for width in widths[:-1])
        self.merge = nn.ModuleList(_double(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], REGIONS, 1)

    def forward(self, crops: Tensor) -> Maps:
        skips: list[Tensor] = []
        for stage in self.encoder:
            skips.append(stage(F.max_pool2d(skips[-1], 2) if skips else crops))
        maps = skips.pop()
        for level in reversed(range(len(skips))):
            coarse = F.interpolate(self.narrow[level](maps), skips[level].shape[-2:])
            maps = self.merge[level](torch.cat([self.gates[level](skips[level], coarse), coarse], 1))
        return Maps(region=self.head(maps))


class FCN8s(nn.Module):
    """Five VGG-style stages; scores at strides 32, 16 and 8 are fused, then upsampled eight times."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(_double(a, b), nn.MaxPool2d(2, ceil_mode=True)) for a, b in pairwise([PLANES, *widths])
        )
        self.top = nn.Sequential(ConvBlock(widths[-1], 2 * widths[-1]), ConvBlock(2 * widths[-1], widths[-1], kernel=1))
        self.scores = nn.ModuleList(nn.Conv2d(width, REGIONS, 1) for width in widths[-3:])

    def forward(self, crops: Tensor) -> Maps:
        pooled = [crops]
        for stage in self.stages:
            pooled.append(stage(pooled[-1]))
        fused = self.scores[2](self.top(pooled[-1]))
        for level in (1, 0):
            finer = self.scores[level](pooled[level - 3])
            fused = finer + resize(fused, finer.shape[-2:])
        return Maps(region=resize(fused, crops.shape[-2:]))


class MeanShape(nn.Module):
    """The mean training mask of each kind of crop. It never reads the image."""

    total: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("total", torch.zeros(2, REGIONS, size, size))
        self.register_buffer("count", torch.zeros(2))
        self.unused = nn.Parameter(torch.zeros(()))  # lets the training loop treat it like any network

    def learn(self, crops: Tensor, masks: Tensor) -> None:
        kind = crops[:, 3, 0, 0].long()
        self.total.index_add_(0, kind, masks)
        self.count.index_add_(0, kind, torch.ones_like(kind, dtype=torch.float))

    def forward(self, crops: Tensor) -> Maps:
        mean = self.total / self.count.clamp(min=1)[:, None, None, None]
        return Maps(region=torch.logit(mean, 1e-4)[crops[:, 3, 0, 0].long()] + 0 * self.unused)
