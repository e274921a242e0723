"""The five backbones of the paper's ILM. Each gives features at strides 8, 16 and 32, from random weights."""

from torch import Tensor, nn

from edgewalk.networks.blocks import ConvBlock, stage_outputs
from edgewalk.settings.cscr import BackboneName


class Backbone(nn.Module):
    def __init__(self, stages: list[nn.Module], channels: list[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.channels = channels  # of each stage's output

    def forward(self, images: Tensor) -> list[Tensor]:
        as_colour = images.expand(-1, 3, -1, -1)
        return stage_outputs(self.stages, as_colour)


def build_backbone(name: BackboneName) -> Backbone:
    if name == "mobilenet_v1":
        return _mobilenet_v1()
    if name == "mobilenet_v2":
        return _mobilenet_v2()
    return _resnet(name)


def _mobilenet_v1() -> Backbone:
    """Build it at a quarter of its usual width."""
    to_stride_8 = [
        _separable(8, 16),
        _separable(16, 32, stride=2),
        _separable(32, 32),
        _separable(32, 64, stride=2),
        _separable(64, 64),
    ]
    to_stride_16 = [_separable(64, 128, stride=2)] + [_separable(128, 128) for _ in range(5)]
    to_stride_32 = [_separable(128, 256, stride=2), _separable(256, 256)]
    stem = ConvBlock(3, 8, stride=2)
    return Backbone(
        [nn.Sequential(stem, *to_stride_8), nn.Sequential(*to_stride_16), nn.Sequential(*to_stride_32)],
        channels=[64, 128, 256],
    )


def _separable(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    depthwise = ConvBlock(inputs, inputs, stride=stride, groups=inputs)
    pointwise = ConvBlock(inputs, outputs, kernel=1)
    return nn.Sequential(depthwise, pointwise)


def _mobilenet_v2() -> Backbone:
    """Build it at a quarter of its usual width, without the last, widening layer."""
    from torchvision import models  # slow to import, and the shipped weights do not need it

    layers = models.mobilenet_v2(width_mult=0.25).features
    to_stride_8 = layers[:7]
    to_stride_16 = layers[7:14]
    to_stride_32 = layers[14:18]
    stages = [to_stride_8, to_stride_16, to_stride_32]
    return Backbone(stages, channels=[stage[-1].out_channels for stage in stages])


def _resnet(name: BackboneName) -> Backbone:
    from torchvision import models

    resnet = models.get_model(name, zero_init_residual=True)
    to_stride_8 = nn.Sequential(resnet.conv1, resnet.bn1, resnet.relu, resnet.maxpool, resnet.layer1, resnet.layer2)
    widest = resnet.fc.in_features
    return Backbone([to_stride_8, resnet.layer3, resnet.layer4], channels=[widest // 4, widest // 2, widest])
