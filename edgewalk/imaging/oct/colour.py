"""Telling false colour from a tint or an overlay.

Under a tint all colours have one hue and lie on one straight line, so their brightness keeps the order and spacing of
the signal. Under a colour map they do not. The thresholds were set on OCTID, OCTDL training and simulated scans, in
Matplotlib's colour maps.
"""

import cv2
import numpy as np

SAMPLE_WIDTH = 256
GREY_WITHIN = 20  # shades between a pixel's channels
PALE_WITHIN = 70  # likewise; sepia is no more vivid, and its hue may drift
TISSUE_FROM = 0.25  # of the way from the ground's colour to those furthest from it
LEAST_COLOURED_SHARE = 0.55  # of the tissue; lines drawn over a grey scan colour less of it
MOST_PERCENT = 75  # of the tissue; the rest may lie under an overlay
ONE_HUE_WITHIN = 22  # degrees
STRAIGHT_WITHIN = 0.12  # how far the tissue's colours may lie off one line, as a share of that line's length


def is_false_colour(rgb: np.ndarray) -> bool:
    step = max(1, rgb.shape[1] // SAMPLE_WIDTH)
    sample = np.ascontiguousarray(rgb[::step, ::step])
    red, green, blue = cv2.split(sample)
    chroma = cv2.max(cv2.absdiff(red, green), cv2.max(cv2.absdiff(green, blue), cv2.absdiff(red, blue)))
    if (chroma > GREY_WITHIN).mean() < 0.01:
        return False

    colours = cv2.medianBlur(sample, 5).reshape(-1, 3).astype(np.float32)  # without thin lines
    from_ground = colours - np.median(colours, axis=0)
    distances = np.linalg.norm(from_ground, axis=1)
    length = np.percentile(distances, 99)
    tissue = distances > TISSUE_FROM * length
    chroma = np.ptp(colours, axis=1)
    is_coloured = chroma > GREY_WITHIN
    if not (tissue & is_coloured).any() or max(is_coloured[tissue].mean(), is_coloured.mean()) < LEAST_COLOURED_SHARE:
        return False

    _, _, (direction, *_) = np.linalg.svd(from_ground[tissue], full_matrices=False)
    off_line = np.linalg.norm(np.cross(from_ground[tissue], direction), axis=1)
    hues = np.exp(1j * np.radians(cv2.cvtColor(colours[None], cv2.COLOR_RGB2HSV)[0, :, 0]))
    off_hue = abs(np.angle(hues / hues[is_coloured].mean(), deg=True)) * (chroma > PALE_WITHIN)
    is_bent = np.percentile(off_line, MOST_PERCENT) > STRAIGHT_WITHIN * length
    return bool(is_bent or np.percentile(off_hue[tissue], MOST_PERCENT) > ONE_HUE_WITHIN)
