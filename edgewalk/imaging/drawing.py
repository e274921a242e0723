"""Contours and points drawn over scans. Colours are RGB and differ for colour-blind readers too."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

Colour = tuple[int, int, int]
ANSWER: Colour = (255, 140, 0)
SECOND: Colour = (0, 190, 255)
THIRD: Colour = (255, 110, 200)
TRUTH: Colour = (0, 220, 130)
START: Colour = (255, 255, 90)
WHITE: Colour = (255, 255, 255)

_FRACTION_BITS = 4  # OpenCV draws between pixels when it is given fixed-point coordinates
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.42
_CAPTION_HEIGHT = 19
_CAPTION_BASELINE = 14
_CAPTION_MARGIN = 4
_TILE_GAP = 2


def canvas(grey: np.ndarray) -> np.ndarray:
    """Make an RGB picture to draw on, from values in [0, 1]."""
    return cv2.cvtColor((grey.clip(0, 1) * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def draw_line(picture: np.ndarray, points: np.ndarray, colour: Colour, closed: bool = True) -> None:
    if len(points):
        cv2.polylines(picture, [_fixed_point(points)], closed, colour, lineType=cv2.LINE_AA, shift=_FRACTION_BITS)


def draw_ring(picture: np.ndarray, point: np.ndarray, colour: Colour, radius: int = 4) -> None:
    centre = _fixed_point(point).tolist()
    cv2.circle(picture, centre, radius * 2**_FRACTION_BITS, colour, lineType=cv2.LINE_AA, shift=_FRACTION_BITS)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return np.round(points * 2**_FRACTION_BITS).astype(np.int32)


def caption(picture: np.ndarray, text: str) -> np.ndarray:
    """Write on a darkened strip in the picture's top left corner. Returns the same picture."""
    (text_width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, thickness=1)
    picture[:_CAPTION_HEIGHT, : text_width + 2 * _CAPTION_MARGIN] //= 3
    cv2.putText(picture, text, (_CAPTION_MARGIN, _CAPTION_BASELINE), _FONT, _FONT_SCALE, WHITE, lineType=cv2.LINE_AA)
    return picture


def tile(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """Lay pictures out row by row on one black sheet."""
    cell_height = max(picture.shape[0] for picture in pictures) + _TILE_GAP
    cell_width = max(picture.shape[1] for picture in pictures) + _TILE_GAP
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    sheet = np.zeros((rows * cell_height, columns * cell_width, 3), np.uint8)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        top = row * cell_height
        left = column * cell_width
        height, width = picture.shape[:2]
        sheet[top : top + height, left : left + width] = picture
    return sheet


def save_picture(picture: np.ndarray, path: Path) -> None:
    _, encoded = cv2.imencode(path.suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    path.write_bytes(encoded.tobytes())
