"""How other scanners and protocols would have shown the same anatomy."""

from typing import Any

import albumentations as A
import cv2
import numpy as np

from edgewalk.datamodules.simulation.cardiac_phantom import smooth_noise
from edgewalk.imaging.oct.bscans import BACKGROUND, BRIGHTEST_LAYER
from edgewalk.imaging.windows import rotation


class BiasField(A.ImageOnlyTransform):
    """The smooth shading of a receiver coil."""

    def get_params_dependent_on_data(self, params: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
        rng = self.random_generator
        return {"field": np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, params["shape"], 3), dtype=np.float32)}

    def apply(self, image: np.ndarray, field: np.ndarray, **_: Any) -> np.ndarray:
        return np.minimum(image * (field[..., None] if image.ndim == 3 else field), 1)


def mri_appearance() -> A.Compose:
    linear = {"upscale": cv2.INTER_LINEAR, "downscale": cv2.INTER_AREA}
    resolution = [A.Downscale((0.35, 0.9), linear), A.GaussianBlur(0, (0.5, 1.4)), A.Sharpen((0.1, 0.4), (0.9, 1.1))]
    return A.Compose(
        [
            BiasField(p=0.5),
            A.RandomGamma((60, 160), p=0.6),
            A.RandomBrightnessContrast((-0.05, 0.1), (-0.45, 0.45), p=0.6),
            A.GaussNoise((0.005, 0.06), noise_scale_factor=0.6, p=0.3),
            A.OneOf(resolution, p=0.35),
        ]
    )


def vary(transform: A.Compose, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Seeded by the sample, so that the result depends on neither worker count nor order."""
    transform.set_random_seed(int(rng.integers(2**31)))
    return transform(image=image)["image"]


def random_turn(rng: np.random.Generator, stretch: float) -> np.ndarray:
    """Any rotation or flip, and a slight stretch in a random direction."""
    first, second = rng.uniform(0, 2 * np.pi, 2)
    return rotation(first) @ np.diag(np.exp(rng.normal(0, stretch, 2)) * [1, rng.choice([-1, 1])]) @ rotation(second)


class ScannerTone(A.ImageOnlyTransform):
    """What differs above the background, which preparation holds level: the tone curve, vessel shadows and speckle."""

    def apply(self, image: np.ndarray, **_: Any) -> np.ndarray:
        rng, full = self.random_generator, BRIGHTEST_LAYER - BACKGROUND
        signal = (np.arange(256, dtype=np.float32) - BACKGROUND) / full
        curve = np.where(signal > 0, abs(signal) ** np.exp(rng.normal(0.05, 0.22), dtype=np.float32), signal)
        light, x = np.ones(image.shape[1], np.float32), np.arange(image.shape[1])
        for _shadow in range(rng.poisson(1.2)):
            light *= 1 - rng.uniform(0.1, 0.6) * np.exp(-(((x - rng.choice(x)) / rng.uniform(1.5, 8)) ** 2))
        shown = cv2.LUT(image, curve) * light
        if rng.random() < 0.25:
            grain = smooth_noise(rng, image.shape, tuple((image.shape / rng.uniform(1.2, 2.6, 2)).astype(int)))
            shown += grain * np.minimum(shown + rng.uniform(0.1, 0.4), 0.7) * rng.uniform(0.05, 0.3)
        return (shown * full + BACKGROUND).clip(0, 255).astype(np.uint8)


def vary_depth(image: np.ndarray, band: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some scanners see a bright choroid, and many exports are cut off close to the retina, or turned in a margin."""
    rows = np.arange(len(image), dtype=np.float32)[:, None]
    if rng.random() < 0.3:
        depth = (rows - np.maximum(band, np.median(band)).astype(np.float32) - 20).clip(0)
        glow = rng.uniform(15, 70) * np.minimum(depth / 25, 1) * np.exp(-depth / rng.uniform(60, 300))
        image = cv2.add(image, (glow * (1 - image / np.float32(255))).astype(np.uint8))
    for edge, side in ((band.max() + rng.uniform(30, 110), 1), (band.min() - rng.uniform(100, 170), -1)):
        if rng.random() < 0.25:
            line = edge + side * np.maximum(rng.normal(0, 0.08) * (np.arange(len(band)) - len(band) / 2), -10)
            shade = np.uint8(rng.choice([0, BACKGROUND + 3, BACKGROUND + 3, 255]))
            image = np.where(side * rows > side * line, shade, image)
    return image


def oct_appearance() -> A.Compose:
    """Single frames are grainy, averaged ones smooth, and exports are compressed."""
    linear = {"upscale": cv2.INTER_LINEAR, "downscale": cv2.INTER_AREA}
    smoothing = [
        A.GaussianBlur(0, (0.5, 1.5)),
        A.Downscale((0.45, 0.9), linear),
        A.ImageCompression(quality_range=(35, 90)),
    ]
    return A.Compose(
        [
            ScannerTone(p=0.85),
            A.RandomBrightnessContrast((-0.05, 0.05), (-0.2, 0.2), p=0.6),
            A.OneOf(smoothing, p=0.55),
        ]
    )
