"""Rectangles of whole pixels, and cutting them out of a picture at a chosen size."""

from typing import NamedTuple

import cv2
import numpy as np


class Box(NamedTuple):
    """A rectangle of pixels. As in a slice, `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def joined(self, other: Box) -> Box:
        """Give the smallest box that holds both."""
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )


def crop(picture: np.ndarray, box: Box) -> np.ndarray:
    return picture[box.top : box.bottom, box.left : box.right]


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    old_height, old_width = image.shape[:2]
    shrinks = width < old_width or (width == old_width and height < old_height)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def stretched(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize each axis by itself, for where one may shrink while the other grows."""
    return resized(resized(image, image.shape[1], height), width, height)
