"""The LightningModule for First-P-Net, the locator and every segmentation baseline."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics.classification import BinaryF1Score

from edgewalk.baselines.segmenters import MeanShape
from edgewalk.lightning_modules.supervised import SupervisedModule
from edgewalk.networks.unet import Maps
from edgewalk.settings.lv import SegmenterSettings

Batch = tuple[Tensor, Tensor, Tensor]


def edge_target(masks: Tensor, size: int) -> Tensor:
    """The cells of a `size` x `size` map through which the true contour runs."""
    inside = masks > 0.5
    padded = F.pad(inside, (1, 1, 1, 1))
    core = padded[..., :-2, 1:-1] & padded[..., 2:, 1:-1] & padded[..., 1:-1, :-2] & padded[..., 1:-1, 2:]
    border = (inside & ~core).float()
    return border if size == masks.shape[-1] else F.adaptive_max_pool2d(border, size)


class SegmentationModule(SupervisedModule):
    def __init__(self, network: nn.Module, settings: SegmenterSettings) -> None:
        super().__init__(network, settings)
        self.pooled_dice = settings.pooled_dice
        self.pixel_f_measure = BinaryF1Score(validate_args=False)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        images, masks = (tensor.permute(0, 3, 1, 2) for tensor in batch[:2])
        if isinstance(self.network, MeanShape):
            self.network.learn(images, masks)
        maps: Maps = self.network(images)
        labelled = torch.stack([torch.ones_like(batch[2]), batch[2]], 1).float()  # cavity, outer contour
        masks, losses = masks.contiguous(), {}
        if maps.region is not None:
            logits = maps.region.float().contiguous()
            entropy = F.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((2, 3))
            inside = logits.sigmoid()
            # A locator's batch counts as one volume, so that its empty slices are not all-or-nothing.
            axes = (0, 2, 3) if self.pooled_dice else (2, 3)
            dice = (2 * (inside * masks).sum(axes) + 1) / ((inside + masks).sum(axes) + 1)
            losses["region"] = ((2 * entropy + 1 - dice) * labelled).mean()
        if maps.edge is not None:
            logits, contours = maps.edge.float().contiguous(), maps.edge.shape[1]
            target = edge_target(masks[:, :contours], logits.shape[-1])
            entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean((2, 3))
            losses["edge"] = (entropy * labelled[:, :contours]).mean()
        return losses

    def validation_step(self, batch: Batch, _: int) -> None:
        images, masks = (tensor.permute(0, 3, 1, 2) for tensor in batch[:2])
        maps = self.network(images)
        if maps.region is not None:
            self.pixel_f_measure.update(maps.region[:, 0] > 0, masks[:, 0] > 0.5)
        else:
            self.pixel_f_measure.update(maps.edge > 0, edge_target(masks[:, :1], maps.edge.shape[-1]).bool())
        self.log("val/pixel_f_measure", self.pixel_f_measure, prog_bar=True)
