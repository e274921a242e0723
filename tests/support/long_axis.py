"""Drawn long-axis views of a heart. Sizes are an adult's, in mm; shades are those of a balanced cine."""

import cv2
import numpy as np

from edgewalk.datamodules.simulation.noise import smooth_noise

PIXEL_MM = 1.5
SIZE = 176
VIEWS = ("2ch", "3ch", "4ch")


def long_axis_view(view, seed, contraction=0.0, offset_mm=0.0):
    """Draw the plane that lies `offset_mm` beside the ventricle's axis. A seed always gives the same patient."""
    rng = np.random.default_rng(seed)
    y, x = (np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2) * PIXEL_MM
    turned = (x + 1j * y - complex(*rng.uniform(-15, 15, 2))) * np.exp(1j * rng.uniform(0, 7))
    along, across = turned.real, turned.imag  # the apex is at the far end of `along`
    blood, muscle = rng.uniform(0.7, 0.95), rng.uniform(0.15, 0.28)
    resting_radius, resting_length, resting_wall = rng.uniform(22, 30), rng.uniform(82, 100), rng.uniform(7, 10)
    radius = resting_radius * (1 - 0.3 * contraction)
    length = resting_length * (1 - 0.15 * contraction)
    wall = resting_wall * (1 + 0.45 * contraction)
    valve = resting_length / 2 - length
    widest = valve + 0.3 * length

    def within(centre, side, half_length, half_width):
        return ((along - centre) / half_length) ** 2 + ((across - side) ** 2 + offset_mm**2) / half_width**2 < 1

    tissue = np.random.default_rng([seed, round(abs(offset_mm) * 2) + (offset_mm < 0)])
    image = 0.35 + 0.13 * smooth_noise(tissue, x.shape, cells=12) + 0.05 * smooth_noise(tissue, x.shape, cells=40)
    image[within(-20, 80, 70, 45)] = 0.06  # a lung
    below_valve = along > valve
    if view != "2ch":
        reach = 0.6 if view == "4ch" else 0.4
        image[within(widest - 5, -radius - wall, reach * length + 3, 1.3 * radius + 3)] = muscle
        image[within(widest - 5, -radius - wall, reach * length, 1.3 * radius)] = 0.9 * blood  # the right ventricle
    if view == "4ch":
        image[within(valve - 24, -radius - wall - 10, 24, 20)] = 0.85 * blood  # the right atrium
    image[within(widest, 0, 0.7 * length + 0.6 * wall, radius + wall) & below_valve] = muscle
    image[within(valve - 20, 8 * (view == "3ch"), 26, 22)] = 0.9 * blood  # the left atrium
    image[within(widest, 0, 0.7 * length, radius) & below_valve] = blood
    image[(abs(along - valve) < 1) & (abs(across) < radius) & (abs(across) > 8 * (1 - contraction))] = 0.5  # leaflets
    if view == "3ch":
        image[within(valve - 18, -0.8 * radius, 36, 12)] = blood  # the aorta
    image[within(widest + 12, 0.6 * radius, 11, 4)] = muscle  # a papillary muscle
    towards_skin = np.hypot(x / 130, y / 120)
    image[towards_skin > 0.92] = 0.85
    image[towards_skin > 1] = 0.02
    scanned = cv2.GaussianBlur(image, (0, 0), 0.8) + 0.025 * tissue.standard_normal(x.shape)
    return 400 * abs(scanned).astype(np.float32)
