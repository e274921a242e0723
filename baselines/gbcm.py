"""Gradient-based correction (GBCM), reconstructed: only its threshold T and patch size P were published."""

import cv2
import numpy as np

# A rise is taken from this many rows above a pixel to as many below. The value is a judgement.
RISE_REACH = 2
MARGIN = RISE_REACH + 1  # round the patch: room for that, and for the smoothing


def correct_tip(image: np.ndarray, tip: np.ndarray, side: int, threshold: float, patch: int) -> np.ndarray:
    """Move a left (`side` 0) or right (1) tip to where the pocket's floor begins, if that is within the patch.

    The floor is a rise of at least `threshold` grey levels, going down from dark fluid to bright epithelium.
    """
    towards_fluid = -1 if side else 1
    region_size = patch + 2 * MARGIN
    region = cv2.getRectSubPix(image, (region_size, region_size), tip.round().tolist()).astype(np.float32)
    smooth = cv2.blur(region[:, ::towards_fluid], (3, 3))  # on either side, the fluid lies to the right in this

    rows = np.arange(MARGIN, MARGIN + patch)
    columns = np.arange(MARGIN, MARGIN + patch)
    rise = smooth[rows + RISE_REACH] - smooth[rows - RISE_REACH]
    has_floor = rise.max(axis=0) >= threshold
    floor_begins = np.flatnonzero(has_floor[columns] & ~has_floor[columns - 1])

    centre = patch // 2
    column = min(floor_begins, key=lambda begin: abs(begin - centre), default=centre)
    if not has_floor[MARGIN + column]:
        return tip
    row = rise[:, MARGIN + column].argmax()
    return tip.round() + np.array([(column - centre) * towards_fluid, row - centre])
