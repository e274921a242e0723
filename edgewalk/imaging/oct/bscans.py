"""The image preprocessing module (IPM): find the B-scan in a picture and bring it to one size and contrast."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.contours import rescale

WIDTH = 750
BACKGROUND, BRIGHTEST_LAYER = 35, 200  # grey levels after preparation
TALLEST = 4 * WIDTH
_SEARCH_WIDTH = 1600  # larger pictures are searched at a reduced size
Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class BScan:
    image: np.ndarray  # uint8, bright on dark, WIDTH wide
    box: Box  # where it lies in the picture
    fundus_box: Box | None = None

    @property
    def zoom(self) -> np.ndarray:
        return np.array(self.image.shape[::-1]) / np.subtract(self.box[2:], self.box[:2])

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        return rescale(points, 1 / self.zoom) + self.box[:2]

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        return rescale(points - self.box[:2], self.zoom)

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """Another picture of the same size, such as a mask, in this scan's grid."""
        return resized(crop(picture, self.box), *self.image.shape[::-1])


def crop(picture: np.ndarray, box: Box) -> np.ndarray:
    return picture[box[1] : box[3], box[0] : box[2]]


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    )


def prepare_bscan(picture: np.ndarray) -> BScan:
    grey = cv2.normalize(picture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_32F)
    box, fundus_box = _find_panels(grey)
    height = max(1, round((box[3] - box[1]) * WIDTH / (box[2] - box[0])))
    if height > TALLEST:
        raise InputError("not an OCT B-scan: it is over four times as tall as it is wide")
    return BScan(standard_contrast(resized(crop(grey, box), WIDTH, height)), box, fundus_box)


def standard_contrast(image: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(image, (0, 0), 2.5)
    # Rotated exports have wedges of margin. They are flat, which no part of a real scan's bright side is.
    even = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((7, 7))) < 1
    flat = cv2.dilate(even.view(np.uint8), np.ones((13, 13))) > 0
    middle = float(np.median((smooth[~flat] if (~flat).mean() > 0.05 else smooth)[::7]))
    textured = np.where(flat, middle, smooth)
    # The ground is the shade that most of the scan is near, and above all the vitreous along its top.
    ground = (middle + 2 * np.median(smooth[min(4, len(smooth) - 1)])) / 3
    if np.median(textured.max(0)) - ground < ground - np.median(textured.min(0)):  # black on white
        image, smooth, textured = -image, -smooth, -textured
    inner = slice(14, -14) if len(image) > 100 else slice(None)  # JPEG smears a few rows of margin into the scan
    low, high = float(np.median(smooth[inner].min(0))), float(np.median(textured[inner].max(0)))
    image = np.where(flat & (image > (low + high) / 2), low, image)
    scaled = (image - low) * ((BRIGHTEST_LAYER - BACKGROUND) / max(high - low, 1.0)) + BACKGROUND
    return scaled.round().clip(0, 255).astype(np.uint8)


def _find_panels(grey: np.ndarray) -> tuple[Box, Box | None]:
    """The panel that looks most like layers, and the fundus picture if one stands beside it."""
    step = 1 + (grey.shape[1] - 1) // _SEARCH_WIDTH
    small = grey[::step, ::step]
    panels = [box for left, right in _column_spans(small) if (box := _textured_rows(small, left, right))]
    if not panels:
        return (0, 0, grey.shape[1], len(grey)), None
    panels.sort(key=lambda box: _layering(crop(small, box)) * (box[2] - box[0]) ** 0.5)
    boxes: list[Box] = [
        (a * step, b * step, min(c * step, grey.shape[1]), min(d * step, len(grey))) for a, b, c, d in panels
    ]
    square = [box for box in boxes[:-1] if 0.75 < (box[2] - box[0]) / (box[3] - box[1]) < 1.33]
    return boxes[-1], max(square, key=lambda box: box[2] - box[0], default=None)


def _column_spans(grey: np.ndarray) -> list[tuple[int, int]]:
    """Split at seams: sharp changes between columns, with unlike things on either side (a vessel's shadow has like)."""
    height, width = grey.shape
    bands = cv2.resize(grey, (width, min(height, 32)), interpolation=cv2.INTER_AREA)
    jump = np.abs(np.diff(bands, axis=1)).mean(0)
    reach, seams = max(4, width // 100), []
    for seam in np.nonzero(jump > max(3.5 * np.percentile(jump, 75), 5))[0] + 1:
        if jump[seam - 1] < jump[max(seam - 3, 0) : seam + 2].max():
            continue
        sides = [bands[:, max(seam - reach, 0) : seam], bands[:, seam : seam + reach]]
        before, after = (np.median(side, 1) for side in sides)
        shared_margin = (abs(before - after) < 1) & (np.ptp(sides[0], axis=1) < 1) & (np.ptp(sides[1], axis=1) < 1)
        before, after = (side[~shared_margin] - side[~shared_margin].mean() for side in (before, after))
        if before @ after <= 0.6 * max(before @ before, after @ after) or min(seam, width - seam) < reach:
            seams.append(int(seam))
    return [(left, right) for left, right in pairwise([0, *seams, width]) if right - left >= max(16, width // 8)]


def _textured_rows(grey: np.ndarray, left: int, right: int) -> Box | None:
    """Margins are flat and text is thin strokes on a flat ground; a scan is speckled all over."""
    textured = (cv2.morphologyEx(grey[:, left:right], cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.5).view(np.uint8)
    textured = cv2.medianBlur(textured, 3)
    side = max(9, (right - left) // 30) | 1
    solid = cv2.morphologyEx(textured, cv2.MORPH_OPEN, np.ones((side, side)), borderValue=0)
    count, _, stats, _ = cv2.connectedComponentsWithStats(solid)
    if count < 2:
        return None
    large = stats[1:][stats[1:, cv2.CC_STAT_AREA] > 0.2 * stats[1:, cv2.CC_STAT_AREA].max()]
    top, bottom = int(large[:, 1].min()), int((large[:, 1] + large[:, 3]).max())
    # The gradient reaches one row into a margin.
    top, bottom = top + (top > 0), bottom - (bottom < len(grey))
    columns = np.nonzero(np.ptp(grey[top:bottom, left:right], axis=0) > 8)[0]
    return (left + int(columns[0]), top, left + int(columns[-1]) + 1, bottom) if len(columns) >= 16 else None


def _layering(panel: np.ndarray) -> float:
    """Near 1 where brightness changes with depth alone, near 0.5 where it changes in all directions."""
    coarse = cv2.GaussianBlur(resized(panel, 96, 96), (0, 0), 1.0)[4:-4, 4:-4]
    down, across = (float(np.square(np.diff(coarse, axis=axis)).mean()) for axis in (0, 1))
    return (down / (down + across + 1)) ** 3


def denoise(image: np.ndarray) -> np.ndarray:
    """BM3D in its low-complexity profile, at some seconds a scan. Its licence allows non-commercial use only."""
    import bm3d

    detail = image - cv2.GaussianBlur(image.astype(np.float32), (0, 0), 2)
    noise = max(1.4826 * float(np.median(np.abs(detail))), 1.0) * 1.5  # speckle is coarser than white noise
    profile = bm3d.BM3DProfileLC()
    profile.num_threads = cv2.getNumThreads()
    return (bm3d.bm3d(image / 255, noise / 255, profile) * 255).round().clip(0, 255).astype(np.uint8)
