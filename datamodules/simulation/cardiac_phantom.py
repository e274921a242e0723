"""Drawn short-axis scans with exact labels, for use without any data.

Places are complex numbers, x + iy in mm, so that a turn is a product and a distance is `abs`. Sizes and shades are
judgements of what looks like a chest; none is fitted to data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.simulation.noise import smooth_noise
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE

SLICE_SPACING = 10.0  # mm
_FULL_SIGNAL = 400  # the voxel value of a shade of 1


class Phantom(NamedTuple):
    voxels: np.ndarray
    labels: np.ndarray
    spacing: float  # a pixel's size in mm


@dataclass(frozen=True)
class _Heart:
    """What all slices of one heart share, at one moment of the beat."""

    centre: complex  # in the first slice
    drift: complex  # of the centre, from one slice to the next
    resting_radius: float  # of the cavity where it is widest, in diastole
    resting_wall: float  # the myocardium's thickness in diastole
    shrink: float  # the cavity's radius as a share of that in diastole
    lobes: np.ndarray  # how far the outline is from a circle: its complex harmonics, from the second
    blood_shade: float
    muscle_shade: float


def phantom_stack(
    seed: int, contraction: float, size: int = 144, slices: int | None = None, right_ventricle: bool = False
) -> Phantom:
    """Draw one heart, `contraction` of the way from diastole to systole. A seed always gives the same patient.

    The right ventricle is always drawn, and is labelled on request.
    """
    rng = np.random.default_rng(seed)
    field_of_view = rng.uniform(230, 280)
    spacing = field_of_view / size
    slices = slices or int(rng.integers(8, 11))
    y, x = (np.mgrid[:size, :size] - (size - 1) / 2) * spacing
    turn = rng.uniform(0, 2 * np.pi)
    in_chest = (x + 1j * y) * np.exp(-1j * turn)
    heart = _random_heart(rng, contraction)

    voxels = np.zeros((slices, size, size), np.float32)
    labels = np.zeros((slices, size, size), np.uint8)
    for index in range(slices):
        image = _chest(rng, in_chest, heart.blood_shade)
        from_centre = in_chest - heart.centre - heart.drift * index
        taper = _taper(index, slices)
        if index == 0:
            _paint_atrium(image, from_centre, heart)
        elif taper > 0:
            labels[index] = _paint_ventricles(image, from_centre, heart, taper)
        voxels[index] = _as_scanned(rng, image)
    if not right_ventricle:
        labels[labels == RIGHT_VENTRICLE] = 0
    return Phantom(voxels * _FULL_SIGNAL, labels, spacing)


def _random_heart(rng: np.random.Generator, contraction: float) -> _Heart:
    return _Heart(
        centre=complex(*rng.uniform(-25, 25, size=2)),
        drift=complex(*rng.uniform(-1, 1, size=2)),
        resting_radius=rng.uniform(22, 34),
        resting_wall=rng.uniform(6, 11),
        shrink=1 - contraction * rng.uniform(0.12, 0.4),
        lobes=rng.normal(0, [0.04, 0.02, 0.012]) * np.exp(1j * rng.uniform(0, 7, size=3)),
        blood_shade=rng.uniform(0.65, 0.95),
        muscle_shade=rng.uniform(0.15, 0.3),
    )


def _taper(index: int, slices: int) -> float:
    """Give the ventricle's width in a slice as a share of its greatest: an ellipsoid, ending before the last slice."""
    widest_at = 1.5
    slices_to_apex = max(slices - 2.7, 1)
    towards_apex = (index - widest_at) / slices_to_apex
    return np.sqrt(max(1 - towards_apex**2, 0))


def _chest(rng: np.random.Generator, in_chest: np.ndarray, blood_shade: float) -> np.ndarray:
    """Draw a slice of everything but the heart."""
    shape = in_chest.shape
    image = 0.35 + 0.13 * smooth_noise(rng, shape, cells=12) + 0.05 * smooth_noise(rng, shape, cells=40)
    lung = _disc(in_chest, centre=75j, radius=42)
    aorta = _disc(in_chest, centre=-15 - 72j, radius=11)  # a round bright decoy
    towards_skin = np.hypot(in_chest.real / 125, in_chest.imag / 105)
    image[lung] = 0.06
    image[aorta] = blood_shade
    image[towards_skin > 0.92] = 0.85  # fat
    image[towards_skin > 1] = 0.02  # air
    return image


def _paint_atrium(image: np.ndarray, from_centre: np.ndarray, heart: _Heart) -> None:
    """Paint the slice above the base: blood with no wall, and no label."""
    squeezed = from_centre.real / 1.3 + 1j * from_centre.imag  # a disc in these coordinates is an oval
    image[_disc(squeezed, centre=-12, radius=heart.resting_radius)] = 0.8 * heart.blood_shade


def _paint_ventricles(image: np.ndarray, from_centre: np.ndarray, heart: _Heart, taper: float) -> np.ndarray:
    """Paint both ventricles. Returns their labels."""
    resting_radius = heart.resting_radius * taper
    endocardium = resting_radius * heart.shrink
    # The wall keeps its area, so it thickens as the cavity shrinks.
    epicardium = np.sqrt(endocardium**2 + (resting_radius + heart.resting_wall) ** 2 - resting_radius**2)

    # The right ventricle is an oval, of which the left one covers all but a crescent.
    from_right_centre = from_centre.real + epicardium * 0.9 + 0.7j * from_centre.imag
    right_oval = abs(from_right_centre) < epicardium * 0.8 * heart.shrink
    image[right_oval] = 0.9 * heart.blood_shade

    radius = _lobed_radius(from_centre, heart.lobes)
    label = np.zeros(image.shape, np.uint8)
    label[right_oval] = RIGHT_VENTRICLE
    label[radius < epicardium] = MYOCARDIUM
    label[radius < endocardium] = CAVITY
    image[label == MYOCARDIUM] = heart.muscle_shade
    image[label == CAVITY] = heart.blood_shade

    for angle in (0.9, -0.7):  # papillary muscles count as cavity
        centre = 0.72 * endocardium * np.exp(1j * angle)
        image[_disc(from_centre, centre, radius=0.17 * heart.resting_radius * taper)] = heart.muscle_shade
    return label


def _lobed_radius(from_centre: np.ndarray, lobes: np.ndarray) -> np.ndarray:
    """Measure the distance from the centre, scaled by direction so that a threshold gives a lobed outline."""
    angle = np.angle(from_centre)
    bulge = np.zeros_like(angle)
    for harmonic, lobe in enumerate(lobes, start=2):
        bulge += (lobe * np.exp(1j * harmonic * angle)).real
    return abs(from_centre) / (1 + bulge)


def _disc(places: np.ndarray, centre: complex, radius: float) -> np.ndarray:
    return abs(places - centre) < radius


def _as_scanned(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Add a scanner's blur, shading and noise, and take the magnitude as it does."""
    bias_field = np.exp(0.1 * smooth_noise(rng, image.shape, cells=3))
    scanned = cv2.GaussianBlur(image, (0, 0), sigmaX=0.8) * bias_field
    scanned += 0.025 * rng.standard_normal(image.shape)
    return abs(scanned)
