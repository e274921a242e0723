"""The five backbones of the paper's ILM. Each gives features at strides 8, 16 and 32, from random weights."""

from itertools import pairwise

from torch import Tensor, nn

from edgewalk.networks.blocks import ConvBlock
from edgewalk.settings.cscr import BackboneName


class Backbone(nn.Module):
    def __init__(self, stages: list[nn.Module], channels: list[int]) -> None:
        super().__init__()
        self.stages, self.channels = nn.ModuleList(stages), channels

    def forward(self, images: Tensor) -> list[Tensor]:
        outputs = [images.expand(-1, 3, -1, -1)]
        for stage in self.stages:
            outputs.append(stage(outputs[-1]))
        return outputs[1:]


def _mobilenet_v1() -> Backbone:
    """At a quarter of its usual width."""
    widths = [8, 16, 32, 32, 64, 64, *[128] * 6, 256, 256]
    blocks = [
        nn.Sequential(ConvBlock(a, a, stride=2 if b > a > 8 else 1, groups=a), ConvBlock(a, b, kernel=1))
        for a, b in pairwise(widths)
    ]
    first = nn.Sequential(ConvBlock(3, 8, stride=2), *blocks[:5])
    return Backbone([first, nn.Sequential(*blocks[5:11]), nn.Sequential(*blocks[11:])], [64, 128, 256])


def build_backbone(name: BackboneName) -> Backbone:
    if name == "mobilenet_v1":
        return _mobilenet_v1()
    from torchvision import models  # slow to import, and the shipped weights do not need it

    if name == "mobilenet_v2":
        layers = models.mobilenet_v2(width_mult=0.25).features
        return Backbone([layers[:7], layers[7:14], layers[14:18]], [layers[last].out_channels for last in (6, 13, 17)])
    net = models.get_model(name, zero_init_residual=True)
    first = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1, net.layer2)
    return Backbone([first, net.layer3, net.layer4], [net.fc.in_features // part for part in (4, 2, 1)])
