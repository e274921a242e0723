"""One contrast for every B-scan, whatever the device and however it was saved.

The thresholds are judgements. Lengths are in pixels of a scan at its prepared width, and shades run from 0 to 255.
"""

import cv2
import numpy as np

# Grey levels after preparation. The shipped weights were trained at these, which leave room for speckle either side.
BACKGROUND = 35
BRIGHTEST_LAYER = 200

SPECKLE_BLUR = 2.5  # the sigma that evens out speckle and keeps the layers
FLAT_BELOW = 1  # shades vary by less than this over a patch of margin, and by more over speckle
LEAST_TEXTURED_SHARE = 0.05  # a picture with less texture than this is judged as a whole
VITREOUS_ROW = 4  # above the retina, and clear of the picture's very edge
SMEARED_ROWS = 14  # JPEG smears a few rows of margin into the scan
TRIMMED_ABOVE = 100  # a scan of no more rows than this cannot spare the smeared ones


def standard_contrast(image: np.ndarray) -> np.ndarray:
    """Make a scan bright on dark, with its darkest and brightest layers at the standard grey levels."""
    smooth = cv2.GaussianBlur(image, (0, 0), SPECKLE_BLUR)
    flat = _flat_areas(image)
    middle = _middle_shade(smooth, ~flat)
    without_margins = np.where(flat, middle, smooth)
    if _is_black_on_white(smooth, without_margins, middle):
        image = -image
        smooth = -smooth
        without_margins = -without_margins

    rows = slice(SMEARED_ROWS, -SMEARED_ROWS) if len(image) > TRIMMED_ABOVE else slice(None)
    darkest = float(_darkest_layer(smooth[rows]))
    brightest = float(_brightest_layer(without_margins[rows]))
    bright_margin = flat & (image > (darkest + brightest) / 2)
    image = np.where(bright_margin, darkest, image)

    gain = (BRIGHTEST_LAYER - BACKGROUND) / max(brightest - darkest, 1.0)
    scaled = (image - darkest) * gain + BACKGROUND
    return scaled.round().clip(0, 255).astype(np.uint8)


def _flat_areas(image: np.ndarray) -> np.ndarray:
    """Mark the wedges of margin in rotated exports. They are flat, which no part of a real scan's bright side is."""
    local_range = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((7, 7)))
    even = local_range < FLAT_BELOW
    return cv2.dilate(even.view(np.uint8), np.ones((13, 13))) > 0


def _middle_shade(smooth: np.ndarray, textured: np.ndarray) -> float:
    shades = smooth[textured] if textured.mean() > LEAST_TEXTURED_SHARE else smooth
    return float(np.median(shades[::7]))  # a sample is enough, and quicker


def _is_black_on_white(smooth: np.ndarray, without_margins: np.ndarray, middle: float) -> bool:
    """Tell whether the layers reach further below the ground's shade than above it."""
    # The ground is the shade that most of the scan is near, and above all the vitreous along its top.
    vitreous = np.median(smooth[min(VITREOUS_ROW, len(smooth) - 1)])
    ground = (middle + 2 * vitreous) / 3
    above = _brightest_layer(without_margins) - ground
    below = ground - _darkest_layer(without_margins)
    return bool(above < below)


def _brightest_layer(image: np.ndarray) -> np.floating:
    return np.median(image.max(axis=0))


def _darkest_layer(image: np.ndarray) -> np.floating:
    return np.median(image.min(axis=0))
