"""Scoring wall thickness by segment against drawn contours."""

import numpy as np

from edgewalk.lv.wall_segments import SEGMENT_NAMES, measure_wall


def thickness_error_mm(predicted: np.ndarray, true: np.ndarray, pixel_mm: tuple[float, float]) -> float:
    """Average the absolute error over the segments that the truth has, or give NaN if it has none.

    Labels are (slice, y, x), with pixels of this size along x and y. Each is divided into segments by its own shapes,
    and a segment that the prediction lacks counts as having no thickness.
    """
    true_mm = _thickness_mm(true, pixel_mm)
    errors = abs(_thickness_mm(predicted, pixel_mm) - true_mm)[true_mm > 0]
    return float(errors.mean()) if errors.size else np.nan


def _thickness_mm(labels: np.ndarray, pixel_mm: tuple[float, float]) -> np.ndarray:
    segments = measure_wall(labels, None, pixel_mm).segments
    return np.array([one.thickness_mm or 0 for one in segments] or [0] * len(SEGMENT_NAMES))
