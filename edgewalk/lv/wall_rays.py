"""One phase's labels along rays from the centre of each slice's cavity, in mm."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE

RAYS = 120
ANGLES = (np.arange(RAYS) + 0.5) * (2 * np.pi / RAYS)  # from x towards y
DIRECTIONS = np.exp(1j * ANGLES)
STEPS_A_PIXEL = 2
SLOPE_OVER_RAYS = 4  # either way; over fewer, the pixels' steps would count as a slope of the wall
TOUCHING_MM = 6  # a right ventricle this near the epicardium lies on the septum; a judgement


@dataclass(frozen=True)
class WallRays:
    """Arrays are (slice, ray), and zero in a slice without a cavity."""

    endocardium: np.ndarray  # distances from the centre
    epicardium: np.ndarray
    is_septum: np.ndarray  # whether the right ventricle lies behind the wall
    right_ventricle: list[np.ndarray]  # each slice's pixels of it, as x + iy from the centre

    @classmethod
    def of(cls, labels: np.ndarray, pixel_mm: tuple[float, float]) -> Self:
        """Measure labels (slice, y, x), whose pixels have this size along x and y."""
        shape = (len(labels), RAYS)
        rays = cls(np.zeros(shape), np.zeros(shape), np.zeros(shape, bool), [np.zeros(0, complex)] * len(labels))
        for index, picture in enumerate(labels):
            left, top, width, height = cv2.boundingRect(np.ascontiguousarray(picture))
            heart = picture[top : top + height, left : left + width]
            if (heart == CAVITY).any():
                rays._measure(index, heart, pixel_mm)
        return rays

    def _measure(self, index: int, labels: np.ndarray, pixel_mm: tuple[float, float]) -> None:
        x_mm, y_mm = pixel_mm
        ventricle = _largest_piece((labels == CAVITY) | (labels == MYOCARDIUM), holding=labels == CAVITY)
        cavity = ventricle & (labels == CAVITY)
        centre = _pixels_mm(cavity, pixel_mm).mean()
        right_ventricle = labels == RIGHT_VENTRICLE

        step_mm = min(pixel_mm) / STEPS_A_PIXEL
        reach_mm = abs(_pixels_mm(ventricle, pixel_mm) - centre).max() + TOUCHING_MM
        radii = np.arange(step_mm / 2, reach_mm, step_mm)
        points = centre + DIRECTIONS[:, None] * radii
        x = (points.real / x_mm).astype(np.float32)
        y = (points.imag / y_mm).astype(np.float32)

        def sampled(mask: np.ndarray) -> np.ndarray:
            return cv2.remap(mask.astype(np.float32), x, y, cv2.INTER_LINEAR)

        self.endocardium[index] = _outer_edge(sampled(cavity)) * step_mm
        self.epicardium[index] = _outer_edge(sampled(ventricle)) * step_mm
        is_near = radii < self.epicardium[index, :, None] + TOUCHING_MM
        self.is_septum[index] = ((sampled(right_ventricle) > 0.5) & is_near).any(axis=1)
        self.right_ventricle[index] = _pixels_mm(right_ventricle, pixel_mm) - centre

    @property
    def thickness(self) -> np.ndarray:
        """Across the wall's centre line. Along a ray it would be too great wherever the wall is not a circle."""
        middle = (self.endocardium + self.epicardium) / 2
        rise = np.roll(middle, -SLOPE_OVER_RAYS, axis=1) - np.roll(middle, SLOPE_OVER_RAYS, axis=1)
        run = middle * (2 * SLOPE_OVER_RAYS * 2 * np.pi / RAYS)
        return (self.epicardium - self.endocardium) * np.cos(np.arctan2(rise, run))

    @property
    def cavity_radius(self) -> np.ndarray:
        return self.endocardium.mean(axis=1)


def _largest_piece(mask: np.ndarray, holding: np.ndarray) -> np.ndarray:
    """Keep the piece with the most of `holding` in it, so that a stray dab of paint does not count as wall."""
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    return pieces == np.bincount(pieces[holding]).argmax()


def _pixels_mm(mask: np.ndarray, pixel_mm: tuple[float, float]) -> np.ndarray:
    rows, columns = np.nonzero(mask)
    return columns * pixel_mm[0] + 1j * pixel_mm[1] * rows


def _outer_edge(inside: np.ndarray) -> np.ndarray:
    """Count the steps to where each ray last leaves a region, so that a papillary muscle in it counts as inside."""
    return np.maximum.accumulate(inside[:, ::-1], axis=1).sum(axis=1)
