"""Whether a mask lies on what it outlines, judged by the image alone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.fingerprints import ORIENTATIONS, oriented

RIM = np.ones((5, 5), np.uint8)  # two pixels either side of an outline
FLATTEST_RIM = 0.01  # as a share of the step, so that a drawing with no noise is not divided by zero
TURNS = (
    *("", "mirrored left to right", "mirrored top to bottom", "turned by 180 degrees"),
    *("transposed", "turned by 90 degrees", "turned by 270 degrees", "transposed and turned by 180 degrees"),
)
SMALLEST_GAIN = 0.2  # in the training and validation stacks of ACDC and M&Ms, every turn loses 0.1 or more


class _Rims(NamedTuple):
    """Indices of the voxels just inside a mask's outline, and just outside."""

    inner: np.ndarray
    outer: np.ndarray


def _rims(mask: np.ndarray) -> _Rims:
    planes = mask.astype(np.uint8)
    inner = np.stack([plane > cv2.erode(plane, RIM) for plane in planes])
    outer = np.stack([cv2.dilate(plane, RIM) > plane for plane in planes])
    return _Rims(np.flatnonzero(inner), np.flatnonzero(outer))


def wrong_turn(images: Sequence[np.ndarray], masks: Sequence[np.ndarray], gain_in_one_slice: float) -> str | None:
    """Name the way in which these masks are turned against their images, if they fit clearly better that way.

    A turn must gain more than chance could: `gain_in_one_slice`, and less the more slices there are.
    """
    gains = defaultdict(list)
    slices: dict[str, int] = defaultdict(int)
    for image, mask in zip(images, masks, strict=True):
        contrasts = outline_contrasts(image, mask)
        for turn in contrasts.keys() - {""}:
            gains[turn].append(contrasts[turn] - contrasts[""])
            slices[turn] += int(mask.any(axis=(1, 2)).sum())
    needed = {turn: max(SMALLEST_GAIN, gain_in_one_slice / np.sqrt(count)) for turn, count in slices.items()}
    excess = {turn: np.mean(gains[turn]) - needed[turn] for turn in gains}
    best = max(sorted(excess), key=lambda turn: excess[turn], default=None)
    return best if best and excess[best] > 0 else None


def outline_contrasts(image: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """Measure the step in grey across a mask's outline, for the mask as it is (key "") and as if it had been turned.

    Both are (slice, y, x). The step counts in standard deviations along the outline, whichever side is brighter.
    """
    rims = _rims(mask)
    if not len(rims.inner):
        return {}
    contrasts = {}
    for reverse in (False, True)[: len(image)]:
        for orientation in range(ORIENTATIONS):
            turned = oriented(image[::-1] if reverse else image, orientation)
            if turned.shape == mask.shape:
                name = " and ".join(filter(None, (TURNS[orientation], "in reverse slice order" * reverse)))
                contrasts[name] = _step(turned, rims)
    return contrasts


def _step(image: np.ndarray, rims: _Rims) -> float:
    inner, outer = (image[np.unravel_index(rim, image.shape)].astype(float) for rim in rims)
    spread = np.sqrt((inner.var() + outer.var()) / 2)
    step = abs(inner.mean() - outer.mean())
    return float(step / (spread + FLATTEST_RIM * step)) if step else 0.0
