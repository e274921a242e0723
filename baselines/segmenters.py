"""Segmentation networks that stand where First-P-Net and its agent would."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.blocks import ConvBlock, resize, stage_outputs
from edgewalk.networks.unet import CONTOURS, CROP_KIND_PLANE, Maps

RESNET_LAYERS = 4
CROP_KINDS = 2  # cut by the locator, or with the label


def _double_conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(ConvBlock(inputs, outputs), ConvBlock(outputs, outputs))


class SmpSegmenter(nn.Module):
    """U-Net or UNet++ from segmentation-models-pytorch, on a ResNet-18 encoder with random weights."""

    def __init__(self, architecture: str, widths: Sequence[int], planes: int) -> None:
        import segmentation_models_pytorch as smp  # slow to import, and the shipped weights do not need it

        super().__init__()
        depth = len(widths)
        self.coarsest_stride = 2**depth
        self.network = smp.create_model(
            architecture,
            encoder_name="resnet18",
            encoder_weights=None,
            in_channels=planes,
            classes=CONTOURS,
            encoder_depth=depth,
            decoder_channels=widths[::-1],
        )
        # smp keeps the layers below its depth, and DDP refuses idle weights.
        for unused in range(depth, RESNET_LAYERS + 1):
            setattr(self.network.encoder, f"layer{unused}", nn.Identity())

    def forward(self, crops: Tensor) -> Maps:
        size = crops.shape[-1]
        padding = -size % self.coarsest_stride  # up to the next multiple
        region = self.network(F.pad(crops, (0, padding, 0, padding)))
        return Maps(region=region[..., :size, :size])


class AttentionGate(nn.Module):
    """Additive attention: the coarser level decides how much of each skip pixel passes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.from_skip = nn.Conv2d(channels, channels // 2, kernel_size=1, bias=False)
        self.from_gate = nn.Conv2d(channels, channels // 2, kernel_size=1)
        self.score = nn.Conv2d(channels // 2, 1, kernel_size=1)

    def forward(self, skip: Tensor, gate: Tensor) -> Tensor:
        joint = F.relu(self.from_skip(skip) + self.from_gate(gate))
        return skip * self.score(joint).sigmoid()


class AttentionUNet(nn.Module):
    def __init__(self, widths: Sequence[int], planes: int) -> None:
        super().__init__()
        skip_widths = widths[:-1]
        self.encoder = nn.ModuleList(_double_conv(inputs, outputs) for inputs, outputs in pairwise([planes, *widths]))
        self.narrow = nn.ModuleList(ConvBlock(coarse, fine) for fine, coarse in pairwise(widths))
        self.gates = nn.ModuleList(AttentionGate(width) for width in skip_widths)
        self.merge = nn.ModuleList(_double_conv(2 * width, width) for width in skip_widths)
        self.head = nn.Conv2d(widths[0], CONTOURS, kernel_size=1)

    def forward(self, crops: Tensor) -> Maps:
        first_stage, *deeper_stages = self.encoder
        features = first_stage(crops)
        skips = []
        for stage in deeper_stages:
            skips.append(features)
            features = stage(F.max_pool2d(features, 2))
        for level in reversed(range(len(skips))):
            skip = skips[level]
            upsampled = F.interpolate(self.narrow[level](features), skip.shape[-2:])
            gated_skip = self.gates[level](skip, upsampled)
            features = self.merge[level](torch.cat([gated_skip, upsampled], dim=1))
        return Maps(region=self.head(features))


class FCN8s(nn.Module):
    """VGG-style stages, of which the last three are scored and fused. With five, those have strides 8, 16 and 32."""

    def __init__(self, widths: Sequence[int], planes: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(_double_conv(inputs, outputs), nn.MaxPool2d(2, ceil_mode=True))
            for inputs, outputs in pairwise([planes, *widths])
        )
        top_width = widths[-1]
        self.top = nn.Sequential(ConvBlock(top_width, 2 * top_width), ConvBlock(2 * top_width, top_width, kernel=1))
        self.scores = nn.ModuleList(nn.Conv2d(width, CONTOURS, kernel_size=1) for width in widths[-3:])

    def forward(self, crops: Tensor) -> Maps:
        *_, fine, middle, coarse = stage_outputs(self.stages, crops)
        score_fine, score_middle, score_coarse = self.scores
        fused = score_coarse(self.top(coarse))
        fused = score_middle(middle) + resize(fused, middle.shape[-2:])
        fused = score_fine(fine) + resize(fused, fine.shape[-2:])
        return Maps(region=resize(fused, crops.shape[-2:]))


class MeanShape(nn.Module):
    """The mean training mask of each kind of crop. It never reads the image."""

    total: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("total", torch.zeros(CROP_KINDS, CONTOURS, size, size))
        self.register_buffer("count", torch.zeros(CROP_KINDS))
        self.unused = nn.Parameter(torch.zeros(()))  # lets the training loop treat it like any network

    def learn(self, crops: Tensor, masks: Tensor) -> None:
        kind = _crop_kind(crops)
        self.total.index_add_(0, kind, masks)
        self.count.index_add_(0, kind, torch.ones_like(kind, dtype=torch.float))

    def forward(self, crops: Tensor) -> Maps:
        mean_masks = self.total / self.count.clamp(min=1)[:, None, None, None]
        logits = torch.logit(mean_masks, eps=1e-4)
        return Maps(region=logits[_crop_kind(crops)] + 0 * self.unused)


def _crop_kind(crops: Tensor) -> Tensor:
    return crops[:, CROP_KIND_PLANE, 0, 0].long()  # the plane is constant, so any pixel will do
