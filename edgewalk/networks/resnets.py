"""The tracing paper's two networks, at their published sizes when `width` is 64."""

import torch
from torch import Tensor, nn

from edgewalk.networks.blocks import ConvBlock, resize
from edgewalk.networks.unet import Maps


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))


class FirstPNet(nn.Module):
    """An edge map at one eighth of the crop's size."""

    def __init__(self, width: int) -> None:
        from torchvision.models.resnet import Bottleneck  # slow to import, and the shipped weights do not need it

        super().__init__()
        self.stem = ConvBlock(3, width, stride=2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.stages = nn.ModuleList()
        inputs = width
        for level, (stride, dilation) in enumerate([(1, 1), (2, 1), (1, 2), (1, 4)]):
            planes = width * 2**level
            first = Bottleneck(inputs, planes, stride, _shortcut(inputs, 4 * planes, stride), dilation=dilation)
            self.stages.append(nn.Sequential(first, Bottleneck(4 * planes, planes, dilation=dilation)))
            inputs = 4 * planes
        self.skips = nn.ModuleList(ConvBlock(width * factor, width) for factor in (1, 4, 8, 32))
        self.head = nn.Sequential(
            ConvBlock(4 * width, 2 * width, stride=2),
            ConvBlock(2 * width, width, stride=2),
            ConvBlock(width, 32),
            ConvBlock(32, 16),
            nn.Conv2d(16, 1, 1),
        )

    def forward(self, crops: Tensor) -> Maps:
        stem = self.stem(crops[:, :3])
        outputs = [self.pool(stem)]
        for stage in self.stages:
            outputs.append(stage(outputs[-1]))
        taps = (stem, outputs[1], outputs[2], outputs[4])
        skips = [resize(skip(tap), stem.shape[-2:]) for skip, tap in zip(self.skips, taps, strict=True)]
        return Maps(edge=self.head(torch.cat(skips, 1)))


def next_p_net_body(layers: int, width: int) -> nn.Module:
    """ResNet-18 with one block a stage; gives `8 * width` features."""
    from torchvision.models.resnet import BasicBlock

    stages = [BasicBlock(width, width)]
    for inputs in (width, 2 * width, 4 * width):
        stages.append(BasicBlock(inputs, 2 * inputs, 2, _shortcut(inputs, 2 * inputs, 2)))
    stem = ConvBlock(layers, width, stride=2, kernel=7)
    return nn.Sequential(stem, nn.MaxPool2d(3, 2, 1), *stages, nn.AdaptiveAvgPool2d(1), nn.Flatten())
