"""What users may pass by mistake, drawn so that the ILM learns to refuse it: MRI slices, fundus pictures and noise.

The random ranges are judgements, meant to give variety; none is fitted to data.
"""

import cv2
import numpy as np

from edgewalk.datamodules.simulation.cardiac_phantom import phantom_stack
from edgewalk.datamodules.simulation.noise import smooth_noise
from edgewalk.imaging.oct.bscans import WIDTH, resized, standard_contrast


def non_retina(rng: np.random.Generator) -> np.ndarray:
    """Draw a square picture, prepared as a B-scan would be."""
    kinds = (_body, _body, _body, _phantom, _fundus, _fundus, _clouds)  # repeats make a kind more likely
    draw = kinds[rng.integers(len(kinds))]
    square = resized(draw(rng), WIDTH, WIDTH)
    full_range = cv2.normalize(square, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_32F)
    return standard_contrast(full_range)


def _clouds(rng: np.random.Generator) -> np.ndarray:
    """Draw the sum of three noises, each anything from very smooth to grainy."""
    layers = []
    for cells in np.exp(rng.uniform(1, 6.5, size=3)).astype(int):
        noise = smooth_noise(rng, (WIDTH, WIDTH), cells)
        strength = rng.random() ** 2
        layers.append(noise * strength)
    return np.sum(layers, axis=0)


def _phantom(rng: np.random.Generator) -> np.ndarray:
    seed = int(rng.integers(10**6))
    size = int(rng.integers(64, 200))
    _atrium, ventricles, _beyond_apex = phantom_stack(seed, contraction=0, size=size, slices=3).voxels
    return ventricles


def _fundus(rng: np.random.Generator) -> np.ndarray:
    """Draw dark vessels on clouds."""
    picture = _clouds(rng)
    contrast = picture.std() * rng.uniform(1, 4)
    tortuosity = rng.uniform(0, 5)
    vessels = rng.integers(4, 20)
    for _ in range(vessels):
        path = _vessel_path(rng, tortuosity)
        thickness = int(rng.integers(2, 12))
        cv2.polylines(picture, [path], isClosed=False, color=float(-contrast), thickness=thickness)
    grain = rng.standard_normal(picture.shape, np.float32)
    return picture + grain * contrast * 0.2 * rng.random()


def _vessel_path(rng: np.random.Generator, tortuosity: float) -> np.ndarray:
    """Walk from a random point in steps that each differ a little from the last."""
    start = rng.uniform(0, WIDTH, size=2)
    swerves = rng.normal(0, tortuosity, size=(30, 2))
    heading = rng.normal(0, 15, size=2)
    steps = swerves.cumsum(axis=0) + heading
    return (start + steps.cumsum(axis=0)).astype(np.int32)


def _body(rng: np.random.Generator) -> np.ndarray:
    """Draw a chest wall, whose bands of fat and muscle are the nearest thing to a retina in an MRI slice."""
    side = int(rng.integers(140, 280))

    def noise(cells: int) -> np.ndarray:
        return smooth_noise(rng, (side, side), cells)

    # Each layer covers all that lies deeper than the one before, so `depth` counts from the last one's underside.
    depth = _depth_in_oval(rng, side) + 0.05 * noise(cells=5)
    picture = np.zeros_like(depth)
    layers = rng.integers(2, 7)
    for layer in range(layers):
        is_fat = layer % 2 == 0
        shade = rng.uniform(0.4, 1) if is_fat else rng.uniform(0.08, 0.4)
        texture = np.exp(0.25 * noise(cells=6) + 0.1 * noise(cells=30))
        picture = np.where(depth > 0, shade * texture, picture)
        thickness = rng.uniform(0.01, 0.09)
        unevenness = 1 + 0.5 * noise(cells=int(rng.integers(5, 22)))
        depth = depth - thickness * unevenness

    # Organs are the bands between the contour lines of a random landscape.
    landscape = noise(cells=7) + 0.25 * noise(cells=25)
    contour_levels = np.sort(rng.normal(0.6, 0.8, size=8))
    lung_shade = 0.05
    organ_shades = rng.random(7) ** 2
    organs = np.interp(landscape, contour_levels, [lung_shade, *organ_shades])
    picture = np.where(depth > 0, organs, picture)

    bias_field = np.exp(0.35 * noise(cells=3))
    picture = cv2.GaussianBlur((picture * bias_field).astype(np.float32), (0, 0), sigmaX=rng.uniform(0.4, 0.9))
    grain = rng.uniform(0, 0.025) * noise(cells=side)
    return abs(picture + grain)


def _depth_in_oval(rng: np.random.Generator, side: int) -> np.ndarray:
    """Map a random oval, which may overrun the picture: 1 at its centre, 0 on its outline and negative outside."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    centre_x = rng.normal(0, 0.2)
    half_width = rng.uniform(0.8, 2.5)
    half_height = rng.uniform(0.5, 1)
    return 1 - np.hypot((x - centre_x) / half_width, y / half_height)
