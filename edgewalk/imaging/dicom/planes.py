"""Where each MR image lies: its direction, its pixel grid and its place in the stack.

The tolerances are judgements, with no measurement on record.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewalk.imaging.dicom.frames import Frame, reading
from edgewalk.imaging.dicom.kinds import kind_of_frame, kind_of_series
from edgewalk.imaging.dicom.series import Series, frames_by_series

PARALLEL_WITHIN_DEGREES = 3  # as when a slice is planned again by hand; a volume changes by 0.1%
SAME_DIRECTION_WITHIN = 0.02  # in each direction cosine: about a degree
SAME_PIXEL_WITHIN = 0.002  # as a share of its size: the rounding in headers
SAME_PLACE_MM = 0.5  # above the rounding in headers, and below any step between slices
SHORTEST_NORMAL = 0.5  # it is 1 where the two directions are at right angles, as they should be
ASSUMED_THICKNESS_MM = 8.0  # only for telling which slices overlap


@dataclass(frozen=True, eq=False)
class Plane:
    """A frame with its place in space."""

    frame: Frame
    orientation: np.ndarray  # (2, 3): the directions of x and y
    origin: np.ndarray
    normal: np.ndarray
    size: tuple[int, int]  # pixels along x and y
    spacing: tuple[float, float] | None  # mm along x and y
    series: Series
    instance: int
    kind: str | None  # what it shows, where that is not a cine's contrast

    @property
    def order(self) -> tuple[Series, int, int]:
        """Sorts planes as they were taken."""
        return self.series, self.instance, self.frame.index or 0

    @cached_property
    def pixel_steps(self) -> np.ndarray:
        """(2, 3): mm from a pixel to the next along x and y. Without a spacing, each is 1 long."""
        return self.orientation * np.reshape(self.spacing or (1, 1), (2, 1))

    @cached_property
    def centre(self) -> np.ndarray:
        return self.origin + (np.array(self.size) - 1) / 2 @ self.pixel_steps

    @property
    def thickness(self) -> float:
        return abs(self.frame.number("SliceThickness", "PixelMeasuresSequence") or ASSUMED_THICKNESS_MM)

    @cached_property
    def study(self) -> str:
        return "".join(self.frame.texts("StudyInstanceUID"))

    def is_parallel_to(self, other: Plane, degrees: float = PARALLEL_WITHIN_DEGREES) -> bool:
        lengths = np.sqrt((self.normal @ self.normal) * (other.normal @ other.normal))
        return bool(abs(self.normal @ other.normal) / lengths > np.cos(np.radians(degrees)))

    def has_grid_of(self, other: Plane) -> bool:
        """Say whether the two have one image size, pixel size and direction."""
        spacings = zip(self.spacing or (0, 0), other.spacing or (0, 0), strict=True)
        return (
            self.size == other.size
            and all(abs(own - others) <= SAME_PIXEL_WITHIN * own for own, others in spacings)
            and bool(abs(self.orientation - other.orientation).max() < SAME_DIRECTION_WITHIN)
        )


def mr_planes(frames: Sequence[Frame]) -> list[Plane]:
    """Place the MR images that have a position and an orientation, in the order that they were taken."""
    planes = []
    for series, its_frames in frames_by_series(list(filter(_is_mr, frames))).items():
        kind = kind_of_series(its_frames[len(its_frames) // 2])
        for frame in its_frames:
            with reading(frame.path):
                plane = _plane(frame, series, kind)
            if plane:
                planes.append(plane)
    return sorted(planes, key=lambda plane: plane.order)


def _is_mr(frame: Frame) -> bool:
    return frame.texts("Modality") in (["MR"], [])


def _plane(frame: Frame, series: Series, series_kind: str | None) -> Plane | None:
    cosines = frame.get("ImageOrientationPatient", "PlaneOrientationSequence")
    position = frame.get("ImagePositionPatient", "PlanePositionSequence")
    if not cosines or not position:
        return None
    orientation = np.array(cosines, float).reshape(2, 3)
    origin = np.array(position, float).reshape(3)
    normal = np.cross(*orientation)
    if not np.isfinite(origin).all() or not normal @ normal > SHORTEST_NORMAL**2:
        return None
    return Plane(
        frame,
        orientation=orientation,
        origin=origin,
        normal=normal,
        size=(int(frame.header.Columns), int(frame.header.Rows)),
        spacing=frame.spacing,
        series=series,
        instance=int(frame.number("InstanceNumber") or 0),
        kind=kind_of_frame(frame) or series_kind,
    )


def group_by_grid(planes: Sequence[Plane]) -> list[list[Plane]]:
    """Group planes of one study, kind and pixel grid. Each group keeps the order given."""
    groups_by_key: dict[object, list[list[Plane]]] = defaultdict(list)
    for plane in planes:
        groups = groups_by_key[plane.study, plane.kind, plane.size]
        for group in reversed(groups):
            if plane.has_grid_of(group[0]):
                group.append(plane)
                break
        else:
            groups.append([plane])
    return [group for groups in groups_by_key.values() for group in groups]


def group_by_place(planes: list[Plane], normal: np.ndarray) -> list[list[Plane]]:
    """Group parallel planes by their depth along the normal. Each group keeps the order given."""
    depths = np.array([plane.centre @ normal for plane in planes])
    by_depth = depths.argsort()
    places = split_where(by_depth, np.diff(depths[by_depth]) > SAME_PLACE_MM)
    return [[planes[index] for index in sorted(place)] for place in places]


def split_where(items: np.ndarray, is_break: np.ndarray) -> list[np.ndarray]:
    """Cut between the neighbours for which `is_break`, which is one shorter than the items, holds."""
    return np.split(items, np.flatnonzero(is_break) + 1)
