"""LightningModules for the two kinds of ILM."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics import MeanMetric
from torchvision.ops import box_convert, box_iou

from edgewalk.imaging.oct.bscans import WIDTH
from edgewalk.lightning_modules.supervised import SupervisedModule
from edgewalk.networks.ilm import (
    BOX_ASPECT,
    CELL,
    FLUID_CELL,
    Detections,
    LesionMaps,
    cell_centres,
    decode_tips,
    encode_boxes,
    encode_tips,
)
from edgewalk.settings.cscr import IlmSettings

Batch = dict[str, Tensor]

# The anchor ILM. The paper gives none of these; the first three are a common RetinaFace's.
MATCH_IOU = 0.35  # an anchor that overlaps the lesion's box by more is a positive
NEGATIVES_PER_POSITIVE = 7
BOX_WEIGHT = 2  # beside 1 each for the class and the key points
BOX_PADDING = 8  # pixels added to a lesion's width, so that no box is empty; a judgement
TIP_LOSS_BETA = 0.1  # the encoded error under which the tip loss is quadratic; a judgement
LESION_CLASS = 1

# The dense ILM. All are judgements. The weights stand beside 1 for the retina.
COLUMN_WEIGHT = 3
POCKET_CELL_WEIGHT = 3
FLUID_WEIGHT = 8
OVERLAP_WEIGHT = 0.7  # Dice, by which a small pocket counts as much as a large one
OVERLAP_SMOOTHING = 10  # cells of fluid
HOLE_WEIGHT = 20  # few cells are in one
UPSIDE_DOWN_WEIGHT = 0.5
HEAT_WEIGHT = 150  # few cells are near a tip, so the mean over all cells is small
VOTE_WEIGHT = 0.1  # votes err in pixels
HEAT_SIGMA = 4.0  # scan pixels: the width of the Gaussian round a tip
HEAT_REACH = 8  # in sigmas; farther cells get the same, negligible heat
VOTE_RADIUS = 16.0  # scan pixels: cells this near a tip learn to vote for it
FAR_AWAY = 1e4  # scan pixels: where a missing tip is put


class IlmModule(SupervisedModule):
    def __init__(self, network: nn.Module, settings: IlmSettings) -> None:
        super().__init__(network, settings)
        self.tip_error = MeanMetric(nan_strategy="ignore")

    def tip_errors(self, batch: Batch) -> Tensor:
        """Measure each tip's error in scan pixels, as (n, side). It is NaN where there is no tip."""
        raise NotImplementedError

    def validation_step(self, batch: Batch, _: int) -> None:
        self.tip_error.update(self.tip_errors(batch))
        self.log("val/tip_error", self.tip_error, prog_bar=True)


class AnchorIlmModule(IlmModule):
    """The paper's multitask loss: class, box and key points."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        found: Detections = self.network(batch["image"])
        boxes = lesion_boxes(batch["ends"])
        positive = _matching_anchors(boxes, found.anchors)

        box_target = encode_boxes(boxes[:, None], found.anchors)
        box_loss = F.smooth_l1_loss(found.boxes, box_target, reduction="none").sum(dim=2)

        tip_target = encode_tips(batch["tips"][:, None], found.anchors)  # NaN where a lesion runs off the scan
        tip_loss = F.smooth_l1_loss(found.tips, tip_target.nan_to_num(), reduction="none", beta=TIP_LOSS_BETA)
        tip_loss = (tip_loss * tip_target.isfinite()).sum(dim=(2, 3))
        return {
            "class": _class_loss(found.classes, positive),
            "box": BOX_WEIGHT * _weighted_mean(box_loss, positive),
            "key_point": _weighted_mean(tip_loss, positive),
        }

    def tip_errors(self, batch: Batch) -> Tensor:
        images = batch["image"]
        found: Detections = self.network(images)
        best_anchor = found.classes.softmax(dim=2)[..., LESION_CLASS].argmax(dim=1)
        offsets = found.tips[torch.arange(len(images)), best_anchor]
        tips = decode_tips(offsets, found.anchors[best_anchor])
        input_width = images.shape[-1]
        return (tips - batch["tips"]).norm(dim=2) * WIDTH / input_width


def lesion_boxes(ends: Tensor) -> Tensor:
    """Box lesions from their ends (n, side, xy), as centre and size.

    Labels give no height, so it follows from the width and the tilt.
    """
    left, right = ends.unbind(dim=1)
    span, tilt = (right - left).abs().unbind(dim=1)
    width = span + BOX_PADDING
    height = width * BOX_ASPECT + tilt / 2
    return torch.cat([ends.mean(dim=1), torch.stack([width, height], dim=1)], dim=1)


def _matching_anchors(boxes: Tensor, anchors: Tensor) -> Tensor:
    """Mark each image's positive anchors, as (n, anchors). The best one counts even if it overlaps little."""
    overlap = box_iou(box_convert(boxes, "cxcywh", "xyxy"), box_convert(anchors, "cxcywh", "xyxy"))
    is_best = overlap == overlap.amax(dim=1, keepdim=True)
    return (overlap > MATCH_IOU) | is_best


