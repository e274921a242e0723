"""A B-scan as a file holds it, with what the file says about it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgewalk.errors import InputError

NOT_A_LINE = "is a circle scan, along which there is no diameter"
EYES = {"OD": "right", "R": "right", "OS": "left", "L": "left"}


class NotOctError(InputError):
    """A file that says that it holds something else."""


@dataclass(frozen=True)
class OctImage:
    pixels: np.ndarray
    pixel_um: tuple[float, float] | None = None  # lateral, axial
    line: np.ndarray | None = None  # (start or end, xy): where the scan runs, in the fundus picture's pixels if any
    fundus: np.ndarray | None = None
    eye: str | None = None  # "left" or "right"
    rgb: np.ndarray | None = None  # if the file is in colour
    has_placeholder_size: bool = False  # and so no `pixel_um`


def pixel_size_um(lateral_mm: float, axial_mm: float) -> tuple[float, float] | None:
    """Convert a header's pixel size. Returns None if it gives none."""
    if all(0 < size < np.inf for size in (lateral_mm, axial_mm)):
        return 1000 * lateral_mm, 1000 * axial_mm
    return None


def eye_of(laterality: object) -> str | None:
    return EYES.get(str(laterality).strip().upper())


def scan_line(start: ArrayLike, end: ArrayLike, fundus_pixel: ArrayLike = 1.0) -> np.ndarray | None:
    """Express a scan's ends in fundus pixels of the given size. Returns None if they are unknown or coincide."""
    line = np.array([start, end], float) / np.asarray(fundus_pixel)
    if np.isfinite(line).all() and np.ptp(line, axis=0).any():
        return line
    return None
