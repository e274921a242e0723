"""Finding the images of a scan that are blank, or far darker, brighter, noisier or more ghosted than those beside them.

"Clean" ranges are those of the 387 training and validation stacks of ACDC, M&Ms and Sunnybrook.
"""

from typing import NamedTuple

import cv2
import numpy as np

COMPARED = 5  # an image and its nearest; their median holds when two are spoiled
FEWEST_COMPARED = 3  # of two that differ, either may be the spoiled one
BLANK_BELOW = 0.15  # of the contrast in the phase's third strongest slice; a judgement, far under any clean one

# As multiples of the median of the compared images.
USUAL_CONTRAST = (0.45, 2.5)  # clean: 0.63 to 1.6, and up to 2.3 in an outermost slice
USUAL_GRAIN = (0.3, 2.5)  # clean: 0.53 to 1.7, and up to 3.1 in an outermost slice
OUTERMOST_LEEWAY = 1.6  # on the upper limits, as such a slice is compared with one side only
# As multiples of the whole stack's level, which holds when a longer run is spoiled.
LEVEL_PERCENTILE = 67  # above the median, as slices more often lose signal than gain it; a judgement
POSSIBLE_CONTRAST = (0.3, 3.5)  # clean: 0.5 to 1.9, and 0.34 to 3.1 when cropped to 90 mm
POSSIBLE_GRAIN = (0.25, 3.5)  # clean: 0.34 to 1.5, and 0.26 to 2.6 when cropped to 90 mm

STRONGEST_ECHO = 0.17  # about half a ghost's brightness over the image's; clean: up to 0.13
# Motion smears ghosts over the air and lungs. This is their rise in brightness, as a share of the contrast.
THICKEST_HAZE = 0.3  # clean: up to 0.23
DARK_PERCENT = 20  # of an image, that must be air or lung; a crop round the heart often has less
AIR_BELOW = 0.75  # of the contrast, above the darkest value; a judgement
AIR_IN_PERCENT = 75  # of the slices; a judgement
# How much less an image may correlate with the likelier neighbour than the two do with each other.
MOST_UNLIKE = 0.15  # clean: under 0.02

THUMBNAIL_SIDE = 32  # pixels; coarse enough to average noise away
SPECTRUM_SIDE = 128
NEAREST_ECHO = 6  # in pixels of the spectrum's image; nearer than this is the scanner's own blur
SPECTRUM_FLOOR = 0.01  # of the median magnitude; keeps the logarithm finite
GRAIN_ROW_STRIDE = 4  # for speed


class Damage(NamedTuple):
    """Masks (phase, slice)."""

    spoiled: np.ndarray
    suspect: np.ndarray  # by signs that anatomy can show as well, most often in a crop


def find_damage(voxels: np.ndarray) -> Damage:
    """Compare each image of (phase, slice, y, x) with its stack, the slices beside it, and the phases beside it."""
    blank = np.zeros(voxels.shape[:2], bool)
    spoiled = blank.copy()
    suspect = blank.copy()
    contrast = np.zeros(blank.shape)
    grain = np.zeros(blank.shape)
    for phase, volume in enumerate(voxels):
        images = finite(volume)
        small = thumbnails(images)
        contrast[phase] = np.where(np.ptp(images, axis=(1, 2)), small.std(axis=(1, 2)), 0)
        grain[phase] = abs(np.diff(images[:, ::GRAIN_ROW_STRIDE], n=2, axis=2)).mean(axis=(1, 2))
        reference = np.sort(contrast[phase])[-FEWEST_COMPARED] if len(images) >= FEWEST_COMPARED else 0
        blank[phase] = contrast[phase] <= BLANK_BELOW * reference

        spoiled[phase] = blank[phase]
        shown = ~spoiled[phase]
        spoiled[phase, shown] = _is_far_from_all(
            contrast[phase, shown], grain[phase, shown], POSSIBLE_CONTRAST, POSSIBLE_GRAIN
        )
        shown = ~spoiled[phase]
        spoiled[phase, shown] = _stands_out(contrast[phase, shown], grain[phase, shown]) | _is_ghosted(images[shown])
        sound = ~spoiled[phase]
        suspect[phase, sound] = _is_smeared(small[sound])
        suspect[phase, sound] |= _is_far_from_all(
            contrast[phase, sound], grain[phase, sound], USUAL_CONTRAST, USUAL_GRAIN
        )

    for index in range(voxels.shape[1]):
        sound = ~spoiled[:, index]
        spoiled[sound, index] = _stands_out(contrast[sound, index], grain[sound, index])
    return Damage(spoiled, suspect & ~spoiled)


