"""How other scanners and protocols would have shown the same anatomy."""

from typing import Any

import albumentations as A
import cv2
import numpy as np

from datamodules.cardiac_phantom import smooth_noise
from imaging.windows import rotation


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
            A.RandomGamma((70, 145), p=0.6),
            A.RandomBrightnessContrast((-0.08, 0.08), (-0.25, 0.25), p=0.7),
            A.GaussNoise((0.01, 0.08), per_channel=False, noise_scale_factor=0.6, p=0.2),
            A.OneOf(smoothing, p=0.45),
        ]
    )
