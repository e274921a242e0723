"""Fluid masks: reading one, checking it against its picture, and finding its pockets' tips."""

from pathlib import Path

import cv2
import numpy as np

from edgewalk.datamodules.mask_fit import wrong_turn
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.lesions import LEFT, RIGHT, lesions_of, spans_of
from edgewalk.imaging.pictures import read_pixels

# By how much a turned mask must fit better; in OCTDL's training and validation scans, every turn fits worse.
GAIN_IN_ONE_BSCAN = 0.5

# These four are judgements.
LARGEST_FLUID_SHARE = 0.5  # of a picture; a mask that marks more is inverted
SOFT_MASK_LEVELS = 10  # a mask with this many values is taken for a blurred or compressed one, not for several labels
SMALLEST_POCKET_AREA = 8  # pixels; anything smaller is a stray mark
SIDE_MARGIN = 2  # columns; fluid that comes this near the picture's side runs off it


def read_fluid(path: Path, picture: np.ndarray, label: int | None) -> np.ndarray:
    """Read a picture's mask, as 0 or 255."""
    with prefix_errors(path):
        mask = read_pixels(path, palette_as_labels=True)
        if mask.shape != picture.shape:
            raise InputError(
                f"its size {mask.shape[::-1]} differs from its picture's {picture.shape[::-1]}; "
                "save it the same way up and at the same size"
            )
        fluid = _fluid_in(mask, label)
        _check_fluid(picture, fluid)
    return fluid.astype(np.uint8) * 255


def _check_fluid(picture: np.ndarray, fluid: np.ndarray) -> None:
    if fluid.mean() > LARGEST_FLUID_SHARE:
        raise InputError("marks most of the picture as fluid; invert it, or name the fluid's value with label=N")
    if turn := wrong_turn([picture[None]], [fluid[None]], GAIN_IN_ONE_BSCAN):
        raise InputError(f"it seems {turn.cause} against its picture; save it the same way up")


def _fluid_in(mask: np.ndarray, label: int | None) -> np.ndarray:
    if label is not None:
        return mask == label
    if 2 < len(np.unique(mask)) < SOFT_MASK_LEVELS:
        raise InputError("holds several labels; name the fluid's with label=N")
    return mask > mask.max() / 2


def tips_of_mask(fluid: np.ndarray) -> np.ndarray:
    """Find the two tips of each connected region, the widest first: (pocket, side, xy)."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(fluid.astype(np.uint8))
    widths = stats[:, cv2.CC_STAT_WIDTH]
    pockets = []
    for region in sorted(range(1, count), key=lambda region: -widths[region]):  # region 0 is the background
        if stats[region, cv2.CC_STAT_AREA] < SMALLEST_POCKET_AREA:
            continue
        first_column = stats[region, cv2.CC_STAT_LEFT]
        last_column = first_column + widths[region] - 1
        pockets.append([_tip_in_column(regions, region, first_column), _tip_in_column(regions, region, last_column)])
    return np.array(pockets, float).reshape(-1, 2, 2)


def _tip_in_column(regions: np.ndarray, region: int, x: int) -> tuple[float, float]:
    """Take a region's lowest pixel in a column, or NaN if that column is at the picture's side."""
    _, width = regions.shape
    if not SIDE_MARGIN <= x < width - SIDE_MARGIN:
        return np.nan, np.nan
    return x, float(np.flatnonzero(regions[:, x] == region).max())


def with_key_points(pockets: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """Put a lesion's key points at the outer ends of its outline's pockets. All are in a prepared scan's pixels.

    Where outline and key points disagree about what the lesion is, the key points count.
    """
    left, right = spans_of(tips)
    spans = spans_of(pockets)
    within = (spans[:, RIGHT] > left) & (spans[:, LEFT] < right)
    if not within.any():
        return tips[None]
    joined = pockets.copy()
    joined[np.where(within, spans[:, LEFT], np.inf).argmin(), LEFT] = tips[LEFT]
    joined[np.where(within, spans[:, RIGHT], -np.inf).argmax(), RIGHT] = tips[RIGHT]
    return joined if np.array_equal(lesions_of(joined)[0], tips, equal_nan=True) else tips[None]