def finite(images: np.ndarray) -> np.ndarray:
    """Make the values that are not finite as dark as the darkest."""
    is_finite = np.isfinite(images)
    if is_finite.all():
        return np.ascontiguousarray(images)
    return np.where(is_finite, images, images[is_finite].min() if is_finite.any() else 0)


def thumbnails(images: np.ndarray, side: int = THUMBNAIL_SIDE) -> np.ndarray:
    return np.array([cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in images], float)


def _is_far_from_all(
    contrast: np.ndarray, grain: np.ndarray, contrast_limits: tuple[float, float], grain_limits: tuple[float, float]
) -> np.ndarray:
    """Mark those of a row of images whose contrast or grain, as a multiple of the row's level, is past its limits."""
    is_far = np.zeros(len(contrast), bool)
    if len(contrast) <= COMPARED:  # then its nearest are all of the row
        return is_far
    for values, (least, most) in ((contrast, contrast_limits), (grain, grain_limits)):
        level = np.percentile(values, LEVEL_PERCENTILE)
        is_far |= (values < least * level) | (values > most * level)
    return is_far


def _stands_out(contrast: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Mark those of a row of images whose contrast or grain is far from that of their nearest."""
    count = len(contrast)
    stands_out = np.zeros(count, bool)
    if count < FEWEST_COMPARED:
        return stands_out
    leeway = np.ones(count)
    leeway[[0, -1]] = OUTERMOST_LEEWAY
    for values, (least, most) in ((contrast, USUAL_CONTRAST), (grain, USUAL_GRAIN)):
        usual = _usual(values)
        stands_out |= (values < least * usual) | (values > most * leeway * usual)
    return stands_out


def _usual(values: np.ndarray) -> np.ndarray:
    """Give the median of each value and its nearest in the row."""
    compared = min(COMPARED, len(values))
    starts = np.clip(np.arange(len(values)) - compared // 2, 0, len(values) - compared)
    return np.median(values[starts[:, None] + np.arange(compared)], axis=1)


def _is_smeared(small: np.ndarray) -> np.ndarray:
    """Mark the thumbnails that motion has hazed over, or that do not show the anatomy between their neighbours'."""
    if len(small) < FEWEST_COMPARED:
        return np.zeros(len(small), bool)
    values = small.reshape(len(small), -1)
    contrast = values.std(axis=1)
    dark = np.percentile(values, DARK_PERCENT, axis=1)
    usual_dark = np.maximum(_usual(dark), np.median(dark))  # some slices may have their air set to black
    is_air = np.percentile(values, AIR_IN_PERCENT, axis=0) < values.min() + AIR_BELOW * np.median(contrast)
    has_air = 100 * is_air.mean() >= DARK_PERCENT
    is_smeared = has_air & (dark - usual_dark > THICKEST_HAZE * _usual(contrast))

    standard = (values - values.mean(axis=1, keepdims=True)) / contrast[:, None]
    with_next = (standard[:-1] * standard[1:]).mean(axis=1)
    across = (standard[:-2] * standard[2:]).mean(axis=1)
    is_smeared[1:-1] |= across - np.maximum(with_next[:-1], with_next[1:]) > MOST_UNLIKE
    return is_smeared


def _is_ghosted(images: np.ndarray) -> np.ndarray:
    """Mark the images that hold a shifted copy of themselves which the others lack. It is a peak in the cepstrum."""
    if len(images) < FEWEST_COMPARED:
        return np.zeros(len(images), bool)
    magnitude = abs(np.fft.rfft2(thumbnails(images, SPECTRUM_SIDE)))
    floor = SPECTRUM_FLOOR * np.median(magnitude, axis=(1, 2), keepdims=True) + np.finfo(float).tiny
    cepstrum = np.fft.irfft2(np.log(magnitude + floor))
    cepstrum -= np.median(cepstrum, axis=0)
    shift = np.fft.fftfreq(SPECTRUM_SIDE, 1 / SPECTRUM_SIDE)
    cepstrum *= np.hypot(shift[:, None], shift) >= NEAREST_ECHO
    # A shift that falls between two pixels splits its peak.
    echo = cepstrum + np.maximum(np.roll(cepstrum, 1, axis=1), np.roll(cepstrum, 1, axis=2))
    return echo.max(axis=(1, 2)) > STRONGEST_ECHO
