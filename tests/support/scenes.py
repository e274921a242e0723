"""Scenes with a known answer, for agents to learn in."""

import cv2
import numpy as np
import torch

from edgewalk.lv.tracers import Examples
from edgewalk.networks.unet import Maps
from edgewalk.settings.lv import AGENT_FEATURES


def ovals(count, seed):
    """What a perfect First-P-Net would say of oval cavities with walls."""
    rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:48, :48] - 23.5
    turned = (columns + 1j * rows) * np.exp(1j * rng.uniform(0, 3, (count, 1, 1)))
    stretch = rng.uniform(1, 1.4, (count, 1, 1))
    depth = rng.uniform(10, 14, (count, 1, 1)) - np.hypot(turned.real, turned.imag * stretch)
    region = torch.tensor(np.stack([depth, depth + 5], 1), dtype=torch.float) * 2
    maps = Maps(region, 2 - region.abs(), torch.zeros(count, AGENT_FEATURES, 48, 48))
    return Examples(region[:, :1].tanh().expand(-1, 4, -1, -1), maps, region.sigmoid())


def wedges(count):
    windows = np.full((count, 145, 145), 120, np.uint8)
    for index, window in enumerate(windows):
        cv2.fillPoly(window, [np.array([(72, 72), (145, 72), (145, 50 - 3 * index)])], 30)
        window[73:81] = 220
    return torch.from_numpy(windows), torch.full((count, 2), 72.0)
