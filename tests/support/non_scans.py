"""Pictures that lie among B-scans in a clinic's folder, and B-scans in colour."""

import cv2
import numpy as np
from matplotlib import colormaps

from support import oct_writers


def coloured(grey, colour_map):
    return colormaps[colour_map](grey, bytes=True)[..., :3]


def cover_sheet(width=750, height=500, lines=6, font_size=1.0, grain=0, paper=250, ink=10):
    """Write the patient's name on a page. With `grain` it is scanned paper."""
    page = np.full((height, width), paper, np.uint8)
    for line in range(lines):
        text = f"{oct_writers.PATIENT}, born 01.02.1960, record 4711, right eye, radial scans of the macula"
        baseline = round(height / 6 + 40 * font_size * line)
        cv2.putText(page, text, (width // 30, baseline), 0, font_size, ink, max(1, round(2 * font_size)))
    return (page + np.random.default_rng(0).normal(0, grain, page.shape)).clip(0, 255).astype(np.uint8)


def thickness_map(side=400, seed=0):
    """Draw a ring of thick retina round the fovea, under the ETDRS grid, as grey values."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    ring = np.exp(-(((np.hypot(x, y) - 0.35) / 0.25) ** 2))
    unevenness = cv2.resize(rng.standard_normal((6, 6)), (side, side), interpolation=cv2.INTER_CUBIC)
    picture = (80 + 120 * ring + 15 * unevenness).clip(0, 255).astype(np.uint8)
    for radius in (side // 12, side // 4, side // 2 - 2):
        cv2.circle(picture, (side // 2, side // 2), radius, 0)
    return picture


def colour_fundus(side=500):
    """Draw an orange disc with vessels on a black ground."""
    disc = cv2.circle(np.zeros((side, side)), (side // 2, side // 2), side // 2 - 5, 1, cv2.FILLED)
    return ((oct_writers.fundus(side) * disc)[..., None] * [1.5, 0.7, 0.3]).clip(0, 255).astype(np.uint8)
