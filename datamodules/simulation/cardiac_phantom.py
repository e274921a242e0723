"""Drawn short-axis scans with exact labels, for use without any data."""

import cv2
import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, Stack

SLICE_SPACING = 10.0


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: int | tuple[int, int]) -> np.ndarray:
    coarse = rng.standard_normal(cells if isinstance(cells, tuple) else (cells, cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def phantom_stack(
    seed: int, contraction: float, size: int = 144, slices: int | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Voxels, labels and pixel size in mm of one heart, `contraction` of the way from diastole to systole."""
    rng = np.random.default_rng(seed)
    spacing, slices = rng.uniform(230, 280) / size, slices or int(rng.integers(8, 11))
    y, x = (np.mgrid[:size, :size] - (size - 1) / 2) * spacing
    plane = (x + 1j * y) * np.exp(-1j * rng.uniform(0, 2 * np.pi))
    centre, drift = complex(*rng.uniform(-25, 25, 2)), complex(*rng.uniform(-1, 1, 2))
    resting, wall = rng.uniform(22, 34), rng.uniform(6, 11)
    shrink = 1 - contraction * rng.uniform(0.12, 0.4)
    lobes = rng.normal(0, [0.04, 0.02, 0.012]) * np.exp(1j * rng.uniform(0, 7, 3))
    blood, muscle = rng.uniform(0.65, 0.95), rng.uniform(0.15, 0.3)
    voxels, labels = np.zeros((slices, size, size), np.float32), np.zeros((slices, size, size), np.uint8)
    for index, (image, label) in enumerate(zip(voxels, labels, strict=True)):
        local = plane - centre - drift * index
        radius = abs(local) / (
            1 + sum((lobe * np.exp(1j * k * np.angle(local))).real for k, lobe in enumerate(lobes, 2))
        )
        taper = np.sqrt(max(1 - ((index - 1.5) / max(slices - 2.7, 1)) ** 2, 0))
        inner = resting * taper * shrink
        outer = np.sqrt(inner**2 + (resting * taper + wall) ** 2 - (resting * taper) ** 2)
        image[:] = 0.35 + 0.13 * smooth_noise(rng, image.shape, 12) + 0.05 * smooth_noise(rng, image.shape, 40)
        image[abs(plane - 75j) < 42] = 0.06  # lung
        image[abs(plane + 15 + 72j) < 11] = blood  # aorta, a round bright decoy
        torso = np.hypot(plane.real / 125, plane.imag / 105)
        image[torso > 0.92], image[torso > 1] = 0.85, 0.02
        if index == 0:  # above the base: an atrium with no wall
            image[abs(local.real / 1.3 + 1j * local.imag + 12) < resting] = 0.8 * blood
        elif taper:
            image[abs(local.real + outer * 0.9 + 0.7j * local.imag) < outer * 0.8 * shrink] = 0.9 * blood
            label[radius < outer], label[radius < inner] = MYOCARDIUM, CAVITY
            image[label == MYOCARDIUM], image[label == CAVITY] = muscle, blood
            for angle in (0.9, -0.7):  # papillary muscles count as cavity
                image[abs(local - 0.72 * inner * np.exp(1j * angle)) < 0.17 * resting * taper] = muscle
        image[:] = cv2.GaussianBlur(image, (0, 0), 0.8) * np.exp(0.1 * smooth_noise(rng, image.shape, 3))
        image += 0.025 * rng.standard_normal(image.shape)
    return abs(voxels) * 400, labels, spacing


def phantom_exams(patients: int) -> list[Exam]:
    exams = []
    for patient in range(patients):
        for phase, contraction in (("ed", 0.0), ("es", 1.0)):
            voxels, labels, spacing = phantom_stack(patient, contraction)
            stack = Stack.from_voxels(voxels, (spacing, spacing))
            exams.append(Exam(f"phantom{patient + 1:03}", phase, stack, labels, SLICE_SPACING, has_walls=True))
    return exams