def _class_loss(logits: Tensor, positive: Tensor) -> Tensor:
    """Take the cross-entropy of the positive anchors and of the hardest negative ones."""
    entropy = F.cross_entropy(logits.transpose(1, 2), positive.long(), reduction="none")
    hardest_first = (entropy.detach() * ~positive).argsort(dim=1, descending=True)
    rank = hardest_first.argsort(dim=1)
    hard_negative = rank < NEGATIVES_PER_POSITIVE * positive.sum(dim=1, keepdim=True)
    return (entropy * (positive | hard_negative)).sum() / positive.sum()


class NearestTips(NamedTuple):
    """From each cell to the nearest true tip of each side, in scan pixels."""

    ways: Tensor  # (n, side, xy, y, x)
    distance: Tensor  # (n, side, y, x)


class DenseIlmModule(IlmModule):
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        maps: LesionMaps = self.network(batch["image"])
        nearest = _nearest_tips(maps, batch["tips"])

        readable = batch["readable"][:, None] > 0  # (n, 1, x)

        # Real labels may say only which columns hold fluid, so some cell near the outer retina must speak for each.
        column_loss = _entropy_where_known(maps.pocket.logsumexp(dim=1), batch["columns"].where(readable[:, 0], -1))
        # Cells that may be pocket are unknown (-1), and all others must say no (0).
        pocket_cell_loss = _entropy_where_known(maps.pocket, (-batch["may_be_pocket"]).where(readable, -1))
        fluid = batch["fluid"].where(readable.repeat_interleave(CELL // FLUID_CELL, dim=2), -1)

        sigmas = (nearest.distance / HEAT_SIGMA).clamp(max=HEAT_REACH)
        true_heat = (-0.5 * sigmas**2).exp().where(readable[:, None], -1)
        vote_error = (maps.votes - nearest.ways).abs().sum(dim=2)
        nearness = (1 - nearest.distance / VOTE_RADIUS).clamp(min=0) * readable[:, None]
        losses = {
            "class": COLUMN_WEIGHT * column_loss + POCKET_CELL_WEIGHT * pocket_cell_loss,
            "retina": _entropy_where_known(maps.retina, batch["retina"]),
            "fluid": FLUID_WEIGHT * _entropy_where_known(maps.fluid, fluid),
            "overlap": OVERLAP_WEIGHT * _dice_loss(maps.fluid, fluid),
            "heat": HEAT_WEIGHT * _entropy_where_known(maps.heat, true_heat),
            "key_point": VOTE_WEIGHT * _weighted_mean(vote_error, nearness),
        }
        if self.network.fine_head:
            losses["hole"] = HOLE_WEIGHT * _entropy_where_known(maps.hole, batch["hole"])
            losses["upside_down"] = UPSIDE_DOWN_WEIGHT * _entropy_where_known(maps.upside_down, batch["upside_down"])
        return losses

    def tip_errors(self, batch: Batch) -> Tensor:
        maps: LesionMaps = self.network(batch["image"])
        nearest = _nearest_tips(maps, batch["tips"])
        vote_errors = (maps.votes - nearest.ways).norm(dim=2).flatten(2)
        hottest_cell = maps.heat.flatten(2).argmax(dim=2, keepdim=True)
        errors = vote_errors.gather(2, hottest_cell).squeeze(2)
        tip_in_view = nearest.distance.amin(dim=(2, 3)) < HEAT_SIGMA
        all_readable = batch["readable"].amin(dim=1, keepdim=True) > 0
        return errors.where(tip_in_view & all_readable, torch.nan)


def _nearest_tips(maps: LesionMaps, tips: Tensor) -> NearestTips:
    """Pick, for each cell and side, the nearest of `tips` (n, pocket, side, xy). Missing tips are NaN."""
    _, rows, columns = maps.pocket.shape
    y, x = torch.meshgrid(cell_centres(rows, tips.device), cell_centres(columns, tips.device), indexing="ij")
    ways = tips.nan_to_num(FAR_AWAY)[..., None, None] - torch.stack([x, y])  # (n, pocket, side, xy, y, x)
    way_x, way_y = ways.unbind(dim=3)
    distance, pocket = torch.hypot(way_x, way_y).min(dim=1)
    nearest_ways = ways.take_along_dim(pocket[:, None, :, None], dim=1).squeeze(1)
    return NearestTips(nearest_ways, distance)


def _entropy_where_known(logits: Tensor, target: Tensor) -> Tensor:
    """Take the mean binary cross-entropy. A negative target is unknown, and is left out."""
    entropy = F.binary_cross_entropy_with_logits(logits, target.clamp(min=0), reduction="none")
    return _weighted_mean(entropy, target >= 0)


def _dice_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Take 1 less the soft Dice of each image that has fluid. A negative target is unknown, and is left out."""
    found = logits.sigmoid() * (target >= 0)
    true = target.clamp(min=0)
    difference = (found - true).square().sum(dim=(1, 2))
    size = (found.square() + true.square()).sum(dim=(1, 2))
    return _weighted_mean(difference / (size + OVERLAP_SMOOTHING), true.sum(dim=(1, 2)) > 0)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
