"""Whether a mask lies on what it outlines, judged by the image alone."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from edgewalk.datamodules.fingerprints import ORIENTATIONS, oriented

RIM = np.ones((5, 5), np.uint8)  # two pixels either side of an outline
FLATTEST_RIM = 0.01  # as a share of the step, so that a drawing with no noise is not divided by zero
FEWEST_SLICES_FOR_OFFSET = 3  # of two slices, an offset is the reverse order
MOST_SLICES_OFF = 5  # half of a usual stack
TURNS = (
    *("", "mirrored left to right", "mirrored top to bottom", "turned by 180 degrees"),
    *("transposed", "turned by 90 degrees", "turned by 270 degrees", "transposed and turned by 180 degrees"),
)
SMALLEST_GAIN = 0.2  # in the training and validation stacks of ACDC and M&Ms, every turn loses 0.1 or more
# In those stacks, a mask that is shifted by 3 px or more has a step below 1, and at 5 px mostly under 0.4 of its own.
GOOD_CONTRAST = 1.0
LARGEST_SHIFTED_SHARE = 0.4
DRAWING_ERROR_PX = 2  # right masks of M&Ms and Sunnybrook often fit best this far away
# So many places are tried that chance gains up to 1.7 in one of Sunnybrook's training slices, and 0.17 in a stack.
SHIFT_GAIN_IN_ONE_SLICE = 2.5
SMALLEST_SHIFT_GAIN = 0.3
SMALLEST_TELLING_AREA = 100  # pixels; an apex of 20 in ACDC's training stacks fits any bright spot
MOST_IMAGES_SEARCHED = 32  # an even sample of this many shows a shift that all share
FFT_ROUNDING = 1e-3  # as a share of the brightest grey; a smaller step in a flat region is an error of rounding


class _Rims(NamedTuple):
    """Indices of the voxels just inside a mask's outline, and just outside."""

    inner: np.ndarray
    outer: np.ndarray


def _rims(mask: np.ndarray) -> _Rims:
    planes = mask.astype(np.uint8)
    inner = np.stack([plane > cv2.erode(plane, RIM) for plane in planes])
    outer = np.stack([cv2.dilate(plane, RIM) > plane for plane in planes])
    return _Rims(np.flatnonzero(inner), np.flatnonzero(outer))


class Misfit(NamedTuple):
    """A way in which masks lie wrongly, and by how much the step across their outlines gains once it is undone."""

    cause: str
    gain: float


def wrong_turn(images: Sequence[np.ndarray], masks: Sequence[np.ndarray], gain_in_one_slice: float) -> Misfit | None:
    """Name the way in which these masks are turned against their images, if they fit clearly better that way."""
    return _clearest_misfit(outline_contrasts, images, masks, gain_in_one_slice)


def wrong_slices(images: Sequence[np.ndarray], masks: Sequence[np.ndarray], gain_in_one_slice: float) -> Misfit | None:
    """Say by how many slices these masks lie off, if they fit other slices clearly better than their own."""
    return _clearest_misfit(_slice_offset_contrasts, images, masks, gain_in_one_slice)


