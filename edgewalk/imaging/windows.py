"""Resampled views of an image, and the way back to its own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

# Both are judgements between aliasing and a blurred edge.
BLUR_ABOVE = 1.6  # image pixels per window pixel, past which bilinear sampling alone would alias
PIXEL_BLUR = 0.4  # the sigma that an image is taken to have, and that a window is given, each in its own pixels


@dataclass(frozen=True)
class Window:
    """A grid of pixels laid over an image at any place, angle and scale."""

    matrix: np.ndarray  # 2x3, from window pixels to image pixels
    width: int
    height: int

    @classmethod
    def around(cls, centre: np.ndarray, step: float, size: tuple[int, int], frame: np.ndarray) -> Window:
        """Centre a window. `frame` (2x2) takes image pixels to the space of `centre` and the pixel size `step`."""
        width, height = size
        corner = centre - step * (np.array(size) - 1) / 2
        window_to_frame = np.column_stack([step * np.eye(2), corner])
        return cls(np.linalg.solve(frame, window_to_frame), width, height)

    def cut(self, image: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        return cv2.warpAffine(
            self._antialiased(image),
            self.matrix,
            (self.width, self.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=border,
        )

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return points @ self._axes.T + self._origin

    def from_image(self, points: np.ndarray) -> np.ndarray:
        return (points - self._origin) @ np.linalg.inv(self._axes).T

    def within(self, inner: Window) -> Window:
        """Lay over the image a window that was laid over this one's cut."""
        return Window(
            np.column_stack([self._axes @ inner._axes, self.to_image(inner._origin)]), inner.width, inner.height
        )

    def seen_from(self, outer: Window) -> Window:
        """Lay this window over the cut of another. It undoes `within`."""
        axes = np.linalg.solve(outer._axes, self._axes)
        return Window(np.column_stack([axes, outer.from_image(self._origin)]), self.width, self.height)

    def widened(self, factor: float) -> Window:
        """Show more of the image round the same middle, in as many pixels."""
        middle = (np.array([self.width, self.height]) - 1) / 2
        return self.within(Window.around(middle, factor, (self.width, self.height), np.eye(2)))

    @property
    def _axes(self) -> np.ndarray:
        return self.matrix[:, :2]

    @property
    def _origin(self) -> np.ndarray:
        return self.matrix[:, 2]

    def _antialiased(self, image: np.ndarray) -> np.ndarray:
        shrink = np.linalg.norm(self._axes, axis=1)  # along the image's x and y
        if shrink.max() > BLUR_ABOVE:
            missing_blur = PIXEL_BLUR * np.sqrt(np.maximum(shrink**2 - 1, 0))
            sigma_x, sigma_y = np.maximum(missing_blur, 0.01)  # OpenCV takes a sigma of 0 as not given
            return cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
        return image


def rotation(angle: float) -> np.ndarray:
    """Make the 2x2 matrix that turns x towards y by an angle in radians."""
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
