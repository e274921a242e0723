"""How other scanners and protocols would have shown the same anatomy.

The chances and random ranges are judgements; none is fitted to data. Those for OCT were chosen with a second scanner's
pictures in view (see docs/results.md).
"""

from typing import Any

import albumentations as A
import cv2
import numpy as np

from edgewalk.datamodules.simulation.noise import smooth_noise
from edgewalk.imaging.oct.bscans import BACKGROUND, BRIGHTEST_LAYER
from edgewalk.imaging.windows import rotation

_SIGNAL_RANGE = BRIGHTEST_LAYER - BACKGROUND  # the grey levels of a prepared B-scan that tissue spans
_MARGIN_GREYS = (0, BACKGROUND + 3, BACKGROUND + 3, 255)  # what exports are padded with; a repeat is twice as likely
_DOWN = 1
_UP = -1


def vary(transform: A.Compose, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Apply a transform, seeded by the sample so that the result depends on neither worker count nor order."""
    transform.set_random_seed(int(rng.integers(2**31)))
    return transform(image=image)["image"]


class _Downscale(A.Downscale):
    """OpenCV averages areas in four channels at most, so more are taken in groups."""

    def apply(self, image: np.ndarray, **params: Any) -> np.ndarray:
        downscale = super().apply
        if image.ndim == 2 or image.shape[-1] <= 4:
            return downscale(image, **params)
        return np.dstack([downscale(group, **params) for group in np.dsplit(image, image.shape[-1] // 3)])


def _lower_resolution(scale_range: tuple[float, float]) -> A.Downscale:
    return _Downscale(scale_range, interpolation_pair={"upscale": cv2.INTER_LINEAR, "downscale": cv2.INTER_AREA})


def _blur(sigma_range: tuple[float, float]) -> A.GaussianBlur:
    return A.GaussianBlur(blur_limit=0, sigma_limit=sigma_range)  # with 0, the kernel's size follows from sigma


def mri_appearance() -> A.Compose:
    """Build the changes of shading, contrast, noise and sharpness for MRI slices that run from 0 to 1."""
    sharpness = [
        _lower_resolution(scale_range=(0.35, 0.9)),
        _blur(sigma_range=(0.5, 1.4)),
        A.Sharpen(alpha=(0.1, 0.4), lightness=(0.9, 1.1)),
    ]
    return A.Compose(
        [
            BiasField(p=0.5),
            A.RandomGamma(gamma_limit=(60, 160), p=0.6),
            A.RandomBrightnessContrast(brightness_limit=(-0.05, 0.1), contrast_limit=(-0.45, 0.45), p=0.6),
            A.GaussNoise(std_range=(0.005, 0.06), noise_scale_factor=0.6, p=0.3),
            A.OneOf(sharpness, p=0.35),
        ]
    )


class BiasField(A.ImageOnlyTransform):
    """The smooth shading of a receiver coil."""

    def get_params_dependent_on_data(self, params: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
        rng = self.random_generator
        strength = rng.uniform(0, 0.3)
        return {"field": np.exp(strength * smooth_noise(rng, params["shape"], cells=3), dtype=np.float32)}

    def apply(self, image: np.ndarray, field: np.ndarray, **_: Any) -> np.ndarray:
        if image.ndim == 3:  # neighbouring slices, as channels, share the field
            field = field[..., None]
        return np.minimum(image * field, 1)


def random_turn(rng: np.random.Generator, stretch: float) -> np.ndarray:
    """Draw the matrix of any rotation or flip, with a slight stretch in a random direction."""
    angle_after, angle_before = rng.uniform(0, 2 * np.pi, size=2)
    scale_x, scale_y = np.exp(rng.normal(0, stretch, size=2))
    flip = rng.choice([-1, 1])
    return rotation(angle_after) @ np.diag([scale_x, scale_y * flip]) @ rotation(angle_before)


def oct_appearance() -> A.Compose:
    """Build the changes for B-scans: single frames are grainy, averaged ones smooth, and exports are compressed."""
    smoothing = [
        _blur(sigma_range=(0.5, 1.5)),
        _lower_resolution(scale_range=(0.45, 0.9)),
        A.ImageCompression(quality_range=(35, 90)),
    ]
    return A.Compose(
        [
            ScannerTone(p=0.85),
            A.RandomBrightnessContrast(brightness_limit=(-0.05, 0.05), contrast_limit=(-0.2, 0.2), p=0.6),
            A.OneOf(smoothing, p=0.55),
        ]
    )


class ScannerTone(A.ImageOnlyTransform):
    """What differs above the background, which preparation holds level: the tone curve, vessel shadows and speckle."""

    def apply(self, image: np.ndarray, **_: Any) -> np.ndarray:
        rng = self.random_generator
        signal = cv2.LUT(image, _tone_curve(rng))
        signal = signal * _light_past_vessels(rng, width=image.shape[1])
        if rng.random() < 0.25:
            signal += _speckle(rng, signal)
        return (signal * _SIGNAL_RANGE + BACKGROUND).clip(0, 255).astype(np.uint8)


def _tone_curve(rng: np.random.Generator) -> np.ndarray:
    """Map each grey level to a signal, 0 at the background and 1 at the brightest layer, with a random gamma."""
    signal = (np.arange(256, dtype=np.float32) - BACKGROUND) / _SIGNAL_RANGE
    gamma = np.exp(rng.normal(0.05, 0.22), dtype=np.float32)
    return np.where(signal > 0, abs(signal) ** gamma, signal)


def _light_past_vessels(rng: np.random.Generator, width: int) -> np.ndarray:
    """Draw the share of the light that reaches each column."""
    x = np.arange(width)
    light = np.ones(width, np.float32)
    vessels = rng.poisson(1.2)
    for _ in range(vessels):
        darkness = rng.uniform(0.1, 0.6)
        centre = rng.choice(x)
        half_width = rng.uniform(1.5, 8)
        light *= 1 - darkness * np.exp(-(((x - centre) / half_width) ** 2))
    return light


def _speckle(rng: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    """Draw grain that grows with the signal, up to a limit, and that the background has too."""
    grain_size = rng.uniform(1.2, 2.6, size=2)
    cells_down, cells_across = (signal.shape / grain_size).astype(int)
    grain = smooth_noise(rng, signal.shape, cells=(cells_down, cells_across))
    in_background = rng.uniform(0.1, 0.4)
    strength = rng.uniform(0.05, 0.3)
    return grain * np.minimum(signal + in_background, 0.7) * strength


def vary_depth(image: np.ndarray, band: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary what lies above and below the retina, whose outer layers run along the rows in `band`.

    Some scanners see a bright choroid, and many exports are cut off close to the retina, or turned in a margin.
    """
    if rng.random() < 0.3:
        image = _with_bright_choroid(image, band, rng)
    bottom_edge = band.max() + rng.uniform(30, 110)
    top_edge = band.min() - rng.uniform(100, 170)
    if rng.random() < 0.25:
        image = _cut_off(image, bottom_edge, _DOWN, rng)
    if rng.random() < 0.25:
        image = _cut_off(image, top_edge, _UP, rng)
    return image


def _with_bright_choroid(image: np.ndarray, band: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = np.arange(len(image), dtype=np.float32)[:, None]
    resting_band = np.maximum(band, np.median(band)).astype(np.float32)  # the choroid does not rise with a lesion
    depth = (rows - resting_band - 20).clip(min=0)
    brightness = rng.uniform(15, 70)
    onset = np.minimum(depth / 25, 1)
    fading = np.exp(-depth / rng.uniform(60, 300))
    headroom = 1 - image / np.float32(255)
    return cv2.add(image, (brightness * onset * fading * headroom).astype(np.uint8))


def _cut_off(image: np.ndarray, edge_row: float, outwards: int, rng: np.random.Generator) -> np.ndarray:
    """Blank all that lies beyond a tilted edge, `_UP` or `_DOWN` from it."""
    height, width = image.shape
    tilt = rng.normal(0, 0.08)
    furthest_inwards = 10  # so that the tilt does not cut into the retina
    shift = np.maximum(tilt * (np.arange(width) - width / 2), -furthest_inwards)
    edge = edge_row + outwards * shift
    rows = np.arange(height, dtype=np.float32)[:, None]
    beyond_edge = outwards * rows > outwards * edge
    return np.where(beyond_edge, np.uint8(rng.choice(_MARGIN_GREYS)), image)
