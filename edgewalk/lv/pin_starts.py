"""The contour from which a retracing starts: the slice's own or, if that is absent or lost, a borrowed one.

The limits are judgements.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.contours import all_contours, distance_to_contour, encloses, polygon_area
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.imaging.polar import centroid, from_polar, reach, to_polar
from edgewalk.lv.answer import PART_NAMES, PARTS, Part, SliceContours
from edgewalk.lv.locating import locate_slices
from edgewalk.lv.model import LVModel
from edgewalk.lv.pin_rays import even_turns
from edgewalk.lv.pin_retracing import locator_window

LOST_BEYOND = 1.2  # a contour is lost if it misses a pin by so many of its own radii; 0.7 validated worse
FURTHEST_MM = 50  # from every contour that a pin could be meant for; about a cavity's width
FURTHEST_FROM_HEART_MM = 120  # the same, where no contour of its kind is near
SCALES = (0.25, 4)  # the least and most by which a borrowed contour is resized
SEED_RADIUS_MM = 10  # of the ring that a lone pin starts where nothing else is known
SEED_POINTS = 32

ContoursAt = Callable[[int, int], SliceContours]  # by phase and slice


class Start(NamedTuple):
    contours: SliceContours
    lender: SliceContours | None = None  # from which the pinned contour was borrowed


def choose_start(
    own: SliceContours, part: Part, pins: np.ndarray, contours_at: ContoursAt, shape: tuple[int, ...], frame: np.ndarray
) -> Start | None:
    """Take the contour that passes nearest to the pins. Gives None if there is none of this kind to go by."""

    def miss_mm(contours: SliceContours) -> float:
        return distance_to_contour(pins @ frame.T, getattr(contours, part) @ frame.T).max()

    radius_mm = np.sqrt(polygon_area(getattr(own, part) @ frame.T) / np.pi)
    if radius_mm and miss_mm(own) <= min(LOST_BEYOND * radius_mm, FURTHEST_MM):
        return Start(own)
    lender = min(_lenders(own, part, contours_at, shape), key=miss_mm, default=None)
    if lender is None:
        return None
    if miss_mm(lender) > FURTHEST_MM:
        raise InputError(
            f"the pin is {miss_mm(lender):.0f} mm from the nearest {PART_NAMES[part]}, which is too far to be on its "
            "border; check that x comes before y, or paint the slice in the mask"
        )
    resized = _resized(getattr(lender, part), pins)
    return Start(own.model_copy(update={part: resized}), lender)


def _lenders(
    own: SliceContours, part: Part, contours_at: ContoursAt, shape: tuple[int, ...]
) -> Iterator[SliceContours]:
    """Yield this slice in every phase, and the nearest slice on each side in this phase, that have the contour."""
    phases, slices = shape[:2]

    def has_part(contours: SliceContours) -> bool:
        return polygon_area(getattr(contours, part)) > 0

    yield from filter(has_part, (contours_at(phase, own.slice) for phase in range(phases)))
    for side in (range(own.slice - 1, -1, -1), range(own.slice + 1, slices)):
        if nearest := next(filter(has_part, (contours_at(own.phase, index) for index in side)), None):
            yield nearest


def _resized(contour: np.ndarray, pins: np.ndarray) -> np.ndarray:
    centre = centroid(contour)
    turns, radii = to_polar(pins, centre)
    reaches = reach(contour, centre, turns)
    if not reaches.all() or not encloses(contour, centre[None]).all():
        return contour  # a thin crescent, which has no middle to grow from
    return centre + (contour - centre) * np.clip(radii.sum() / reaches.sum(), *SCALES)


def first_of_its_kind(
    model: LVModel, stack: Stack, index: int, own: SliceContours, part: Part, pins: np.ndarray
) -> Start:
    """Start from what the locator sees by the pins, or else from a ring through them."""
    frame = stack.frame
    known = np.vstack([pins[:-1], *(getattr(own, other) for other in PARTS)])
    if len(known) and np.linalg.norm((known - pins[-1]) @ frame.T, axis=1).min() > FURTHEST_FROM_HEART_MM:
        raise InputError("the pin is too far from the heart to be on its border; check that x comes before y")
    if part == "epicardium" and polygon_area(own.cavity):
        return Start(own.model_copy(update={part: _resized(own.cavity, pins)}))

    window = locator_window(model, stack, pins)
    maps = locate_slices(model, stack, np.array([index]), window, views=1)[0]
    seen = [window.to_image(ring) for ring in all_contours(maps[PARTS.index(part)])] if model.draws(part) else []
    near = [ring for ring in seen if distance_to_contour(pins @ frame.T, ring @ frame.T).max() < SEED_RADIUS_MM]
    contour = max(near, key=polygon_area) if near else _ring(stack.slices[index], pins, frame)
    return Start(own.model_copy(update={part: contour}))


def _ring(image: np.ndarray, pins: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Draw a circle among the pins. Beside a lone one, or a few together, it lies on the bright side, as blood does."""
    middle = pins.mean(axis=0)
    radius_mm = np.linalg.norm((pins - middle) @ frame.T, axis=1).mean()
    circle = from_polar(even_turns(SEED_POINTS), np.ones(SEED_POINTS), np.zeros(2)) @ np.linalg.inv(frame).T
    if radius_mm > SEED_RADIUS_MM / 4:
        return middle + radius_mm * circle
    centres = middle + SEED_RADIUS_MM * circle
    x, y = centres.round().clip(0, np.array(image.shape[::-1]) - 1).astype(int).T
    return centres[image[y, x].argmax()] + SEED_RADIUS_MM * circle
