"""What the model says of one study, and the image that it says it of. Neither is changed afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import nibabel
import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from edgewalk.flags import Flag
from edgewalk.imaging.contours import NO_CONTOUR, encloses, rasterise
from edgewalk.imaging.mri.body import Body
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from edgewalk.lv.ef_range import Leeway
from edgewalk.lv.volumes import Scale
from edgewalk.results.stored import Stored

CONTOUR_DECIMALS = 2  # points are rounded before they are filled, so that the stored contours and the mask agree

Points = Annotated[
    np.ndarray,
    PlainValidator(lambda points: np.asarray(points, float).reshape(-1, 2).round(CONTOUR_DECIMALS)),
    PlainSerializer(lambda points: points.tolist()),
]
Part = Literal["cavity", "epicardium", "right_ventricle"]
PARTS: tuple[Part, ...] = ("cavity", "epicardium", "right_ventricle")
PART_LABELS: dict[Part, int] = {"cavity": CAVITY, "epicardium": MYOCARDIUM, "right_ventricle": RIGHT_VENTRICLE}
PART_NAMES: dict[Part, str] = {"cavity": "cavity", "epicardium": "outer wall", "right_ventricle": "right ventricle"}


class SliceContours(Stored):
    """(x, y) in the input's pixels, along its two in-plane axes. An absent contour has no points."""

    phase: int
    slice: int
    cavity: Points
    epicardium: Points
    right_ventricle: Points = Field(default_factory=NO_CONTOUR.copy)  # its cavity
    walk: Points  # the agent's path round the cavity, from its first point
    origin: Literal["model", "interpolated", "put in", "edited", "pinned", "carried"] = "model"
    # Where a painted mask is in several pieces or has holes, the outlines beside the largest.
    other_cavity: tuple[Points, ...] = ()
    other_epicardium: tuple[Points, ...] = ()
    other_right_ventricle: tuple[Points, ...] = ()

    @classmethod
    def empty(cls, phase: int, index: int) -> SliceContours:
        return cls(phase=phase, slice=index, cavity=NO_CONTOUR, epicardium=NO_CONTOUR, walk=NO_CONTOUR)

    def with_right_ventricle_of(self, other: SliceContours) -> SliceContours:
        pieces = {"right_ventricle": other.right_ventricle, "other_right_ventricle": other.other_right_ventricle}
        return self.model_copy(update=pieces)

    def rings(self, part: Part) -> list[np.ndarray]:
        """List the outlines of all pieces of one part."""
        return [ring for ring in (getattr(self, part), *getattr(self, f"other_{part}")) if len(ring)]

    def with_rings(self, part: Part, rings: Sequence[np.ndarray]) -> SliceContours:
        return self.model_copy(update={part: rings[0] if rings else NO_CONTOUR, f"other_{part}": tuple(rings[1:])})

    def with_outline(self, part: Part, outline: np.ndarray) -> SliceContours:
        """Replace a part's largest outline. Painted islands and holes stay, unless the new one passes over them."""
        was, *others = self.rings(part) or [NO_CONTOUR]
        kept = [ring for ring in others if (encloses(was, ring) == encloses(outline, ring)).all()]
        return self.with_rings(part, [outline.round(CONTOUR_DECIMALS), *kept])

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """Fill the outlines, with any islands and holes."""
        if not (self.other_cavity or self.other_epicardium or self.other_right_ventricle):
            return fill(self.cavity, self.epicardium, shape, self.right_ventricle)
        labels = np.zeros(shape, np.uint8)
        for part, label in reversed(PART_LABELS.items()):
            depth = sum((rasterise(ring, shape) for ring in self.rings(part)), np.zeros(shape, int))
            labels[depth % 2 == 1] = label
        return labels


def fill(
    cavity: np.ndarray, epicardium: np.ndarray, shape: tuple[int, ...], right_ventricle: np.ndarray = NO_CONTOUR
) -> np.ndarray:
    """Give a slice's labels from its contours. Where the ventricles overlap, the left one has the pixel."""
    labels = np.zeros(shape, np.uint8)
    labels[rasterise(right_ventricle, shape)] = RIGHT_VENTRICLE
    labels[rasterise(epicardium, shape)] = MYOCARDIUM
    labels[rasterise(cavity, shape)] = CAVITY
    return labels


class Answer(Stored):
    task: Literal["lv"] = "lv"
    model: dict[str, Any]
    series: list[int]  # the DICOM series used
    scale: Scale
    shape: tuple[int, int, int, int]  # phases, slices, y, x
    axes: tuple[int, ...]  # which of the mask's axes are x, y and the slices
    zoom_mm: tuple[float, float]  # the pixel size that it was traced at; a guess where the scale is unknown
    confidence: float  # before the flags
    flags: list[Flag]  # of reading and tracing
    contours: list[SliceContours]
    is_ed_and_es: bool = False  # whether the input's names give its two phases as those, in that order
    has_right_ventricle: bool = False  # whether the model traces it
    leeway: Leeway | None = None  # for the EF's range, if the model is calibrated
    stray_phases: list[int] = Field(default_factory=list)  # they jump from the volume curve, so are not ED or ES
    convention: str | None = None  # whose way of drawing the model followed, if it knows any by name
    body: Body = Field(default_factory=dict)  # height, weight and heart rate

    @cached_property
    def labels(self) -> np.ndarray:
        labels = np.zeros(self.shape, np.uint8)
        for one in self.contours:
            labels[one.phase, one.slice] = fill(one.cavity, one.epicardium, self.shape[2:], one.right_ventricle)
        return labels


@dataclass(frozen=True)
class StudyImage:
    """The scan in 8 bits, at the contrast that the networks saw."""

    pixels: np.ndarray  # (phase, slice, y, x)
    header: nibabel.Nifti1Header  # the mask's too: the input's shape and geometry, and nothing else of it
