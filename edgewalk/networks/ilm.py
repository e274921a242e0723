"""Initial location modules (ILMs): the paper's anchor detector, and the default dense one.

The paper gives neither anchors nor scales, so the numbers here are judgements. Stored weights depend on them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgewalk.networks.backbones import build_backbone
from edgewalk.networks.blocks import ConvBlock
from edgewalk.networks.unet import UNet
from edgewalk.settings.cscr import BackboneName

# These bring a scan's grey levels to a few units either side of zero.
GREY_UNIT = 64
GREY_SHIFT = 1.2

# The anchor ILM.
STRIDES = (8, 16, 32)  # of the pyramid's levels, as in RetinaFace
ANCHOR_WIDTHS = (3.0, 4.5, 7.0, 10.0)  # in strides
BOX_ASPECT = 0.4  # lesions are flat, so boxes and anchors are too
OUTPUTS_AN_ANCHOR = (2, 4, 4)  # class logits, a box, and two tips
OFFSET_UNIT = 0.1  # a predicted offset of 1 is this share of the anchor's size
LOG_SIZE_UNIT = 0.2  # a predicted size of 1 is this much in the log of the ratio to the anchor's
# The columns of a box or an anchor.
BOX_CENTRE = slice(0, 2)
BOX_SIZE = slice(2, 4)
BOX_WIDTH = slice(2, 3)

# The dense ILM.
CELL = 4  # scan pixels a side in its maps
FLUID_CELL = 2  # in its map of the fluid
VOTE_UNIT = 8.0  # scan pixels
PRIOR_LOGIT = -4.0  # most cells hold nothing, so its maps start at about 2%
# The channels of its head; `LesionMaps` describes them.
POCKET_CHANNEL = 0
RETINA_CHANNEL = 1
FLUID_CHANNEL = 2
HEAT_CHANNELS = slice(3, 5)
VOTE_CHANNELS = slice(5, 9)
# Those of its second head, if it has `fine_maps`.
QUARTER_CHANNELS = slice(0, 4)  # what each quarter of a cell adds to the fluid's logit
HOLE_CHANNEL = 4
UPSIDE_DOWN_CHANNEL = 5
NEVER_LOGIT = -20.0  # what an ILM without that head says of both


def _standardise(images: Tensor) -> Tensor:
    return (images / GREY_UNIT - GREY_SHIFT).contiguous(memory_format=torch.channels_last)


class Detections(NamedTuple):
    """One row an anchor. Boxes and tips are relative to it."""

    classes: Tensor  # (n, anchors, 2): logits of background and lesion
    boxes: Tensor  # (n, anchors, 4)
    tips: Tensor  # (n, anchors, side, xy)
    anchors: Tensor  # (anchors, 4): centre and size in pixels


class ContextModule(nn.Module):
    """Receptive fields of 3, 5 and 7 cells side by side."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        quarter = channels // 4
        self.three = ConvBlock(channels, half)
        self.shared = ConvBlock(channels, quarter)
        self.five = ConvBlock(quarter, quarter)
        self.seven = nn.Sequential(ConvBlock(quarter, quarter), ConvBlock(quarter, quarter))

    def forward(self, features: Tensor) -> Tensor:
        shared = self.shared(features)
        return torch.cat([self.three(features), self.five(shared), self.seven(shared)], dim=1)


class AnchorIlm(nn.Module):
    """RetinaFace with two landmarks: a backbone, a feature pyramid, and a head on each level."""

    def __init__(self, backbone: BackboneName, channels: int) -> None:
        super().__init__()
        outputs_a_cell = len(ANCHOR_WIDTHS) * sum(OUTPUTS_AN_ANCHOR)
        self.backbone = build_backbone(backbone)
        self.lateral = nn.ModuleList(ConvBlock(inputs, channels, kernel=1) for inputs in self.backbone.channels)
        self.smooth = nn.ModuleList(ConvBlock(channels, channels) for _ in STRIDES[:-1])
        self.heads = nn.ModuleList(
            nn.Sequential(ContextModule(channels), nn.Conv2d(channels, outputs_a_cell, kernel_size=1)) for _ in STRIDES
        )

    def forward(self, images: Tensor) -> Detections:
        outputs = []
        anchors = []
        for features, head, stride in zip(self._pyramid(images), self.heads, STRIDES, strict=True):
            by_cell = head(features).permute(0, 2, 3, 1)
            outputs.append(by_cell.reshape(len(images), -1, sum(OUTPUTS_AN_ANCHOR)))
            anchors.append(_anchors(features, stride))
        classes, boxes, tips = torch.cat(outputs, dim=1).float().split(OUTPUTS_AN_ANCHOR, dim=2)
        return Detections(classes, boxes, tips.unflatten(2, (2, 2)), torch.cat(anchors))

    def _pyramid(self, images: Tensor) -> list[Tensor]:
        """Give the features at each stride, each merged with the coarser ones."""
        stages = self.backbone(_standardise(images))
        pyramid = [lateral(features) for lateral, features in zip(self.lateral, stages, strict=True)]
        for level in reversed(range(len(self.smooth))):
            upsampled = F.interpolate(pyramid[level + 1], pyramid[level].shape[-2:])
            pyramid[level] = self.smooth[level](pyramid[level] + upsampled)
        return pyramid


