"""LightningModules for the two kinds of ILM."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics import MeanMetric
from torchvision.ops import box_convert, box_iou

from edgewalk.imaging.oct.bscans import WIDTH
from edgewalk.lightning_modules.supervised import SupervisedModule
from edgewalk.networks.ilm import BOX_ASPECT, Detections, LesionMaps, cell_centres, decode_tips, encode_tips
from edgewalk.settings.cscr import IlmSettings

Batch = dict[str, Tensor]
MATCH_IOU, NEGATIVES_PER_POSITIVE = 0.35, 7
HEAT_SIGMA, VOTE_RADIUS = 4.0, 16.0  # scan pixels


class IlmModule(SupervisedModule):
    def __init__(self, network: nn.Module, settings: IlmSettings) -> None:
        super().__init__(network, settings)
        self.tip_error = MeanMetric(nan_strategy="ignore")

    def tip_errors(self, batch: Batch) -> Tensor:
        """(n, side) in scan pixels, NaN where there is no tip."""
        raise NotImplementedError

    def validation_step(self, batch: Batch, _: int) -> None:
        self.tip_error.update(self.tip_errors(batch))
        self.log("val/tip_error", self.tip_error, prog_bar=True)


def lesion_boxes(ends: Tensor) -> Tensor:
    """Centre and size. Labels give no height, so it follows from the width and the tilt."""
    width, tilt = (ends[:, 1] - ends[:, 0]).abs().T
    return torch.cat([ends.mean(1), torch.stack([width + 8, (width + 8) * BOX_ASPECT + tilt / 2], 1)], 1)


def _masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


class AnchorIlmModule(IlmModule):
    """The paper's multitask loss: class, box and key points."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        found: Detections = self.network(batch["image"])
        anchors, boxes = found.anchors, lesion_boxes(batch["ends"])
        overlap = box_iou(*(box_convert(some, "cxcywh", "xyxy") for some in (boxes, anchors)))
        positive = (overlap > MATCH_IOU) | (overlap == overlap.amax(1, keepdim=True))
        entropy = F.cross_entropy(found.classes.transpose(1, 2), positive.long(), reduction="none")
        hardness = (entropy.detach() * ~positive).argsort(1, descending=True).argsort(1)
        counted = positive | (hardness < NEGATIVES_PER_POSITIVE * positive.sum(1, keepdim=True))
        shift = (boxes[:, None, :2] - anchors[:, :2]) / (0.1 * anchors[:, 2:])
        box_target = torch.cat([shift, (boxes[:, None, 2:] / anchors[:, 2:]).log() / 0.2], 2)
        tip_target = encode_tips(batch["tips"][:, None], anchors)
        tip_error = (
            F.smooth_l1_loss(found.tips, tip_target.nan_to_num(), reduction="none", beta=0.1) * tip_target.isfinite()
        )
        return {
            "class": (entropy * counted).sum() / positive.sum(),
            "box": 2 * _masked_mean(F.smooth_l1_loss(found.boxes, box_target, reduction="none").sum(2), positive),
            "key_point": _masked_mean(tip_error.sum((2, 3)), positive),
        }

    def tip_errors(self, batch: Batch) -> Tensor:
        found: Detections = self.network(batch["image"])
        best = found.classes.softmax(2)[..., 1].argmax(1)
        tips = decode_tips(found.tips[torch.arange(len(best)), best], found.anchors[best])
        return (tips - batch["tips"]).norm(dim=2) * WIDTH / batch["image"].shape[-1]


class DenseIlmModule(IlmModule):
    def _ways(self, maps: LesionMaps, tips: Tensor) -> tuple[Tensor, Tensor]:
        """From each cell to the nearest tip of each side, (n, side, xy, y, x), and the length of that."""
        y, x = torch.meshgrid(*(cell_centres(cells, self.device) for cells in maps.fluid.shape[1:]), indexing="ij")
        ways = tips.nan_to_num(1e4)[..., None, None] - torch.stack([x, y])
        distance, nearest = torch.hypot(ways[:, :, :, 0], ways[:, :, :, 1]).min(1)
        return ways.gather(1, nearest[:, None, :, None].expand(-1, 1, -1, 2, -1, -1))[:, 0], distance

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        maps: LesionMaps = self.network(batch["image"])
        ways, distance = self._ways(maps, batch["tips"])

        def entropy(logits: Tensor, target: Tensor) -> Tensor:
            return _masked_mean(
                F.binary_cross_entropy_with_logits(logits, target.clamp(min=0), reduction="none"), target >= 0
            )

        nearness = (-0.5 * (distance / HEAT_SIGMA).clamp(max=8) ** 2).exp()
        return {
            # Real labels say only which columns hold fluid, so some cell near the outer retina must speak for each.
            "class": 3 * entropy(maps.pocket.logsumexp(1), batch["columns"])
            + 3 * entropy(maps.pocket, -batch["may_be_pocket"]),
            "retina": entropy(maps.retina, batch["retina"]),
            "fluid": 8 * entropy(maps.fluid, batch["fluid"]),
            "heat": 150 * entropy(maps.heat, nearness),
            "key_point": 0.1
            * _masked_mean((maps.votes - ways).abs().sum(2), (1 - distance / VOTE_RADIUS).clamp(min=0)),
        }

    def tip_errors(self, batch: Batch) -> Tensor:
        maps: LesionMaps = self.network(batch["image"])
        ways, distance = self._ways(maps, batch["tips"])
        hottest = maps.heat.flatten(2).argmax(2, keepdim=True)
        errors = (maps.votes - ways).norm(dim=2).flatten(2).gather(2, hottest)[..., 0]
        return errors.where(distance.amin((2, 3)) < HEAT_SIGMA, torch.nan)
