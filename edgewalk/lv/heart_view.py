"""The heart's surroundings in every image of a study, as square tiles for its overlay and report."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.imaging.mri.stacks import box_of
from edgewalk.imaging.windows import Window
from edgewalk.lv.answer import PARTS
from edgewalk.lv.result import Study

TILES_A_ROW = 32
LARGEST_TILE = 176  # pixels a side
JPEG_BLOCK = 8  # tiles are whole blocks, so that none bleeds into the next
JPEG_QUALITY = 88
MARGIN = 1.45  # the view's side over that of the box round the left ventricle
MARGIN_ROUND_BOTH = 1.2  # and round both ventricles, whose box is already wide
NARROWEST_VIEW_MM = 110
WHITE_PERCENTILE = 99.7


@dataclass(frozen=True)
class HeartView:
    tiles: np.ndarray  # (phase, slice, y, x), uint8
    window: Window

    def jpeg(self) -> bytes:
        """Lay the tiles out in rows of `TILES_A_ROW`, slice by slice within each phase."""
        side = self.window.width
        tiles = self.tiles.reshape(-1, side, side)
        padded = np.pad(tiles, ((0, -len(tiles) % TILES_A_ROW), (0, 0), (0, 0)))
        sheet = padded.reshape(-1, TILES_A_ROW, side, side).swapaxes(1, 2).reshape(-1, TILES_A_ROW * side)
        return _jpeg(sheet)

    def tile_jpeg(self, phase: int, index: int) -> bytes:
        return _jpeg(self.tiles[phase, index])


def _jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def heart_view(study: Study) -> HeartView:
    window = heart_window(study)
    tiles = np.array([[window.cut(image) for image in phase] for phase in study.image.pixels])
    brightened = cv2.convertScaleAbs(tiles.reshape(-1, window.width), alpha=255 / white_level(tiles[0]))
    return HeartView(brightened.reshape(tiles.shape), window)


def white_level(tiles: np.ndarray) -> float:
    return max(float(np.percentile(tiles, WHITE_PERCENTILE)), 1.0)


def heart_window(study: Study) -> Window:
    """Frame all contours, or the whole image where there are none."""
    frame = np.diag(study.answer.zoom_mm)
    rings = {part: [ring for one in study.contours for ring in one.rings(part)] for part in PARTS}
    left = rings["cavity"] + rings["epicardium"]
    outlines = left + rings["right_ventricle"]
    if outlines:
        centre_mm, side_mm = box_of(np.concatenate(outlines) @ frame.T)
        left_side_mm = box_of(np.concatenate(left) @ frame.T).side if left else 0
        side_mm = max(MARGIN * left_side_mm, MARGIN_ROUND_BOTH * side_mm, NARROWEST_VIEW_MM)
    else:
        height, width = study.labels.shape[2:]
        centre_mm, side_mm = box_of(np.array([(-0.5, -0.5), (width - 0.5, height - 0.5)]) @ frame.T)
    size = min(LARGEST_TILE, JPEG_BLOCK * math.ceil(side_mm / min(study.answer.zoom_mm) / JPEG_BLOCK))
    return Window.around(centre_mm, side_mm / size, (size, size), frame)