def wrong_shift(images: Sequence[np.ndarray], masks: Sequence[np.ndarray]) -> Misfit | None:
    """Say how far these masks are shifted in plane, if they fit poorly where they are and clearly better elsewhere."""
    pairs = [(image, mask) for image, mask in zip(images, masks, strict=True) if mask.any()]
    for shape in sorted({image.shape[1:] for image, _ in pairs}):
        alike = [(image, mask) for image, mask in pairs if image.shape[1:] == shape]
        alike = alike[:: math.ceil(len(alike) / MOST_IMAGES_SEARCHED)]
        as_it_is = np.mean([outline_contrast(*pair) for pair in alike])
        slices = sum(np.count_nonzero(mask.sum(axis=(1, 2)) >= SMALLEST_TELLING_AREA) for _, mask in alike)
        if as_it_is >= GOOD_CONTRAST or not slices:
            continue
        contrasts = np.mean([_shift_contrasts(*pair) for pair in alike], axis=0)
        best = contrasts.max()
        size = np.array(shape)
        down, right = (size // 2 - np.unravel_index(contrasts.argmax(), shape)) % size - size // 2
        needed = max(SMALLEST_SHIFT_GAIN, SHIFT_GAIN_IN_ONE_SLICE / slices)
        is_far = max(abs(down), abs(right)) > DRAWING_ERROR_PX
        if is_far and best - as_it_is > needed and as_it_is < LARGEST_SHIFTED_SHARE * best:
            return Misfit(f"shifted by {right} px in x and {down} px in y", float(best - as_it_is))
    return None


def _clearest_misfit(
    measure: Callable[[np.ndarray, np.ndarray], dict[str, float]],
    images: Sequence[np.ndarray],
    masks: Sequence[np.ndarray],
    gain_in_one_slice: float,
) -> Misfit | None:
    """Pick among the causes that `measure` tries.

    A cause must gain more than chance could: `gain_in_one_slice`, and less the more slices there are.
    """
    gains = defaultdict(list)
    slices: dict[str, int] = defaultdict(int)
    for image, mask in zip(images, masks, strict=True):
        contrasts = measure(image, mask)
        for cause in contrasts.keys() - {""}:
            gains[cause].append(contrasts[cause] - contrasts[""])
            slices[cause] += int(mask.any(axis=(1, 2)).sum())
    needed = {cause: max(SMALLEST_GAIN, gain_in_one_slice / np.sqrt(count)) for cause, count in slices.items()}
    excess = {cause: np.mean(gains[cause]) - needed[cause] for cause in gains}
    best = max(sorted(excess), key=lambda cause: excess[cause], default=None)
    return Misfit(best, float(np.mean(gains[best]))) if best and excess[best] > 0 else None


def outline_contrast(image: np.ndarray, mask: np.ndarray) -> float:
    """Measure the step in grey across a mask's outline, as `outline_contrasts` does for the mask as it is."""
    rims = _rims(mask)
    return _step(image, rims) if len(rims.inner) else 0.0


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
    return float(_contrast(inner.mean() - outer.mean(), inner.var() + outer.var()))


def _contrast(difference: np.ndarray, summed_variance: np.ndarray, rounding: float = 0) -> np.ndarray:
    step = np.abs(difference)
    spread = np.sqrt(np.maximum(summed_variance, 0) / 2)
    return np.divide(step, spread + FLATTEST_RIM * step, out=np.zeros_like(step), where=step > rounding)


def _slice_offset_contrasts(image: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """Measure the step for the mask as it is (key ""), and as if it belonged to earlier or later slices."""
    if len(image) < FEWEST_SLICES_FOR_OFFSET or not len((rims := _rims(mask)).inner):
        return {}
    contrasts = {"": _step(image, rims)}
    for distance in range(1, min(len(image) // 2, MOST_SLICES_OFF) + 1):
        for sign, way in ((1, "late"), (-1, "early")):
            moved = _Rims(*((rim - sign * distance * image[0].size) % image.size for rim in rims))
            contrasts[f"{distance} slice{'s' * (distance > 1)} too {way}"] = _step(image, moved)
    return contrasts


def _shift_contrasts(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Measure the step across a mask's outline for every move (y, x) of the mask in plane, which wraps round."""
    shape = image.shape[1:]
    sums = np.zeros((2, 2, shape[0], shape[1] // 2 + 1), complex)  # the spectra of each rim's grey, and of its square
    counts = np.zeros(2)
    for index in np.flatnonzero(mask.any(axis=(1, 2))):
        rims = np.zeros((2, mask[index].size), np.float32)
        for plane, rim in zip(rims, _rims(mask[index, None]), strict=True):
            plane[rim] = 1
        grey = image[index].astype(np.float32)
        sums += fft.rfft2(rims.reshape(2, 1, *shape)).conj() * fft.rfft2(np.stack([grey, grey**2]))
        counts += rims.sum(axis=1)
    means, squares = (fft.irfft2(sums, shape) / np.maximum(counts, 1)[:, None, None, None]).swapaxes(0, 1)
    return _contrast(means[0] - means[1], (squares - means**2).sum(axis=0), FFT_ROUNDING * np.abs(image).max())
