"""Contours and points drawn over scans. Colours are RGB and differ for colour-blind readers too."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

Colour = tuple[int, int, int]
ANSWER: Colour = (255, 140, 0)
SECOND: Colour = (0, 190, 255)
TRUTH: Colour = (0, 220, 130)
START: Colour = (255, 255, 90)
_FRACTION_BITS = 4


def canvas(grey: np.ndarray) -> np.ndarray:
    """From values in [0, 1]."""
    return cv2.cvtColor((grey.clip(0, 1) * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return np.round(points * 2**_FRACTION_BITS).astype(np.int32)


def draw_line(picture: np.ndarray, points: np.ndarray, colour: Colour, closed: bool = True) -> None:
    if len(points):
        cv2.polylines(picture, [_fixed_point(points)], closed, colour, 1, cv2.LINE_AA, _FRACTION_BITS)


def draw_ring(picture: np.ndarray, point: np.ndarray, colour: Colour, radius: int = 4) -> None:
    cv2.circle(picture, _fixed_point(point).tolist(), radius << _FRACTION_BITS, colour, 1, cv2.LINE_AA, _FRACTION_BITS)


def caption(picture: np.ndarray, text: str) -> np.ndarray:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 1)
    picture[:19, : width + 8] //= 3
    cv2.putText(picture, text, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
    return picture


def tile(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    height, width = (max(picture.shape[axis] for picture in pictures) + 2 for axis in (0, 1))
    columns = min(columns, len(pictures))
    sheet = np.zeros((math.ceil(len(pictures) / columns) * height, columns * width, 3), np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet


def save_picture(picture: np.ndarray, path: Path) -> None:
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())
