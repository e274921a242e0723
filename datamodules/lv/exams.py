"""A labelled stack: one patient at one cardiac phase."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.fingerprints import thumbnail
from edgewalk.datamodules.pseudonyms import pseudonym
from edgewalk.imaging.contours import NO_CONTOUR, largest_contour
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE, Stack


class TrueContours(NamedTuple):
    """One slice's labels as points (n, xy). A contour that is not labelled has none."""

    cavity: np.ndarray
    outer: np.ndarray


@dataclass(eq=False)
class Exam:
    patient: str  # the folder's name, which stays on this computer
    phase: str  # "ed", "es", or empty where it is not known
    stack: Stack
    labels: np.ndarray  # (slice, y, x): 1 cavity, 2 myocardium, 3 right ventricle
    slice_spacing: float | None = None
    has_walls: bool = False
    pseudonym: str = ""  # the patient's
    name: str = ""  # of its image file, for messages
    has_right_ventricle: bool = False
    convention: str = ""  # the way in which its readers draw

    @cached_property
    def own_pseudonym(self) -> str:
        return pseudonym(self.stack.slices)

    @property
    def thumbnails(self) -> list[np.ndarray]:
        return [thumbnail(image) for image in self.stack.slices]

    def regions(self, index: int, right_ventricle: bool = False) -> np.ndarray:
        """Mask a slice's cavity, all within its outer contour and, if asked, its right ventricle: (y, x, 2 or 3)."""
        labels = self.labels[index]
        cavity = labels == CAVITY
        regions = [cavity, _within_outer(labels) if self.has_walls else np.zeros_like(cavity)]
        if right_ventricle:
            regions.append(labels == RIGHT_VENTRICLE)
        return np.stack(regions, axis=-1).astype(np.float32)

    @property
    def labelled(self) -> np.ndarray:
        """Mark which of the three regions its labels give."""
        return np.array([True, self.has_walls, self.has_right_ventricle])

    @cached_property
    def cavity_areas(self) -> np.ndarray:
        return np.count_nonzero(self.labels == CAVITY, axis=(1, 2))

    @cached_property
    def heart_points(self) -> np.ndarray:
        """Outline all that is labelled in any slice."""
        return largest_contour(self.labels.max(axis=0))

    @cached_property
    def contours(self) -> list[TrueContours]:
        contours = []
        for labels in self.labels:
            cavity = largest_contour(labels == CAVITY)
            outer = largest_contour(_within_outer(labels)) if self.has_walls else NO_CONTOUR
            contours.append(TrueContours(cavity, outer))
        return contours


def _within_outer(labels: np.ndarray) -> np.ndarray:
    return (labels == CAVITY) | (labels == MYOCARDIUM)
