"""Gradient-based correction (GBCM), reconstructed: only its threshold T and patch size P were published."""

import cv2
import numpy as np


def correct_tip(image: np.ndarray, tip: np.ndarray, side: int, threshold: float, patch: int) -> np.ndarray:
    """Move to where the pocket's floor begins, if that is within the patch.

    The floor is a rise of at least `threshold` grey levels, going down from dark fluid to bright epithelium.
    """
    region = cv2.getRectSubPix(image, (patch + 6, patch + 6), tip.round().tolist()).astype(np.float32)
    smooth = cv2.blur(region[:, :: -1 if side else 1], (3, 3))  # the fluid now lies to the right
    rise = (smooth[5:-1] - smooth[1:-5])[:, 2:-3]
    floor = rise.max(0) >= threshold
    begins = np.nonzero(floor[1:] & ~floor[:-1])[0]
    column = int(min(begins, key=lambda begin: abs(begin - patch // 2), default=patch // 2))
    if not floor[column + 1]:
        return tip
    return tip.round() + np.array(
        [(column - patch // 2) * (-1 if side else 1), rise[:, column + 1].argmax() - patch // 2]
    )
