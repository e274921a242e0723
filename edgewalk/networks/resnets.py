"""The tracing paper's two networks, at their published sizes when `width` is 64."""

import torch
from torch import Tensor, nn

from edgewalk.networks.blocks import ConvBlock, resize, stage_outputs
from edgewalk.networks.unet import SLICE_PLANES, Maps

EXPANSION = 4  # a bottleneck block's outputs for each of its inner channels


class FirstPNet(nn.Module):
    """An edge map at one eighth of the crop's size. The stem, strides, dilations and skips are the authors' code's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = ConvBlock(SLICE_PLANES, width, stride=2)
        self.pool = nn.MaxPool2d(kernel_size=3, stride=2, padding=1)
        self.stages = nn.ModuleList(
            [
                _bottleneck_stage(width, 4 * width),
                _bottleneck_stage(4 * width, 8 * width, stride=2),
                _bottleneck_stage(8 * width, 16 * width, dilation=2),
                _bottleneck_stage(16 * width, 32 * width, dilation=4),
            ]
        )
        tap_widths = (width, 4 * width, 8 * width, 32 * width)  # of the stem and stages 1, 2 and 4
        self.skips = nn.ModuleList(ConvBlock(tap_width, width) for tap_width in tap_widths)
        self.head = nn.Sequential(
            ConvBlock(len(tap_widths) * width, 2 * width, stride=2),
            ConvBlock(2 * width, width, stride=2),
            ConvBlock(width, 32),
            ConvBlock(32, 16),
            nn.Conv2d(16, 1, kernel_size=1),
        )

    def forward(self, crops: Tensor) -> Maps:
        stem = self.stem(crops[:, :SLICE_PLANES])
        stage_1, stage_2, _, stage_4 = stage_outputs(self.stages, self.pool(stem))
        taps = (stem, stage_1, stage_2, stage_4)
        skips = [resize(skip(tap), stem.shape[-2:]) for skip, tap in zip(self.skips, taps, strict=True)]
        return Maps(edge=self.head(torch.cat(skips, dim=1)))


def next_p_net_body(layers: int, width: int) -> nn.Module:
    """Build ResNet-18 with one block a stage, which gives `8 * width` features."""
    from torchvision.models.resnet import BasicBlock  # slow to import, and the shipped weights do not need it

    stages = [BasicBlock(width, width)]
    for inputs in (width, 2 * width, 4 * width):
        outputs = 2 * inputs
        stages.append(BasicBlock(inputs, outputs, stride=2, downsample=_shortcut(inputs, outputs, stride=2)))
    return nn.Sequential(
        ConvBlock(layers, width, stride=2, kernel=7),
        nn.MaxPool2d(kernel_size=3, stride=2, padding=1),
        *stages,
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )


def _bottleneck_stage(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    from torchvision.models.resnet import Bottleneck

    inner = outputs // EXPANSION
    return nn.Sequential(
        Bottleneck(inputs, inner, stride, downsample=_shortcut(inputs, outputs, stride), dilation=dilation),
        Bottleneck(outputs, inner, dilation=dilation),
    )


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    projection = nn.Conv2d(inputs, outputs, kernel_size=1, stride=stride, bias=False)
    return nn.Sequential(projection, nn.BatchNorm2d(outputs))
