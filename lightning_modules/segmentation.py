"""The LightningModule for First-P-Net, the locator and every segmentation baseline."""

from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics.classification import BinaryF1Score

from edgewalk.baselines.segmenters import MeanShape
from edgewalk.lightning_modules.supervised import SupervisedModule
from edgewalk.networks.unet import CAVITY_MAP, Maps
from edgewalk.settings.lv import SegmenterSettings

Batch = tuple[Tensor, Tensor, Tensor]  # images and soft masks, both (n, y, x, channel), and which masks are labelled

ENTROPY_WEIGHT = 2  # in the region loss, beside 1 for Dice; a judgement
DICE_SMOOTHING = 1  # pixels; with it, an empty answer to an empty mask has a Dice of 1
PIXEL_AXES = (2, 3)


class SegmentationModule(SupervisedModule):
    def __init__(self, network: nn.Module, settings: SegmenterSettings) -> None:
        super().__init__(network, settings)
        # A locator's batch counts as one volume, so that its empty slices are not all-or-nothing.
        self.dice_axes = (0, *PIXEL_AXES) if settings.pooled_dice else PIXEL_AXES
        self.pixel_f_measure = BinaryF1Score(validate_args=False)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        images, masks, labelled = _channels_first(batch)
        if isinstance(self.network, MeanShape):
            self.network.learn(images, masks)
        maps: Maps = self.network(images)
        masks = masks.contiguous()

        losses = {}
        if maps.region is not None:
            losses["region"] = self._region_loss(maps.region.float().contiguous(), masks, labelled)
        if maps.edge is not None:
            losses["edge"] = _edge_loss(maps.edge.float().contiguous(), masks, labelled)
        return losses

    def _region_loss(self, logits: Tensor, masks: Tensor, labelled: Tensor) -> Tensor:
        entropy = _entropy_by_contour(logits, masks)
        inside = logits.sigmoid()
        shared_area = (inside * masks).sum(self.dice_axes)
        both_areas = (inside + masks).sum(self.dice_axes)
        dice = (2 * shared_area + DICE_SMOOTHING) / (both_areas + DICE_SMOOTHING)
        return ((ENTROPY_WEIGHT * entropy + 1 - dice) * labelled).mean()

    def validation_step(self, batch: Batch, _: int) -> None:
        """Score the cavity's region map or, where there is none, its edge map."""
        images, masks, _labelled = _channels_first(batch)
        maps = self.network(images)
        if maps.region is not None:
            self.pixel_f_measure.update(maps.region[:, CAVITY_MAP] > 0, masks[:, CAVITY_MAP] > 0.5)
        else:
            true_edge = edge_target(masks[:, CAVITY_MAP, None], maps.edge.shape[-1])
            self.pixel_f_measure.update(maps.edge > 0, true_edge.bool())
        self.log("val/pixel_f_measure", self.pixel_f_measure, prog_bar=True)


def edge_target(masks: Tensor, size: int) -> Tensor:
    """Mark the cells of a `size` x `size` map through which the true contour runs."""
    inside = masks > 0.5
    padded = F.pad(inside, (1, 1, 1, 1))
    above = padded[..., :-2, 1:-1]
    below = padded[..., 2:, 1:-1]
    left = padded[..., 1:-1, :-2]
    right = padded[..., 1:-1, 2:]
    border = (inside & ~(above & below & left & right)).float()
    if size == masks.shape[-1]:
        return border
    return F.adaptive_max_pool2d(border, size)


def _edge_loss(logits: Tensor, masks: Tensor, labelled: Tensor) -> Tensor:
    _, contours, _, size = logits.shape  # the paper's First-P-Net maps the cavity alone, and coarsely
    entropy = _entropy_by_contour(logits, edge_target(masks[:, :contours], size))
    return (entropy * labelled[:, :contours]).mean()


def _entropy_by_contour(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(PIXEL_AXES)


def _channels_first(batch: Batch) -> Batch:
    images, masks, labelled = batch
    return images.permute(0, 3, 1, 2), masks.permute(0, 3, 1, 2), labelled.float()