def _anchors(features: Tensor, stride: int) -> Tensor:
    """Place an anchor of each width at the centre of each cell."""
    rows, columns = features.shape[-2:]
    y, x, width = torch.meshgrid(
        torch.arange(rows, device=features.device) + 0.5,
        torch.arange(columns, device=features.device) + 0.5,
        torch.tensor(ANCHOR_WIDTHS, device=features.device),
        indexing="ij",
    )
    height = width * BOX_ASPECT
    return torch.stack([x, y, width, height], dim=-1).reshape(-1, 4) * stride


def encode_boxes(boxes: Tensor, anchors: Tensor) -> Tensor:
    """Express boxes (..., 4) relative to anchors, as the network is to predict them."""
    offset = (boxes[..., BOX_CENTRE] - anchors[..., BOX_CENTRE]) / (OFFSET_UNIT * anchors[..., BOX_SIZE])
    log_size = (boxes[..., BOX_SIZE] / anchors[..., BOX_SIZE]).log() / LOG_SIZE_UNIT
    return torch.cat([offset, log_size], dim=-1)


def encode_tips(tips: Tensor, anchors: Tensor) -> Tensor:
    """Express tips (..., side, xy) relative to anchors. Both axes are scaled by the anchor's width."""
    return (tips - anchors[..., None, BOX_CENTRE]) / (OFFSET_UNIT * anchors[..., None, BOX_WIDTH])


def decode_tips(offsets: Tensor, anchors: Tensor) -> Tensor:
    """Undo `encode_tips`."""
    return anchors[..., None, BOX_CENTRE] + offsets * OFFSET_UNIT * anchors[..., None, BOX_WIDTH]


class LesionMaps(NamedTuple):
    """Logits at one cell for every 4 x 4 scan pixels."""

    pocket: Tensor  # (n, y, x): evidence that the cell's column crosses a pocket
    retina: Tensor  # (n, y, x)
    fluid: Tensor  # (n, y, x), at one cell for every 2 x 2
    heat: Tensor  # (n, side, y, x): nearness of a left or right tip
    votes: Tensor  # (n, side, xy, y, x): the way from the cell's centre to that tip, in scan pixels
    hole: Tensor  # (n, y, x): the retina is missing here, above epithelium that shows
    upside_down: Tensor  # (n, y, x); it means something only on the retina


class DenseIlm(nn.Module):
    """Sees each pocket as a whole, as a run of columns, so that a tip cannot stray far from its lesion."""

    def __init__(self, widths: Sequence[int], fine_maps: bool = False) -> None:
        super().__init__()
        self.body = UNet(1, widths, stride=2)
        self.head = nn.Conv2d(widths[0], VOTE_CHANNELS.stop, kernel_size=1)
        logit_biases = self.head.bias[: VOTE_CHANNELS.start]  # type: ignore[index]
        nn.init.constant_(logit_biases, PRIOR_LOGIT)
        self.fine_head = nn.Conv2d(widths[0], UPSIDE_DOWN_CHANNEL + 1, kernel_size=1) if fine_maps else None
        if self.fine_head:
            nn.init.constant_(self.fine_head.bias[HOLE_CHANNEL:], PRIOR_LOGIT)  # type: ignore[index]

    def forward(self, half_size: Tensor) -> LesionMaps:
        """Read scans at half their size."""
        features = self.body(_standardise(half_size))
        maps = self.head(features).float().contiguous()
        fluid = F.interpolate(maps[:, FLUID_CHANNEL, None], scale_factor=CELL // FLUID_CELL, mode="bilinear")
        hole = upside_down = torch.full_like(maps[:, RETINA_CHANNEL], NEVER_LOGIT)
        if self.fine_head:
            fine = self.fine_head(features).float().contiguous()
            fluid = fluid + F.pixel_shuffle(fine[:, QUARTER_CHANNELS], CELL // FLUID_CELL)
            hole, upside_down = fine[:, HOLE_CHANNEL], fine[:, UPSIDE_DOWN_CHANNEL]
        return LesionMaps(
            pocket=maps[:, POCKET_CHANNEL],
            retina=maps[:, RETINA_CHANNEL],
            fluid=fluid.squeeze(1),
            heat=maps[:, HEAT_CHANNELS],
            votes=maps[:, VOTE_CHANNELS].unflatten(1, (2, 2)) * VOTE_UNIT,
            hole=hole,
            upside_down=upside_down,
        )


def cell_centres(cells: int, device: torch.device) -> Tensor:
    """Give the centres of the dense ILM's cells along one axis, in scan pixels."""
    return torch.arange(cells, device=device) * CELL + (CELL - 1) / 2
