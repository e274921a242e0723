"""The heart's surroundings in every image, kept with a result so that its report can be made again without the scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.imaging.mri.stacks import Stack, box_of
from edgewalk.imaging.windows import Window

COLUMNS = 32
LARGEST_TILE = 176


@dataclass(frozen=True)
class HeartView:
    jpeg: bytes  # square tiles, 32 a row, slice by slice within each phase
    window: Window

    def tiles(self) -> np.ndarray:
        sheet, side = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE), self.window.width
        return sheet.reshape(-1, side, COLUMNS, side).swapaxes(1, 2).reshape(-1, side, side)


def heart_view(stacks: Sequence[Stack], present: Sequence[int], contours: Sequence[np.ndarray]) -> HeartView:
    """Shows the whole image where there are no contours."""
    frame, corners = stacks[0].frame, np.array([(-0.5, -0.5), np.subtract(stacks[0].slices.shape[:0:-1], 0.5)])
    centre, side = box_of((np.concatenate(contours) if contours else corners) @ frame.T)
    side = max(1.45 * side, 110) if contours else side
    size = min(
        LARGEST_TILE, 8 * int(np.ceil(side / np.diag(frame).min() / 8))
    )  # whole JPEG blocks, so tiles do not bleed
    window, slices = Window.around(centre, side / size, (size, size), frame), present[-1] + 1
    tiles = np.zeros((-(-len(stacks) * slices // COLUMNS) * COLUMNS, size, size), np.float32)
    for phase, stack in enumerate(stacks):
        tiles[phase * slices + np.array(present)] = [window.cut(image) for image in stack.slices]
    sheet = tiles.reshape(-1, COLUMNS, size, size).swapaxes(1, 2).reshape(-1, COLUMNS * size)
    grey = cv2.convertScaleAbs(sheet, alpha=255 / max(float(np.percentile(tiles[:slices], 99.7)), 1e-3))
    return HeartView(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes(), window)
