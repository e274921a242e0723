"""The image preprocessing module (IPM): find the B-scan in a picture and bring it to one size and contrast.

Each step has a module of its own. Other packages import them from here.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.boxes import Box, crop, resized, stretched
from edgewalk.imaging.oct.contrast import BACKGROUND, BRIGHTEST_LAYER, standard_contrast
from edgewalk.imaging.oct.denoising import denoise
from edgewalk.imaging.oct.panels import find_panels

__all__ = [
    "BACKGROUND",
    "BRIGHTEST_LAYER",
    "WIDTH",
    "BScan",
    "Box",
    "crop",
    "denoise",
    "prepare_bscan",
    "resized",
    "standard_contrast",
    "widened",
    "with_height",
]

WIDTH = 750  # of every prepared scan, and so the unit of the scores; the narrower of OCTID's two sizes
TALLEST = 2 * WIDTH  # a taller scan is squeezed to it, which saves time and loses none of a device's rows
THINNEST_STRIP = 12  # height over width; a judgement: cube scans reach 8 or 10, and no B-scan goes beyond it


class BScan:
    """A prepared scan, and the way between its pixels and those of the picture that it came from."""

    def __init__(
        self, image: np.ndarray, box: Sequence[int], fundus_box: Box | None = None, other_panels: Sequence[Box] = ()
    ) -> None:
        self.image = image  # uint8, bright on dark, WIDTH wide
        self.box = Box(*box)  # where it lies in the picture; results store this as a list
        self.fundus_box = fundus_box
        self.other_panels = other_panels

    @property
    def zoom(self) -> np.ndarray:
        """This scan's pixels per pixel of the picture, along x and y."""
        height, width = self.image.shape
        return np.array([width / self.box.width, height / self.box.height])

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        return rescale(points, 1 / self.zoom) + self._corner

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        return rescale(points - self._corner, self.zoom)

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """Bring another picture of the same size, such as a mask, into this scan's grid."""
        height, width = self.image.shape
        return resized(crop(picture, self.box), width, height)

    @property
    def _corner(self) -> np.ndarray:
        return np.array([self.box.left, self.box.top])


def prepare_bscan(picture: np.ndarray) -> BScan:
    grey = _full_range(picture)
    panels = find_panels(grey)
    return BScan(_prepared(crop(grey, panels.scan)), panels.scan, panels.fundus, panels.others)


def widened(scan: BScan, picture: np.ndarray, box: Box) -> BScan:
    """Prepare a scan again in a larger box, as when a dark band was taken for its edge."""
    if box == scan.box:
        return scan
    others = [other for other in scan.other_panels if box.joined(other) != box]
    fundus_box = scan.fundus_box if scan.fundus_box in others else None
    return BScan(_prepared(crop(_full_range(picture), box)), box, fundus_box, others)


def with_height(scan: BScan, picture: np.ndarray, height: int) -> BScan:
    """Prepare a scan again with another number of rows."""
    if height == len(scan.image):
        return scan
    image = standard_contrast(stretched(crop(_full_range(picture), scan.box), WIDTH, height))
    return BScan(image, scan.box, scan.fundus_box, scan.other_panels)


def _full_range(picture: np.ndarray) -> np.ndarray:
    return cv2.normalize(picture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_32F)


def _prepared(panel: np.ndarray) -> np.ndarray:
    height = max(1, round(panel.shape[0] * WIDTH / panel.shape[1]))
    if height > THINNEST_STRIP * WIDTH:
        raise InputError(f"not an OCT B-scan: it is over {THINNEST_STRIP} times as tall as it is wide")
    if height > TALLEST:
        return standard_contrast(stretched(panel, WIDTH, TALLEST))
    return standard_contrast(resized(panel, WIDTH, height))
