"""Knowing an image again in another format, bit depth, contrast, size or orientation.

A fingerprint is the signs of fixed random projections of an image's detail, too few to draw the image from. The more
alike two images are, the fewer of their bits differ. Model files hold fingerprints, so the recipe must never change.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import cv2
import numpy as np

BITS = 256
SIDE = 128  # of the thumbnail
DETAIL_SIGMAS = (0.6, 1.2)  # in its pixels: finer detail is lost to compression, and coarser is common to all scans
CONTRAST_SIGMA = 3.0
DIFFERENCE_SIGMA = 1.0
FAINTEST_DETAIL = 0.2  # of the image's typical detail; anything fainter is not amplified
ORIENTATIONS = 8  # four turns, each also mirrored
# Among training and validation scans of five public sets, different ones differ in 84 bits or more. Copies in 8 bits,
# with another gamma or window, or as JPEG of quality 75 differ in 36 at most.
MOST_DIFFERING_BITS = 40
# As a share of the grey range. Such copies stay below it; simulated scans 15 degrees apart in one eye do not.
LARGEST_DIFFERENCE = 0.07
COMPARISONS_AT_ONCE = 2**24  # bounds the memory


def oriented(image: np.ndarray, orientation: int) -> np.ndarray:
    """Flip and transpose the last two axes in one of eight ways. Orientation 0 leaves them as they are."""
    if orientation & 1:
        image = image[..., ::-1]
    if orientation & 2:
        image = image[..., ::-1, :]
    return image.swapaxes(-1, -2) if orientation & 4 else image


def thumbnail(image: np.ndarray) -> np.ndarray:
    """Bring an image to a square of one size, with values from 0 to 1. A blank one is all 0."""
    scaled = cv2.normalize(image.astype(np.float32), None, 0, 1, cv2.NORM_MINMAX)
    return cv2.resize(scaled, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def fingerprints_of(thumbnails: Iterable[np.ndarray]) -> np.ndarray:
    """Fingerprint thumbnails in each orientation, as bytes (image, orientation, byte). A blank one gets zeros."""
    pixels, signs = _projections()
    projected = [(_detail(image).take(pixels) * signs).sum(axis=1) for image in thumbnails]
    return np.packbits(np.reshape(projected, (-1, ORIENTATIONS, BITS)) > 0, axis=-1)


def _detail(image: np.ndarray) -> np.ndarray:
    """Keep a thumbnail's edges at an even contrast, so that the choice of grey levels does not matter."""
    fine, coarse = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in DETAIL_SIGMAS)
    detail = fine - coarse
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), CONTRAST_SIGMA))
    return detail / (contrast + FAINTEST_DETAIL * detail.std() + np.finfo(np.float32).tiny)


@cache
def _projections() -> tuple[np.ndarray, np.ndarray]:
    """Deal the thumbnail's pixels out to the bits: indices (orientation, term, bit), and their signs (term, bit)."""
    # Drawn from a hash, since NumPy does not promise that its random numbers stay the same.
    draws = np.frombuffer(hashlib.shake_128(b"edgewalk").digest(4 * SIDE * SIDE), "<u4")
    dealt = np.argsort(draws, kind="stable").reshape(-1, BITS)
    indices = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
    pixels = np.stack([oriented(indices, orientation).take(dealt) for orientation in range(ORIENTATIONS)])
    return pixels, np.where(draws[dealt] & 1, 1, -1).astype(np.float32)


def _signs(packed: np.ndarray) -> np.ndarray:
    return np.unpackbits(packed, axis=-1).astype(np.float32) * 2 - 1


def matches(images: np.ndarray, known: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Compare `fingerprints_of` some images with fingerprints (n, byte). Yields (image, orientation, known) indices."""
    known_signs = _signs(known) * known.any(axis=1, keepdims=True)  # blank images match nothing
    step = max(1, COMPARISONS_AT_ONCE // (ORIENTATIONS * max(1, len(known))))
    for start in range(0, len(images), step):
        chunk = images[start : start + step]
        agreement = _signs(chunk).reshape(-1, BITS) @ known_signs.T
        for row, column in np.argwhere(agreement >= BITS - 2 * MOST_DIFFERING_BITS).tolist():
            yield start + row // ORIENTATIONS, row % ORIENTATIONS, column


def alike_throughout(first: np.ndarray, second: np.ndarray) -> bool:
    """Compare two thumbnails place by place. Fingerprints alone also match scans that differ in one small place."""
    # Both ways round, since either may have lost its brightest greys to a window.
    return min(_largest_difference(first, second), _largest_difference(second, first)) < LARGEST_DIFFERENCE


def _largest_difference(first: np.ndarray, second: np.ndarray) -> float:
    """Give the second thumbnail the grey levels of the first, and find where they differ most."""
    matched = np.empty(second.size, np.float32)
    matched[np.argsort(second, axis=None)] = np.sort(first, axis=None)
    return float(np.abs(cv2.GaussianBlur(first - matched.reshape(first.shape), (0, 0), DIFFERENCE_SIGMA)).max())


def as_text(fingerprints: np.ndarray) -> str:
    """Write `fingerprints_of` some images for a model file. One orientation is enough, as `matches` tries all."""
    return " ".join(dict.fromkeys(one.tobytes().hex() for one in fingerprints[:, 0]))


def from_texts(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(" ".join(texts)), np.uint8).reshape(-1, BITS // 8)
