"""The kinds of randomness that the simulators and the augmentations share."""

import cv2
import numpy as np

from edgewalk.imaging.oct.bscans import WIDTH


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: int | tuple[int, int]) -> np.ndarray:
    """Draw a picture of noise of about unit size, enlarged from a grid of `cells`. The fewer, the smoother."""
    grid_shape = cells if isinstance(cells, tuple) else (cells, cells)
    coarse = rng.standard_normal(grid_shape, np.float32)
    height, width = shape[:2]
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def wobble(rng: np.random.Generator, length: float) -> np.ndarray:
    """Draw noise of about unit size for each column of a B-scan, varying over `length` pixels."""
    cells_across = int(WIDTH / length) + 2
    return smooth_noise(rng, (1, WIDTH), cells=(2, cells_across))[0]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
