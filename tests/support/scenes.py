"""Scenes with a known answer, for agents to learn in."""

import cv2
import numpy as np
import torch

from edgewalk.lv.tracers import Examples
from edgewalk.networks.unet import CROP_PLANES, Maps
from edgewalk.rl.key_points import WINDOW
from edgewalk.settings.lv import AGENT_FEATURES

OVAL_CROP = 48
WEDGE_TIP = WINDOW // 2  # on both axes


def ovals(count, seed):
    """Draw what a perfect First-P-Net would say of oval cavities with walls."""
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 3, (count, 1, 1))
    flattening = rng.uniform(1, 1.4, (count, 1, 1))
    radius = rng.uniform(10, 14, (count, 1, 1))
    wall = 5

    y, x = np.mgrid[:OVAL_CROP, :OVAL_CROP] - (OVAL_CROP - 1) / 2
    turned = (x + 1j * y) * np.exp(1j * angle)
    depth = radius - np.hypot(turned.real, turned.imag * flattening)  # positive inside the cavity
    region = 2 * torch.tensor(np.stack([depth, depth + wall], axis=1), dtype=torch.float)
    maps = Maps(region, edge=2 - region.abs(), features=torch.zeros(count, AGENT_FEATURES, OVAL_CROP, OVAL_CROP))
    crops = region[:, :1].tanh().expand(-1, CROP_PLANES, -1, -1)
    return Examples(crops, maps, region.sigmoid())


def misdrawn_ovals(count, seed):
    """Draw ovals as a network would that has the border at a wrong level, and is less sure of it on two sides."""
    crops, maps, masks = ovals(count, seed)
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:OVAL_CROP, :OVAL_CROP] - (OVAL_CROP - 1) / 2
    sureness = 1 + 0.7 * np.cos(2 * np.arctan2(y, x) + rng.uniform(0, 6, (count, 1, 1, 1)))
    region = maps.region * torch.tensor(sureness).float() - torch.tensor(rng.uniform(1.5, 3, (count, 1, 1, 1))).float()
    return Examples(crops, maps._replace(region=region), masks)


def wedges(count):
    """Draw windows in which dark fluid opens to the right of the centre, on a bright floor. Also returns the tips."""
    windows = np.full((count, WINDOW, WINDOW), 120, np.uint8)
    for index, window in enumerate(windows):
        roof = 50 - 3 * index
        corners = np.array([(WEDGE_TIP, WEDGE_TIP), (WINDOW, WEDGE_TIP), (WINDOW, roof)])
        cv2.fillPoly(window, [corners], 30)
        window[WEDGE_TIP + 1 : WEDGE_TIP + 9] = 220
    return torch.from_numpy(windows), torch.full((count, 2), float(WEDGE_TIP))
