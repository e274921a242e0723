"""The tracing paper's three rewards. Distances are in pixels of its 368 crop."""

import torch
from torch import Tensor

RECENT_POINTS = 20
DROPPED_POINTS = 5


def edge_reward(distance: Tensor) -> Tensor:
    """Re: up to 0.5 for being within 10 px of the true contour."""
    return 0.05 * (10 - distance).clamp(min=0)


def clustering_penalty(trail: Tensor, points_so_far: Tensor) -> Tensor:
    """Rp: -0.5 where the last 20 points of `trail` (n, points, 2) huddle together."""
    spread = trail[:, -RECENT_POINTS:].std(1, correction=0).amax(1)
    return -0.5 * ((spread < 10) & (points_so_far >= RECENT_POINTS))


def iou_reward(now: Tensor, before: Tensor) -> Tensor:
    """Rd: the sign of the change in IoU. Rounding noise along a straight line is no change."""
    return torch.sign(now - before) * ((now - before).abs() > 1e-6)


class PolygonOverlap:
    """IoU of polygons with masks, without rasterising.

    By Green's theorem the area shared with a mask is the integral, along the polygon, of the mask's running
    row sum times dy. Each step therefore adds one term. A loop walked twice counts twice, so the shared area
    is capped at the mask's.
    """

    def __init__(self, masks: Tensor) -> None:
        self.running_sum = masks.cumsum(2, dtype=torch.int16)
        self.masks = masks
        self.mask_area = self.running_sum[:, :, -1].sum(1).float()

    def term(self, scene: Tensor, start: Tensor, end: Tensor, samples: int) -> Tensor:
        """(n, 2): what an edge adds to the polygon's signed area and to the area shared with the mask."""
        along = (torch.arange(samples, device=start.device)[:, None] + 0.5) / samples
        points = start[:, None] + along * (end - start)[:, None]
        column, row = points.round().long().unbind(2)
        right_of_point = (column + 0.5 - points[..., 0]) * self.masks[scene[:, None], row, column]
        covered = self.running_sum[scene[:, None], row, column] - right_of_point
        return torch.stack([(start[:, 0] + end[:, 0]) / 2, covered.mean(1)], 1) * (end - start)[:, 1:]

    def iou(self, scene: Tensor, terms: Tensor, last: Tensor, first: Tensor) -> Tensor:
        """Close the open path whose terms add up to `terms`."""
        area, shared = (terms + self.term(scene, last, first, self.masks.shape[1])).abs().T
        shared = shared.minimum(area).minimum(self.mask_area[scene])
        return shared / (area + self.mask_area[scene] - shared)
