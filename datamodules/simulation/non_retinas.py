"""What users may pass by mistake, drawn so that the ILM learns to refuse it: MRI slices, fundus pictures and noise."""

import cv2
import numpy as np

from edgewalk.datamodules.simulation.cardiac_phantom import phantom_stack, smooth_noise
from edgewalk.imaging.oct.bscans import WIDTH, resized, standard_contrast


def non_retina(rng: np.random.Generator) -> np.ndarray:
    """Square, and prepared as a B-scan would be."""
    picture = (_body, _body, _body, _phantom, _fundus, _fundus, _clouds)[rng.integers(7)](rng)
    return standard_contrast(cv2.normalize(resized(picture, WIDTH, WIDTH), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_32F))


def _clouds(rng: np.random.Generator) -> np.ndarray:
    scales = np.exp(rng.uniform(1, 6.5, 3)).astype(int)
    return np.sum([smooth_noise(rng, (WIDTH, WIDTH), cells) * rng.random() ** 2 for cells in scales], 0)


def _phantom(rng: np.random.Generator) -> np.ndarray:
    return phantom_stack(int(rng.integers(10**6)), 0, int(rng.integers(64, 200)), 3)[0][1]


def _fundus(rng: np.random.Generator) -> np.ndarray:
    picture = _clouds(rng)
    contrast, bend = picture.std() * rng.uniform(1, 4), rng.uniform(0, 5)
    for _ in range(rng.integers(4, 20)):  # vessels
        path = rng.uniform(0, WIDTH, 2) + (rng.normal(0, bend, (30, 2)).cumsum(0) + rng.normal(0, 15, 2)).cumsum(0)
        cv2.polylines(picture, [path.astype(np.int32)], False, float(-contrast), int(rng.integers(2, 12)))
    return picture + rng.standard_normal(picture.shape, np.float32) * contrast * 0.2 * rng.random()


def _body(rng: np.random.Generator) -> np.ndarray:
    """A chest wall, whose bands of fat and muscle are the nearest thing to a retina in an MRI slice."""
    side = int(rng.integers(140, 280))

    def noise(cells: int) -> np.ndarray:
        return smooth_noise(rng, (side, side), cells)

    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    depth = 1 - np.hypot((x - rng.normal(0, 0.2)) / rng.uniform(0.8, 2.5), y / rng.uniform(0.5, 1)) + 0.05 * noise(5)
    picture = np.zeros_like(depth)
    for layer in range(rng.integers(2, 7)):
        shade = rng.uniform(0.08, 0.4) if layer % 2 else rng.uniform(0.4, 1)
        picture = np.where(depth > 0, shade * np.exp(0.25 * noise(6) + 0.1 * noise(30)), picture)
        depth = depth - rng.uniform(0.01, 0.09) * (1 + 0.5 * noise(int(rng.integers(5, 22))))
    organs = np.interp(noise(7) + 0.25 * noise(25), np.sort(rng.normal(0.6, 0.8, 8)), [0.05, *rng.random(7) ** 2])
    picture = np.where(depth > 0, organs, picture) * np.exp(0.35 * noise(3))
    picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), rng.uniform(0.4, 0.9))
    return abs(picture + rng.uniform(0, 0.025) * noise(side))
