"""The IoU of a growing polygon with a mask, without rasterising."""

import torch
from torch import Tensor


def edge_area(start: Tensor, end: Tensor) -> Tensor:
    """Give what each edge adds to its polygon's signed area: the integral of x dy along it."""
    return (start[:, 0] + end[:, 0]) / 2 * (end[:, 1] - start[:, 1])


class PolygonOverlap:
    """Keeps two signed areas for a path: the polygon's own, and the part of it that lies in the mask.

    By Green's theorem the first is the integral of x dy along the polygon, and the second that of the mask's running
    row sum times dy. Each edge therefore adds one term to each. A loop walked twice counts twice, so the shared area
    is capped at the mask's.
    """

    def __init__(self, masks: Tensor) -> None:
        self.masks = masks
        self.running_sum = masks.cumsum(dim=2, dtype=torch.int16)
        row_areas = self.running_sum[:, :, -1]
        self.mask_area = row_areas.sum(dim=1).float()

    def edge_areas(self, scene: Tensor, start: Tensor, end: Tensor, samples: int) -> Tensor:
        """Give what an edge adds to the two areas, as (n, 2). The mask is read at `samples` points along it."""
        edge = end - start
        along = (torch.arange(samples, device=start.device)[:, None] + 0.5) / samples
        points = start[:, None] + along * edge[:, None]
        column, row = points.round().long().unbind(dim=2)
        pixel = (scene[:, None], row, column)
        # The running sum holds the whole of a point's pixel, also the part to the right of the point.
        right_of_point = (column + 0.5 - points[..., 0]) * self.masks[pixel]
        mask_left_of_point = self.running_sum[pixel] - right_of_point

        _, dy = edge.unbind(dim=1)
        return torch.stack([edge_area(start, end), mask_left_of_point.mean(dim=1) * dy], dim=1)

    def iou(self, scene: Tensor, areas: Tensor, last: Tensor, first: Tensor, signed: bool = False) -> Tensor:
        """Close the open path whose edges add up to `areas`, and give its IoU with the mask.

        If `signed`, it is negative for a path that runs anticlockwise in the image, where y points down.
        """
        # The closing edge may cross the whole mask.
        closing_areas = self.edge_areas(scene, last, first, samples=self.masks.shape[1])
        closed_areas = areas + closing_areas
        polygon_area, shared_area = closed_areas.abs().unbind(dim=1)
        mask_area = self.mask_area[scene]
        shared_area = shared_area.minimum(polygon_area).minimum(mask_area)
        iou = shared_area / (polygon_area + mask_area - shared_area)
        return iou * closed_areas[:, 0].sign() if signed else iou
