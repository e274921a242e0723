"""A labelled stack: one patient at one cardiac phase."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.fingerprints import thumbnail
from edgewalk.datamodules.pseudonyms import pseudonym
from edgewalk.imaging.contours import NO_CONTOUR, largest_contour
from edgewalk.imaging.mri.stacks import CAVITY, Stack


class TrueContours(NamedTuple):
    """One slice's labels as points (n, xy). A contour that is not labelled has none."""

    cavity: np.ndarray
    outer: np.ndarray


@dataclass(eq=False)
class Exam:
    patient: str  # the folder's name, which stays on this computer
    phase: str  # "ed", "es", or empty where it is not known
    stack: Stack
    labels: np.ndarray  # (slice, y, x): 1 cavity, 2 myocardium
    slice_spacing: float | None = None
    has_walls: bool = False
    pseudonym: str = ""  # the patient's
    name: str = ""  # of its image file, for messages

    @cached_property
    def own_pseudonym(self) -> str:
        return pseudonym(self.stack.slices)

    @property
    def thumbnails(self) -> list[np.ndarray]:
        return [thumbnail(image) for image in self.stack.slices]

    def regions(self, index: int) -> np.ndarray:
        """Mask a slice's cavity and, where walls are labelled, all within its outer contour: (y, x, 2)."""
        labels = self.labels[index]
        cavity = labels == CAVITY
        within_outer = labels > 0 if self.has_walls else np.zeros_like(cavity)
        return np.stack([cavity, within_outer], axis=-1).astype(np.float32)

    @cached_property
    def contours(self) -> list[TrueContours]:
        contours = []
        for labels in self.labels:
            cavity = largest_contour(labels == CAVITY)
            outer = largest_contour(labels > 0) if self.has_walls else NO_CONTOUR
            contours.append(TrueContours(cavity, outer))
        return contours
