"""Resampled views of an image, and the way back to its own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Window:
    matrix: np.ndarray  # 2x3, from window pixels to image pixels
    width: int
    height: int

    @classmethod
    def around(cls, centre: np.ndarray, step: float, size: tuple[int, int], frame: np.ndarray) -> "Window":
        """`frame` (2x2) takes image pixels to the space in which `centre` and the pixel size `step` are given."""
        corner = centre - step * (np.array(size) - 1) / 2
        return cls(np.linalg.solve(frame, np.c_[step * np.eye(2), corner]), *size)

    def cut(self, image: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        shrink = np.linalg.norm(self.matrix[:, :2], axis=1)
        if shrink.max() > 1.6:  # bilinear sampling alone would alias
            sigma = np.maximum(0.4 * np.sqrt(np.maximum(shrink**2 - 1, 0)), 0.01)
            image = cv2.GaussianBlur(image, (0, 0), sigmaX=sigma[0], sigmaY=sigma[1])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, self.matrix, (self.width, self.height), flags=flags, borderMode=border)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def from_image(self, points: np.ndarray) -> np.ndarray:
        return (points - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
