"""Contours as radii round a centre. An angle is a share of a lap, from x towards y."""

import numpy as np


def to_polar(points: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the points' angles and radii."""
    x, y = (points - centre).T
    return np.arctan2(y, x) / (2 * np.pi) % 1, np.hypot(x, y)


def from_polar(turns: np.ndarray, radii: np.ndarray, centre: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi * turns
    return centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def turns_apart(turns: np.ndarray, other_turns: np.ndarray) -> np.ndarray:
    """Measure the shorter way round between each of some angles and each of some others."""
    return abs((turns[:, None] - other_turns + 0.5) % 1 - 0.5)


def reach(contour: np.ndarray, centre: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Find how far out each ray last crosses a closed contour. It is 0 for a ray that misses."""
    x, y = (contour - centre).T
    turned = (x + 1j * y) * np.exp(-2j * np.pi * turns)[:, None]  # so that each ray runs along the real axis
    following = np.roll(turned, -1, axis=1)
    crosses = (turned.imag <= 0) != (following.imag <= 0)
    share = turned.imag / np.where(crosses, turned.imag - following.imag, 1)
    crossings = turned.real + share * (following.real - turned.real)
    return np.max(crossings, axis=1, where=crosses, initial=0)


def centroid(contour: np.ndarray) -> np.ndarray:
    """Find the centre of a polygon's area, or of its points if it has none."""
    mean = contour.mean(axis=0)
    points = contour - mean
    following = np.roll(points, -1, axis=0)
    areas = points[:, 0] * following[:, 1] - points[:, 1] * following[:, 0]
    return mean + areas @ (points + following) / (3 * areas.sum()) if abs(areas.sum()) > 1e-9 else mean
