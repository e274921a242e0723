"""Finding the ventricle in whole slices, and the slices that hold none of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour, polygon_area
from edgewalk.imaging.mri.stacks import Stack, locator_input
from edgewalk.imaging.windows import Window
from edgewalk.lv.model import LVModel
from edgewalk.networks.unet import CAVITY_MAP, CONTOURS, OUTER_MAP, RIGHT_MAP

EVEN_ODDS = 0.5
VIEW_SIDE_MULTIPLE = 16  # pixels; the default locator halves its input four times

# These limits are judgements, with no recorded fit to data.
SCOUTED_DEPTHS = (0.25, 0.5, 0.75)  # the ends of a stack often hold no ventricle
WIDEST_VIEW_MM = 700.0  # wider than a chest, so it only bounds the work on an outsized image
HEART_MARGIN_MM = 20  # round both ventricles, which may be wider in the slices and phases that were not scouted
WIDEST_HEART_MM = 250
VOTE_BLUR_MM = 12  # about half a cavity's radius, so that a broad region outvotes a bright speck
SMALLEST_REGION_PIXELS = 3  # of the locator's; fewer are noise
APICAL_BELOW = 0.6  # a cavity with a smaller share of the widest slice's area is tapering to the apex


@dataclass(frozen=True)
class CoarseContours:
    """The locator's rough contours in one slice, in image pixels."""

    cavity: np.ndarray
    outer: np.ndarray
    doubt: float  # the area, in image pixels, that could as well be cavity as not
    presence: float  # the probability that the slice holds cavity
    detached: float = 0  # the area of cavity that is in line with the ventricle, but not joined to it


def find_heart(model: LVModel, stack: Stack, frame: np.ndarray) -> Window:
    """Find the window where a few whole slices agree most on a ventricle. `frame` takes pixels to mm."""
    locator = model.settings.locator
    whole_slice = _whole_slice_window(stack, frame, locator.pixel_mm)
    last_slice = len(stack.slices) - 1
    scouted = np.unique([round(depth * last_slice) for depth in SCOUTED_DEPTHS])
    probabilities = locate_slices(model, stack, scouted, whole_slice, views=1)
    votes = probabilities[:, :CONTOURS].sum(axis=(0, 1))
    votes = cv2.GaussianBlur(votes, (0, 0), VOTE_BLUR_MM / locator.pixel_mm)
    row, column = np.unravel_index(votes.argmax(), votes.shape)
    centre = np.array([column, row])
    size = np.array([locator.patch, locator.patch])
    if model.settings.right_ventricle:
        centre, extent = _both_ventricles(probabilities, centre)
        needed = np.minimum(extent + 2 * HEART_MARGIN_MM / locator.pixel_mm, WIDEST_HEART_MM / locator.pixel_mm)
        size = np.maximum(size, _whole_multiple(needed))
    width, height = size.tolist()
    return Window.around(frame @ whole_slice.to_image(centre), locator.pixel_mm, (width, height), frame)


