"""Showing the right ventricle to a radial agent, which can only draw what it sees from one centre.

A crescent is stretched until it is as wide as it is long, and centred where least of it is hidden. The numbers here
are judgements, and stored weights depend on them.
"""

import cv2
import numpy as np
import torch
from torch import Tensor

from edgewalk.imaging.contours import distance_to_contour, evenly_spaced, polygon_area
from edgewalk.imaging.windows import Window
from edgewalk.networks.unet import OUTER_MAP, RIGHT_MAP, Maps

CROP_SIZE = 64  # pixels
CROP_IN_REACHES = 2.5  # the outline's reach from the centre both ways, and 25% more
LEAST_SPREAD = 1.5  # in the locator's pixels, so that a sliver is seen with its surroundings
LARGEST_LOGIT = 9
OUTLINE_POINTS = 48
CENTRES_A_SIDE = 9  # of the grid of centres that are tried, which spans these standard deviations each way
CENTRE_REACH = 1.3
DEPTH_WORTH = 0.08  # lying a standard deviation further inside is worth hiding this share of the area

_STEPS = np.linspace(-CENTRE_REACH, CENTRE_REACH, CENTRES_A_SIDE)
_CENTRES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


def right_window(outline: np.ndarray) -> Window:
    """Place the agent's crop round an outline, which is in the pixels of the locator's view."""
    moments = cv2.moments(outline.astype(np.float32))
    covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(covariance / max(moments["m00"], 1))
    frame = axes / np.sqrt(np.maximum(variances, LEAST_SPREAD**2)) @ axes.T
    rounded = evenly_spaced(outline @ frame.T, OUTLINE_POINTS)
    centre = star_centre(rounded)
    reach = max(np.linalg.norm(rounded - centre, axis=1).max(), 2)  # a disc reaches two standard deviations
    return Window.around(centre, CROP_IN_REACHES * reach / CROP_SIZE, (CROP_SIZE, CROP_SIZE), frame)


def star_centre(outline: np.ndarray) -> np.ndarray:
    """Find a point well inside an outline of about unit spread, from which little of it is hidden."""
    centres = outline.mean(axis=0) + _CENTRES
    spokes = outline - centres[:, None]
    following = np.roll(spokes, -1, axis=1)
    triangles = (spokes[..., 0] * following[..., 1] - spokes[..., 1] * following[..., 0]) / 2
    # Seen from a good centre, every edge runs the same way round. What runs backwards is hidden.
    area = max(polygon_area(outline), 1e-6)
    hidden = (abs(triangles).sum(axis=1) - area) / 2 / area
    polygon = outline.astype(np.float32)
    is_inside = np.array([cv2.pointPolygonTest(polygon, centre, False) > 0 for centre in centres.tolist()])
    depth = distance_to_contour(centres, outline) * np.where(is_inside, 1, -1)
    return centres[(hidden - DEPTH_WORTH * depth).argmin()]


def right_planes(grey: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Stack what the agent sees, as (y, x, 3), from the locator's view of a slice in [0, 1] and its maps."""
    right, outer = torch.from_numpy(probabilities[[RIGHT_MAP, OUTER_MAP]]).logit().clamp(-LARGEST_LOGIT, LARGEST_LOGIT)
    return np.stack([grey * 2 - 1, right.numpy(), outer.numpy()], axis=-1)


def cut_right(planes: np.ndarray, window: Window) -> np.ndarray:
    return window.cut(planes, cv2.BORDER_REPLICATE)


def as_crops_and_maps(planes: Tensor) -> tuple[Tensor, Maps]:
    """Lay cut planes (n, 3, y, x) out as a tracer reads them, with the right ventricle in the cavity's place."""
    region = planes[:, 1:]
    crops = planes[:, :1].expand(-1, 3, -1, -1)
    return crops, Maps(region=region, edge=-region.abs())
