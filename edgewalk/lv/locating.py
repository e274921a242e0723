"""Finding the ventricle in whole slices, and the slices that hold none of it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgewalk.imaging.contours import NO_CONTOUR, largest_contour, polygon_area
from edgewalk.imaging.mri.stacks import Stack, locator_input
from edgewalk.imaging.windows import Window
from edgewalk.lv.maps import as_batch, predict_maps
from edgewalk.lv.model import LVModel
from edgewalk.networks.blocks import device_of

SCOUTED_SLICES = 3
WIDEST_VIEW_MM = 700.0
SMALLEST_REGION_PIXELS = 3


@dataclass(frozen=True)
class CoarseContours:
    """The locator's rough contours in one slice, in image pixels."""

    cavity: np.ndarray
    outer: np.ndarray
    doubt: float  # the area, in image pixels, that could as well be cavity as not
    presence: float  # the probability that the slice holds cavity


def _probabilities(model: LVModel, stack: Stack, indices: np.ndarray, window: Window, views: int) -> np.ndarray:
    images = np.stack([stack.view(index, window, model.settings.neighbours) for index in indices])
    logits = predict_maps(model.locator, as_batch(locator_input(images), device_of(model)), views).region
    assert logits is not None
    return logits.sigmoid().cpu().numpy()[:, [0, int(model.settings.walls)]]


def find_heart(model: LVModel, stack: Stack, frame: np.ndarray) -> Window:
    """The window where a few whole slices agree most on a ventricle."""
    pixel_mm, patch = model.settings.locator.pixel_mm, model.settings.locator.patch
    extent = np.array(stack.slices.shape[:0:-1])
    width, height = (np.ceil(np.minimum(abs(frame @ extent), WIDEST_VIEW_MM) / pixel_mm / 16) * 16).astype(int)
    whole = Window.around(frame @ ((extent - 1) / 2), pixel_mm, (width, height), frame)
    indices = np.unique((np.linspace(0.25, 0.75, SCOUTED_SLICES) * (len(stack.slices) - 1)).round().astype(int))
    votes = _probabilities(model, stack, indices, whole, 1).sum((0, 1))
    row, column = np.unravel_index(cv2.GaussianBlur(votes, (0, 0), 12 / pixel_mm).argmax(), votes.shape)
    return Window.around(frame @ whole.to_image(np.array([column, row])), pixel_mm, (patch, patch), frame)


def locate(model: LVModel, stack: Stack, heart: Window) -> np.ndarray:
    """(slice, contour, y, x): probabilities of lying inside the cavity and inside the outer contour."""
    return _probabilities(model, stack, np.arange(len(stack.slices)), heart, model.settings.locator.views)


def coarse_contours(model: LVModel, probabilities: np.ndarray, heart: Window) -> list[CoarseContours]:
    ventricle = _largest_body(probabilities.max(1) > 0.5)
    near = cv2.dilate(ventricle.any(0).astype(np.uint8), None)
    found = []
    for maps, region in zip(probabilities, ventricle, strict=True):
        cavity, outer = (
            heart.to_image(largest_contour(p * cv2.dilate(region.astype(np.uint8), None)))
            if (p[region] > 0.5).sum() >= SMALLEST_REGION_PIXELS
            else NO_CONTOUR
            for p in maps
        )
        doubt = (np.minimum(maps[0], 1 - maps[0]) * near).sum() * abs(np.linalg.det(heart.matrix[:, :2]))
        presence = np.partition(maps[0] * near, -SMALLEST_REGION_PIXELS, axis=None)[-SMALLEST_REGION_PIXELS]
        found.append(CoarseContours(cavity, outer, float(doubt), float(presence)))
    return _without_basal_caps(found)


def _without_basal_caps(found: list[CoarseContours]) -> list[CoarseContours]:
    """Muscle without a cavity closes the apex. Beside a wide slice it would be a lid on the base, which is open."""
    areas = np.array([polygon_area(one.cavity) for one in found])
    inside = np.nonzero(areas)[0]
    return [
        one
        if areas[index] or (len(inside) and areas[inside[abs(inside - index).argmin()]] < 0.6 * areas.max())
        else replace(one, outer=NO_CONTOUR)
        for index, one in enumerate(found)
    ]


def _largest_body(inside: np.ndarray) -> np.ndarray:
    """The largest chain of regions, one a slice, in which each overlaps the next."""
    best: tuple[int, list[tuple[int, int]]] = (0, [])
    chains: dict[int, tuple[int, list[tuple[int, int]]]] = {}
    labelled: list[np.ndarray] = []
    for index, mask in enumerate(inside):
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        previous, chains = chains, {}
        for label in range(1, count):
            touched = np.unique(labelled[-1][labels == label] if labelled else 0)
            size, members = max((previous[t] for t in touched if t), default=(0, []))
            chains[label] = (size + int(stats[label, cv2.CC_STAT_AREA]), [*members, (index, label)])
        best = max([best, *chains.values()])
        labelled.append(labels)
    body = np.zeros_like(inside)
    for index, label in best[1]:
        body[index] = labelled[index] == label
    return body