def _both_ventricles(probabilities: np.ndarray, left_centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the centre and size of the box round all that is joined to the left ventricle, in any slice."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(_grown(probabilities.max(axis=(0, 1)) > EVEN_ODDS))
    column, row = left_centre
    if not labels[row, column]:
        return left_centre, np.zeros(2)
    corner, extent = boxes[labels[row, column], :4].reshape(2, 2)
    return corner + (extent - 1) / 2, extent


def _whole_multiple(sides: np.ndarray) -> np.ndarray:
    return np.ceil(sides / VIEW_SIDE_MULTIPLE).astype(int) * VIEW_SIDE_MULTIPLE


def _whole_slice_window(stack: Stack, frame: np.ndarray, pixel_mm: float) -> Window:
    _, rows, columns = stack.slices.shape
    image_size = np.array([columns, rows])
    view_mm = np.minimum(abs(frame @ image_size), WIDEST_VIEW_MM)
    width, height = _whole_multiple(view_mm / pixel_mm)
    centre_mm = frame @ ((image_size - 1) / 2)
    return Window.around(centre_mm, pixel_mm, (width, height), frame)


def locate(model: LVModel, stack: Stack, heart: Window) -> np.ndarray:
    """Give the probabilities (slice, contour, y, x) of lying in the cavity, the outer contour and perhaps the RV."""
    every_slice = np.arange(len(stack.slices))
    return locate_slices(model, stack, every_slice, heart, model.settings.locator.views)


def locate_slices(model: LVModel, stack: Stack, indices: np.ndarray, window: Window, views: int) -> np.ndarray:
    images = stack.views(indices, window, model.settings.neighbours)
    if model.settings.locator.far_phase:
        far = stack.far_phase.views(indices, window, model.settings.neighbours) if stack.far_phase else images
        images = np.concatenate([images, far], axis=-1)
    probabilities = model.coarse_maps(model.as_input(locator_input(images)), views).contiguous().cpu().numpy()
    if not model.settings.walls:  # its outer map is untrained, so the cavity's stands in for it
        probabilities[:, OUTER_MAP] = probabilities[:, CAVITY_MAP]
    return probabilities


def coarse_contours(probabilities: np.ndarray, heart: Window) -> list[CoarseContours]:
    """Outline the ventricle in each slice of the locator's maps, and ignore whatever is not joined to it."""
    probabilities = probabilities[:, :CONTOURS]
    ventricle = _largest_body(probabilities.max(axis=1) > EVEN_ODDS)
    footprint = _grown(ventricle.max(axis=0))
    image_pixels_per_pixel = abs(np.linalg.det(heart.matrix[:, :2]))
    by_slice = []
    for (cavity_map, outer_map), region in zip(probabilities, ventricle, strict=True):
        undecided = np.minimum(cavity_map, 1 - cavity_map)
        coarse = CoarseContours(
            cavity=heart.to_image(outline_of(cavity_map, region)),
            outer=heart.to_image(outline_of(outer_map, region)),
            doubt=float((undecided * footprint).sum() * image_pixels_per_pixel),
            presence=_presence(cavity_map * footprint),
            detached=float(((cavity_map > EVEN_ODDS) & ~region)[footprint > 0].sum() * image_pixels_per_pixel),
        )
        by_slice.append(coarse)
    return _without_basal_caps(by_slice)


def right_outlines(probabilities: np.ndarray) -> list[np.ndarray]:
    """Outline the right ventricle in each slice of the locator's maps, in their own pixels."""
    right_maps = probabilities[:, RIGHT_MAP]
    return list(map(outline_of, right_maps, _largest_body(right_maps > EVEN_ODDS), strict=True))


def _grown(mask: np.ndarray) -> np.ndarray:
    """Add a margin of one pixel."""
    return cv2.dilate(mask.astype(np.uint8), None)


def outline_of(probability: np.ndarray, region: np.ndarray) -> np.ndarray:
    if (probability[region] > EVEN_ODDS).sum() < SMALLEST_REGION_PIXELS:
        return NO_CONTOUR
    # The margin keeps the values just outside the region, which place the contour between pixels.
    return largest_contour(probability * _grown(region))


def _presence(cavity_map: np.ndarray) -> float:
    """Find the highest probability that enough pixels reach to make a region."""
    rank = -SMALLEST_REGION_PIXELS
    return float(np.partition(cavity_map, rank, axis=None)[rank])


def nearest_cavity_area(areas: np.ndarray, index: int) -> float:
    """Give a slice's cavity area or, if it has none, that of the nearest slice that has. There must be one."""
    cavity_slices = np.flatnonzero(areas)
    nearest = cavity_slices[abs(cavity_slices - index).argmin()]
    return areas[nearest]


def _without_basal_caps(by_slice: list[CoarseContours]) -> list[CoarseContours]:
    """Drop muscle without a cavity, unless it closes the apex. Beside a wide slice it would be a lid on the base."""
    areas = np.array([polygon_area(coarse.cavity) for coarse in by_slice])
    kept = []
    for index, coarse in enumerate(by_slice):
        if areas[index] or _is_beyond_apex(areas, index):
            kept.append(coarse)
        else:
            kept.append(replace(coarse, outer=NO_CONTOUR))
    return kept


def _is_beyond_apex(areas: np.ndarray, index: int) -> bool:
    if not areas.any():
        return False
    return nearest_cavity_area(areas, index) < APICAL_BELOW * areas.max()


class _Chain(NamedTuple):
    """Regions of consecutive slices, of which each overlaps the next. Chains compare by their size."""

    pixels: int
    regions: tuple[tuple[int, int], ...]  # a slice's index, and the region's label in it


_NO_CHAIN = _Chain(pixels=0, regions=())


def _largest_body(masks: np.ndarray) -> np.ndarray:
    """Keep the largest chain of regions, one a slice, in which each overlaps the next."""
    largest = _NO_CHAIN
    labels_by_slice = []
    previous_labels = np.zeros(masks.shape[1:], np.int32)
    previous_chains: dict[int, _Chain] = {}  # the largest that ends in each region of the slice before
    for index, mask in enumerate(masks):
        label_count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        chains = {}
        for label in range(1, label_count):  # 0 is the background
            overlapped = np.unique(previous_labels[labels == label])
            before = max(previous_chains.get(other, _NO_CHAIN) for other in overlapped)
            pixels = int(stats[label, cv2.CC_STAT_AREA])
            chains[label] = _Chain(before.pixels + pixels, (*before.regions, (index, label)))
            largest = max(largest, chains[label])
        labels_by_slice.append(labels)
        previous_labels = labels
        previous_chains = chains

    body = np.zeros_like(masks)
    for index, label in largest.regions:
        body[index] = labels_by_slice[index] == label
    return body
