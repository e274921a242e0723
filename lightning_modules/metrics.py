"""Scores of contours and volumes. An empty prediction scores badly; it is never left out."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from edgewalk.imaging.contours import distance_to_contour, rasterise

CONTOUR_SCORES = ("f_measure", "precision", "recall", "apd", "apd_mm")
CROP_CORNER = np.zeros((1, 2))  # the one point that stands for a missing contour


def dice(predicted: np.ndarray, true: np.ndarray) -> float:
    """Compute the Dice coefficient of two masks. Two empty ones agree fully."""
    total = np.count_nonzero(predicted) + np.count_nonzero(true)
    if not total:
        return 1.0
    return 2 * np.count_nonzero(predicted & true) / total


def hausdorff(predicted: np.ndarray, true: np.ndarray, spacing: tuple[float, ...]) -> float:
    """Compute the Hausdorff distance between surface voxels. Where only one mask is empty, it is the diagonal."""
    either = predicted | true
    if not either.any():
        return 0.0
    if not predicted.any() or not true.any():
        return float(np.linalg.norm(np.multiply(true.shape, spacing)))
    (box,) = ndimage.find_objects(either.view(np.uint8))  # eroding the whole volume would be slow
    predicted_surface = _surface_points(predicted[box], spacing)
    true_surface = _surface_points(true[box], spacing)
    return max(_farthest(true_surface, predicted_surface), _farthest(predicted_surface, true_surface))


def _surface_points(mask: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    return np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing


def _farthest(points: np.ndarray, targets: np.ndarray) -> float:
    """Find the longest way from any of the points to its nearest target."""
    distances, _ = KDTree(targets).query(points)
    return float(distances.max())


class ContourScores(Metric):
    """The paper's scores of each slice. Its F-measure is Dice; APD runs from the traced points to the true contour."""

    full_state_update = False
    rows: list[torch.Tensor]

    def __init__(self) -> None:
        # The rows must match the slices that this process scored, so those of other processes are not gathered.
        super().__init__(sync_on_compute=False)
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, points: np.ndarray, true_mask: np.ndarray, true_contour: np.ndarray, mm_per_pixel: float) -> None:
        mask = rasterise(points, true_mask.shape)
        predicted_area = int(np.count_nonzero(mask))
        true_area = int(np.count_nonzero(true_mask))
        shared_area = int(np.count_nonzero(mask & true_mask))
        f_measure = 2 * shared_area / (predicted_area + true_area)
        precision = shared_area / max(predicted_area, 1)
        recall = shared_area / true_area
        apd = distance_to_contour(points if len(points) else CROP_CORNER, true_contour).mean()
        row = [f_measure, precision, recall, apd, apd * mm_per_pixel]
        self.rows.append(torch.tensor([row], dtype=torch.float64))

    def compute(self) -> torch.Tensor:
        """Give a row for each slice, with a column for each of `CONTOUR_SCORES`."""
        return dim_zero_cat(self.rows)
