"""Scores of contours and volumes. An empty prediction scores badly; it is never left out."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from edgewalk.imaging.contours import distance_to_contour, rasterise

CONTOUR_SCORES = ("f_measure", "precision", "recall", "apd", "apd_mm")


def dice(predicted: np.ndarray, true: np.ndarray) -> float:
    total = np.count_nonzero(predicted) + np.count_nonzero(true)
    return 2 * np.count_nonzero(predicted & true) / total if total else 1.0


def hausdorff(predicted: np.ndarray, true: np.ndarray, spacing: tuple[float, ...]) -> float:
    """Between surface voxels. Where only one side is empty, the volume's diagonal."""
    if not predicted.any() or not true.any():
        return float(np.linalg.norm(np.multiply(true.shape, spacing))) * (predicted.any() or true.any())
    box = ndimage.find_objects((predicted | true).view(np.uint8))[0]
    a, b = (np.argwhere(mask[box] & ~ndimage.binary_erosion(mask[box])) * spacing for mask in (predicted, true))
    return float(max(KDTree(a).query(b)[0].max(), KDTree(b).query(a)[0].max()))


class ContourScores(Metric):
    """The paper's scores, as means over slices. APD runs from the traced points to the true contour."""

    full_state_update = False
    rows: list[torch.Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, points: np.ndarray, true_mask: np.ndarray, true_contour: np.ndarray, mm_per_pixel: float) -> None:
        mask = rasterise(points, true_mask.shape)
        shared, claimed, true = (int(np.count_nonzero(one)) for one in (mask & true_mask, mask, true_mask))
        # No contour is scored as a single point in the crop's corner.
        apd = distance_to_contour(points if len(points) else np.zeros((1, 2)), true_contour).mean()
        row = [2 * shared / (claimed + true), shared / max(claimed, 1), shared / true, apd, apd * mm_per_pixel]
        self.rows.append(torch.tensor([row], dtype=torch.float64))

    def by_slice(self) -> dict[str, np.ndarray]:
        return dict(zip(CONTOUR_SCORES, dim_zero_cat(self.rows).numpy().T, strict=True))

    def compute(self) -> dict[str, torch.Tensor]:
        return dict(zip(CONTOUR_SCORES, dim_zero_cat(self.rows).mean(0), strict=True))
