"""A B-scan as a file holds it, with what the file says about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

NOT_A_LINE = "is a circle scan, along which there is no diameter"


@dataclass(frozen=True)
class OctImage:
    pixels: np.ndarray
    pixel_um: tuple[float, float] | None = None  # lateral, axial
    line: np.ndarray | None = None  # (start or end, xy): where the scan runs, in the fundus picture's pixels if any
    fundus: np.ndarray | None = None
    eye: str | None = None  # "left" or "right"


def micrometres(*millimetres: float | None) -> Any:
    """None for sizes that no OCT has, such as the 1 mm that stands for unknown."""
    return (
        tuple(1000 * size for size in millimetres if size)
        if all(size and 2e-4 < size < 0.3 for size in millimetres)
        else None
    )


def eye_of(code: object) -> str | None:
    return {"OD": "right", "R": "right", "OS": "left", "L": "left"}.get(str(code).strip().upper())


def scan_line(start: Any, end: Any, unit: Any = 1.0) -> np.ndarray | None:
    line = np.array([start, end], float) / unit
    return line if np.isfinite(line).all() and np.ptp(line, axis=0).any() else None
