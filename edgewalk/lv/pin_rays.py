"""The rays along which a contour is retraced, laid over a slice."""

from dataclasses import dataclass

import numpy as np
import torch

from edgewalk.imaging.contours import evenly_spaced
from edgewalk.imaging.polar import centroid, from_polar, reach, to_polar, turns_apart
from edgewalk.imaging.windows import Window
from edgewalk.rl.pin_curves import Kernel, Pins, pin_weights
from edgewalk.rl.radial_tracing import RADII, SMALLEST_GAP

ORIGIN = np.zeros(2)
PIN_ROOM = 0.4  # in steps between rays; a ray that is nearer to a pin gives way to it


@dataclass(frozen=True)
class Rays:
    """Polar coordinates round the middle of a square window. Radii count samples, as the agent's do."""

    window: Window

    def polar(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return to_polar(self._from_image(points), ORIGIN)

    def radii(self, contour: np.ndarray, turns: np.ndarray) -> np.ndarray:
        return reach(self._from_image(contour), ORIGIN, turns)

    def points(self, turns: np.ndarray, radii: np.ndarray) -> np.ndarray:
        offsets = from_polar(turns, np.maximum(radii, SMALLEST_GAP), ORIGIN)
        return self.window.to_image(self.middle + offsets * self._pixels_per_sample)

    @classmethod
    def round(cls, contour: np.ndarray, frame: np.ndarray, side_mm: float, size: int) -> Rays:
        return cls(Window.around(frame @ centroid(contour), side_mm / size, (size, size), frame))

    @property
    def middle(self) -> float:
        return (self.window.width - 1) / 2

    @property
    def _pixels_per_sample(self) -> float:
        return self.window.width / 2 / RADII

    def _from_image(self, points: np.ndarray) -> np.ndarray:
        return (self.window.from_image(points) - self.middle) / self._pixels_per_sample


def even_turns(count: int) -> np.ndarray:
    return np.arange(count) / count


def turns_with(pin_turns: np.ndarray, count: int) -> np.ndarray:
    """List the pins' angles, then even ones between them."""
    even = even_turns(count)
    is_clear = (turns_apart(even, pin_turns) > PIN_ROOM / count).all(axis=1)
    return np.concatenate([pin_turns, even[is_clear]])


def lap_from(turns: np.ndarray, first: int) -> np.ndarray:
    """Give the order in which a lap from one of the angles meets them all."""
    return np.argsort((turns - turns[first]) % 1, kind="stable")


def as_pins(turns: np.ndarray, radii: np.ndarray, device: torch.device | None = None) -> Pins:
    """Make a batch of one contour's pins."""
    pin_turns, pin_radii = torch.tensor(np.array([turns, radii])[:, None], dtype=torch.float, device=device)
    return Pins(pin_turns, pin_radii, torch.ones_like(pin_turns, dtype=torch.bool))


def spread(residuals: np.ndarray, pin_turns: np.ndarray, turns: np.ndarray, kernel: Kernel) -> np.ndarray:
    """Spread moves at the pins to other angles."""
    pins = as_pins(pin_turns, np.zeros_like(pin_turns))  # the weights depend on the angles alone
    weights = pin_weights(pins, torch.tensor(turns[None], dtype=torch.float), kernel)
    return weights[0].numpy() @ residuals


def pulled(contour: np.ndarray, pins: np.ndarray, count: int, kernel: Kernel) -> np.ndarray:
    """Pull a contour's nearest point onto each pin, and those beside it part of the way. Gives `count` points."""
    points = evenly_spaced(contour, count)
    pins = np.unique(pins, axis=0)  # sorted, so that the order in which they were set does not matter
    distances = np.linalg.norm(points - pins[:, None], axis=2)
    nearest: list[int] = []
    for to_pin in distances:
        to_pin[nearest] = np.inf  # one point cannot go to two pins
        nearest.append(int(to_pin.argmin()))
    along = even_turns(count)
    return points + spread(pins - points[nearest], along[nearest], along, kernel)
