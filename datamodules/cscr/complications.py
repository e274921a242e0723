"""What is rare in labelled scans and misleads a model: turbid fluid, holes, deep shadows, other ways of sampling.

The chances and random ranges are judgements, made with training scans in view.
"""

from dataclasses import replace

import cv2
import numpy as np

from edgewalk.datamodules.simulation.lesion_shapes import Span
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.noise import log_uniform, smooth_noise
from edgewalk.imaging.oct.bscans import BACKGROUND, BRIGHTEST_LAYER, resized

TURBID_SHARE = 0.25
SHADOW_SHARE = 0.05
COARSE_SHARE = 0.08
AVERAGED_SHARE = 0.15
VITREOUS_PATCH = (96, 16)  # the width and height of what lends a hole its speckle


def complicate(view: Scene, rng: np.random.Generator) -> Scene:
    """Now and then make a view harder to read. Its labels still hold."""
    image = view.image
    if view.fluid is not None and rng.random() < TURBID_SHARE:
        image = _with_turbid_fluid(image, view.fluid, rng)
    if rng.random() < SHADOW_SHARE:
        image = _with_deep_shadow(image, rng)
    if rng.random() < AVERAGED_SHARE:
        image = _as_averaged(image, rng)
    if rng.random() < COARSE_SHARE:
        image = _with_few_a_scans(image, rng)
    return replace(view, image=image)


def _with_turbid_fluid(image: np.ndarray, fluid: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cloud the fluid unevenly, at most to the grey of the retina's dark layers."""
    left, top, width, height = cv2.boundingRect(fluid)
    if not width:
        return image
    box = np.s_[top : top + height, left : left + width]
    share = cv2.blur(fluid[box], (3, 3)) / np.float32(255)
    clouds = np.exp(rng.uniform(0, 0.4) * smooth_noise(rng, share.shape, cells=(3, 6)))
    grain = rng.uniform(0.05, 0.35) * smooth_noise(rng, share.shape, cells=(height // 2 + 1, width // 2 + 1))
    clouded = image.copy()
    clouded[box] = (image[box] + rng.uniform(8, 45) * share * clouds * (1 + grain)).clip(0, 255)
    return clouded


def _with_deep_shadow(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dim some columns as a floater or a blink does. Unlike a hole, that takes the epithelium too."""
    width = image.shape[1]
    off_centre = abs(np.arange(width) - rng.uniform(0, width))
    within = np.clip((rng.uniform(4, 30) - off_centre) / log_uniform(rng, 1, 10), 0, 1)
    light = (1 - rng.uniform(0.5, 1) * within).astype(np.float32)
    return ((image - np.float32(BACKGROUND)) * light + BACKGROUND).astype(np.uint8)


def _as_averaged(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Take away speckle and cut off the noise floor, as a device that averages many frames does."""
    smooth = cv2.medianBlur(image, 3) if rng.random() < 0.7 else image
    floor = BACKGROUND + rng.uniform(0, 35)
    greys = np.interp(np.arange(256), [floor, BRIGHTEST_LAYER, 255], [BACKGROUND, BRIGHTEST_LAYER, 255])
    return cv2.LUT(smooth, greys.astype(np.uint8))


def _with_few_a_scans(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample the columns as coarsely as a cube scan does."""
    height, width = image.shape
    return resized(resized(image, round(width * rng.uniform(0.22, 0.6)), height), width, height)


def with_hole(view: Scene, rng: np.random.Generator) -> tuple[Scene, Span]:
    """Take the retina away above a pocket or above bare epithelium. Also returns the columns that are wide open."""
    height, width = view.image.shape
    has_fluid = np.zeros(width, bool) if view.fluid is None else (view.fluid > 127).any(axis=0)
    centre = rng.choice(np.flatnonzero(has_fluid)) if has_fluid.any() else rng.uniform(0.1, 0.9) * width
    half_width = log_uniform(rng, 7, 70)
    rows, columns = np.ogrid[:height, :width]

    # The walls are straight, or curl away above and below their narrowest row.
    waist = np.interp(centre, columns[0], view.band) - rng.uniform(15, 60)
    curls = rng.uniform(0, 0.02, size=2) * (rng.random() < 0.7)
    left, right = (half_width + np.minimum(curl * (rows - waist) ** 2, 60) for curl in curls)
    floor = np.where(has_fluid, view.band + 2, view.band - rng.uniform(4, 10))
    is_open = (columns > centre - left) & (columns < centre + right) & (rows < floor)

    share = cv2.blur(is_open.astype(np.float32), (3, 3))
    image = view.image + (_vitreous(view, rng) - view.image) * share
    return replace(view, image=image.astype(np.uint8)), (centre - half_width, centre + half_width)


def _vitreous(view: Scene, rng: np.random.Generator) -> np.ndarray:
    """Fill a picture with the view's darkest patch, or now and then with one shade."""
    height, width = view.image.shape
    _, _, darkest, _ = cv2.minMaxLoc(cv2.blur(view.image, VITREOUS_PATCH))
    patch = cv2.getRectSubPix(view.image, VITREOUS_PATCH, darkest).astype(np.float32)
    if rng.random() < 0.2:
        return np.full((height, width), rng.uniform(0, 1.2) * patch.mean(), np.float32)
    strip = np.tile(patch, width // patch.shape[1] + 1)[:, :width]
    strips = [np.roll(strip, rng.integers(width), axis=1) for _ in range(height // len(patch) + 1)]
    return np.concatenate(strips)[:height]
