"""Telling a ventricle that is cut lengthwise from one in short axis.

The networks have seen only round ventricles. In most long-axis views they find nothing, and in the rest they draw
something rounder than what is there. "Clean" ranges are those of the 387 training and validation stacks of ACDC, M&Ms
and Sunnybrook, and of their 3,379 slices taken alone.
"""

import cv2
import numpy as np

from edgewalk.imaging.contours import polygon_area
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.imaging.windows import Window, rotation
from edgewalk.lv.doubt import UNSURE_ABOVE, Phase, outline_uncertainty
from edgewalk.lv.locating import coarse_contours, locate
from edgewalk.lv.model import LVModel

ROUNDNESS_SLICES = 3  # the widest so many are judged, by their median

# Elongation is the long axis over the short one.
ROUND_BELOW = 1.35  # a sure outline under this needs no second look
MOST_CAVITY_ELONGATION = 2.1  # clean: up to 1.72 in a stack, and 1.84 in a slice
MOST_WALL_ELONGATION = 1.55  # clean: up to 1.38 and 1.47

# The second look squeezes the image along each of several directions, so that a long ventricle becomes round.
SQUEEZE = 1.8  # about a ventricle's length over its width
DIRECTIONS = 6
MOST_SQUEEZED_ALONE = 1.8  # the elongation that is found in a lone slice; clean: up to 1.75
MOST_SQUEEZED_IN_STACK = 1.6  # in both of the two widest slices; clean: up to 1.56 in one
SMALLEST_SQUEEZED_MM2 = 1500  # a ventricle cut lengthwise is larger, and an apex may be any shape
SURE_BELOW = 0.09  # the locator's doubt, as a share of the cavity

# A cut through a short-axis stack has little detail along that stack's slice axis.
STREAKED_BELOW = 0.17  # the fine detail in the smoothest direction over that in the sharpest; clean: from 0.19
DETAIL_PIXEL_MM = 1.25
DETAIL_SIDE = 64  # pixels, round the cavity
DETAIL_BLUR = 1.5  # pixels; what this blur removes is the fine detail


def is_long_axis(model: LVModel, stack: Stack, phase: Phase) -> bool:
    """Tell whether what was traced in `stack` is a ventricle cut lengthwise. Some slice must have a cavity."""
    areas = np.array([polygon_area(traced.trace.cavity) for traced in phase])
    widest = [index for index in np.argsort(-areas)[:ROUNDNESS_SLICES].tolist() if areas[index]]
    cavities_mm = [phase[index].trace.cavity @ stack.frame.T for index in widest]
    walls_mm = [phase[index].trace.outer @ stack.frame.T for index in widest]
    cavity_elongation = np.median([_elongation(cavity) for cavity in cavities_mm])
    wall_elongation = np.median([_elongation(wall) for wall in walls_mm])
    if cavity_elongation > MOST_CAVITY_ELONGATION or wall_elongation > MOST_WALL_ELONGATION:
        return True

    is_unsure = outline_uncertainty(phase) > UNSURE_ABOVE
    if not is_unsure and max(cavity_elongation, wall_elongation) < ROUND_BELOW:
        return False
    views = [
        (Stack(stack.slices[index : index + 1], stack.spacing), phase[index].trace.cavity.mean(axis=0))
        for index in widest[:2]
    ]
    if is_unsure and _is_streaked(*views[0]):
        return True
    most = MOST_SQUEEZED_ALONE if len(views) == 1 else MOST_SQUEEZED_IN_STACK
    return all(_squeezed_elongation(model, alone, centre) > most for alone, centre in views)


def _elongation(contour: np.ndarray) -> float:
    """Divide the enclosed area's spread along its long axis by that along its short one. No contour gives 1."""
    if polygon_area(contour) < 1:
        return 1
    moments = cv2.moments(contour.astype(np.float32))
    short, long = np.linalg.eigvalsh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    return float(np.sqrt(long / short)) if short > 0 else 1


def _is_streaked(alone: Stack, centre: np.ndarray) -> bool:
    window = Window.around(alone.frame @ centre, DETAIL_PIXEL_MM, (DETAIL_SIDE, DETAIL_SIDE), alone.frame)
    image = window.cut(alone.slices[0], cv2.BORDER_REPLICATE)
    detail = image - cv2.GaussianBlur(image, (0, 0), DETAIL_BLUR)
    gradients = np.stack([cv2.Scharr(detail, -1, 1, 0).ravel(), cv2.Scharr(detail, -1, 0, 1).ravel()])
    smoothest, sharpest = np.linalg.eigvalsh(gradients @ gradients.T)
    return bool(smoothest < STREAKED_BELOW * sharpest)


def _squeezed_elongation(model: LVModel, alone: Stack, centre: np.ndarray) -> float:
    """Give the true elongation of the cavity that the locator is surest of in a squeezed view, or 1 for none."""
    locator = model.settings.locator
    least_doubt = SURE_BELOW
    elongation = 1.0
    for angle in np.linspace(0, np.pi, DIRECTIONS, endpoint=False):
        frame = np.diag([1 / SQUEEZE, 1]) @ rotation(angle) @ alone.frame
        window = Window.around(frame @ centre, locator.pixel_mm, (locator.patch, locator.patch), frame)
        (coarse,) = coarse_contours(locate(model, alone, window), window)
        cavity_mm = coarse.cavity @ alone.frame.T
        if polygon_area(cavity_mm) < SMALLEST_SQUEEZED_MM2:
            continue
        doubt = coarse.doubt / polygon_area(coarse.cavity)
        if doubt < least_doubt:
            least_doubt = doubt
            elongation = _elongation(cavity_mm)
    return elongation
