"""A labelled stack: one patient at one cardiac phase."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour
from edgewalk.imaging.mri.stacks import CAVITY, Stack


@dataclass(eq=False)
class Exam:
    patient: str  # the folder's name, which stays on this computer
    phase: str  # "ed", "es", or empty where it is not known
    stack: Stack
    labels: np.ndarray  # (slice, y, x): 1 cavity, 2 myocardium
    slice_spacing: float | None = None
    has_walls: bool = False
    pseudonym: str = field(default="")

    def regions(self, index: int) -> np.ndarray:
        """(y, x, 2): inside the cavity, and inside the outer contour where walls are labelled."""
        labels = self.labels[index]
        return np.stack([labels == CAVITY, (labels > 0) & self.has_walls], -1).astype(np.float32)

    @cached_property
    def contours(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each slice's true cavity and outer contour."""
        return [
            (largest_contour(labels == CAVITY), largest_contour(labels > 0) if self.has_walls else NO_CONTOUR)
            for labels in self.labels
        ]


def pseudonym(image: np.ndarray) -> str:
    """From the pixels, so that it is the same on every computer and cannot be found by guessing names."""
    return "p" + hashlib.sha256(np.round(image * 255).astype(np.uint8).tobytes()).hexdigest()[:8]
