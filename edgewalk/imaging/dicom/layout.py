"""The one pixel grid that a stack's slices are put on, whatever grids they came in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.imaging.dicom.planes import Plane

# Both are judgements.
MOST_DRIFT_MM = 2  # of a slice within its own plane, to still count as in line: about a pixel
WHOLE_PIXELS_WITHIN = 0.1  # pixels; a grid that is off by less only shows the rounding in headers


@dataclass(frozen=True)
class Layout:
    model: Plane  # whose image size, pixel size and direction the grid has
    anchors: list[Plane]  # one of each slice that came in that grid
    realigns: bool  # whether slices whose field of view was moved are moved back

    @classmethod
    def of(cls, slices: Sequence[Plane]) -> Layout:
        """Take the grid that most slices have, given a plane of each."""
        anchors = _commonest(sorted(slices, key=lambda plane: plane.order), Plane.has_grid_of)
        # A field of view is moved between series. Shifts within one, or steady ones, may be the header's own fault.
        realigns = len({plane.series for plane in anchors}) > 1 and not is_in_line(
            np.array([plane.centre for plane in anchors]), anchors[0].normal
        )
        if realigns:
            anchors = _commonest(anchors, _is_behind)
        return cls(anchors[0], anchors, realigns)

    def is_native(self, plane: Plane) -> bool:
        return plane.has_grid_of(self.model) and (not self.realigns or _is_behind(plane, self.model))

    def origin_of(self, plane: Plane) -> np.ndarray:
        """Find the grid's first pixel in the plane's slice. A resampled slice lines up with its neighbour."""
        normal = self.model.normal
        nearest = min(self.anchors, key=lambda anchor: abs((plane.centre - anchor.centre) @ normal))
        centre = plane.centre - in_plane(plane.centre - nearest.centre, normal)
        return centre + self.model.origin - self.model.centre

    def on_grid(self, plane: Plane, image: np.ndarray) -> np.ndarray:
        """Resample a plane's image to the grid. What lies outside its field of view is as dark as its darkest."""
        if self.is_native(plane):
            return image
        patient_to_pixels = np.linalg.pinv(plane.pixel_steps.T)
        grid_to_patient = np.column_stack([self.model.pixel_steps.T, self.origin_of(plane) - plane.origin])
        grid_to_pixels = patient_to_pixels @ grid_to_patient
        interpolation = cv2.INTER_CUBIC
        if (abs(grid_to_pixels - grid_to_pixels.round()) @ [*self.model.size, 1]).max() < WHOLE_PIXELS_WITHIN:
            interpolation = cv2.INTER_NEAREST
        darkest = float(image.min())
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, grid_to_pixels, self.model.size, flags=flags, borderValue=darkest).clip(darkest)


def _commonest(planes: list[Plane], are_alike: Callable[[Plane, Plane], bool]) -> list[Plane]:
    """Find the largest group of planes that are alike; in a tie, that with more pixels."""
    groups: list[list[Plane]] = []
    for plane in planes:
        group = next((group for group in groups if are_alike(plane, group[0])), None)
        if group is None:
            groups.append([plane])
        else:
            group.append(plane)
    return max(groups, key=lambda group: (len(group), np.prod(group[0].size)))


def _is_behind(plane: Plane, other: Plane) -> bool:
    return bool(np.linalg.norm(in_plane(plane.centre - other.centre, other.normal)) <= MOST_DRIFT_MM)


def in_plane(offsets: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Take from vectors their part along the normal."""
    return offsets - (offsets @ normal / (normal @ normal))[..., None] * normal


def is_in_line(points: np.ndarray, normal: np.ndarray) -> bool:
    """Say whether points, one in each slice, lie on the straight line between the outermost two."""
    points = points[np.argsort(points @ normal)]
    offsets = points - points[0]
    shares = offsets @ normal / (offsets[-1] @ normal or 1)
    return bool(np.linalg.norm(offsets - np.outer(shares, offsets[-1]), axis=1).max() <= MOST_DRIFT_MM)
