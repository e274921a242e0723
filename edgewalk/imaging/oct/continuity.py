"""How the layers of one part of a picture carry on in the next, whatever the gain of each."""

from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.imaging.oct.boxes import Box, crop, resized

MOST_ROWS = 400  # more are averaged, to save time
STRIP = 7  # columns; a wider strip would blur steep layers
BORDER = 2  # columns beside a break or a shadow that may belong to it
LIT_ABOVE = 0.55  # of a typical column's contrast; a dimmer one is in a shadow or a gap
BLANK_BELOW = 0.1  # likewise; compression leaves a trace of the layers in a black band
SPECKLE_ROWS = 9
LAYER_BLUR = 3  # rows
GROUND_PERCENTILE = 30  # of a column's shades: the vitreous
# Judgements of how far layers move, as shares of the height.
LEVEL_WITHIN = 0.03
EYE_MOVES_WITHIN = 0.15
STEEPEST_SLOPE = 0.4  # rows for each column that is passed over
DIVIDER_ABOVE = 0.25  # of the layers' brightness; a shadow or a blink never brightens the vitreous
WIDEST_MARKER = 3  # columns; a line that marks a place on one scan is no wider


class Match(NamedTuple):
    """Correlations of the shades down the nearest lit columns on the two sides of a break."""

    level: float  # at about one height
    moved: float  # at the best shift that a moving eye could give
    shaded: float  # of both with the dim columns between them; 0 if any shows nothing
    is_touching: bool
    is_divided: bool  # by something bright, such as a margin or a fundus picture


def match_across(picture: np.ndarray, first: Box, second: Box) -> Match:
    """Compare the right end of one part with the left end of another."""
    both = first.joined(second)
    panel = resized(crop(picture, both).astype(np.float32), both.width, min(both.height, MOST_ROWS))
    if np.median(panel) > np.mean(np.percentile(panel, [1, 99])):
        panel = -panel  # black on white
    start = second.left - both.left
    before = _lit_columns(panel[:, : first.width])[-STRIP:]
    after = start + _lit_columns(panel[:, start:])[:STRIP]
    between = panel[:, before[-1] + BORDER + 1 : after[0] - BORDER]
    left, right = _layers(panel[:, before]), _layers(panel[:, after])

    fits = np.correlate(left, right, "full")
    shifts = abs(np.arange(len(fits)) - len(fits) // 2)
    slope = STEEPEST_SLOPE * (after[0] - before[-1]) * len(panel) / both.height
    level, moved = (
        float(fits[shifts <= share * len(panel) + slope].max()) for share in (LEVEL_WITHIN, EYE_MOVES_WITHIN)
    )
    if not between.size:
        return Match(level, moved, shaded=0, is_touching=True, is_divided=False)
    dim = _layers(between)
    is_blank = between.std(axis=0).min() < BLANK_BELOW * panel[:, before].std(axis=0).mean()
    shaded = 0 if is_blank else float(min(dim @ left, dim @ right))
    ground, brightest = np.percentile(panel[:, np.r_[before, after]], [GROUND_PERCENTILE, 99])
    is_bright = np.percentile(between, GROUND_PERCENTILE, axis=0) > ground + DIVIDER_ABOVE * (brightest - ground)
    return Match(level, moved, shaded, is_touching=False, is_divided=bool(is_bright.sum() > WIDEST_MARKER))


def _lit_columns(part: np.ndarray) -> np.ndarray:
    """List the columns that are clear of shadows, gaps and the part's ends, or else all."""
    contrast = cv2.blur(part, (1, SPECKLE_ROWS)).std(axis=0)
    is_lit = (contrast > LIT_ABOVE * np.median(contrast)).astype(np.uint8)
    is_clear = cv2.erode(is_lit[None], np.ones((1, 2 * BORDER + 1), np.uint8), borderValue=0)[0]
    return np.flatnonzero(is_clear) if is_clear.any() else np.arange(len(is_lit))


def _layers(strip: np.ndarray) -> np.ndarray:
    """Give a strip's shades above its ground, from top to bottom and at unit length."""
    profile = cv2.GaussianBlur(strip.mean(axis=1, keepdims=True), (1, 0), 0, sigmaY=LAYER_BLUR)[:, 0]
    profile -= np.percentile(profile, GROUND_PERCENTILE)
    return profile / (np.linalg.norm(profile) + 1e-3)
