"""Which of a data set's mask values is which, where their geometry leaves no doubt."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

MOST_VALUES = 3
# In the training and validation stacks of ACDC and M&Ms, the wall's holes hold over 90% of the cavity and none of the
# right ventricle, and under 1% of the right ventricle is within the left one's convex hull.
SMALLEST_ENCLOSED_SHARE = 0.5
LARGEST_SHARE_WITHIN = 0.2


class LabelValues(NamedTuple):
    """A set's own mask values. None stands for one that is not known or not read."""

    cavity: int | None = None
    wall: int | None = None
    right_ventricle: int | None = None

    def agrees_with(self, named: LabelValues) -> bool:
        return all(value in (None, own) for value, own in zip(named, self, strict=True))

    def __str__(self) -> str:
        keys = ("label", "wall_label", "rv_label")
        return " ".join(f"{key}={value}" for key, value in zip(keys, self, strict=True) if value is not None)


def recognise_values(slices: Iterable[np.ndarray]) -> LabelValues | None:
    """Recognise masks that hold a ring, what it encloses and at most one more value, which lies beside them."""
    areas: Counter[int] = Counter()
    enclosed: Counter[tuple[int, int]] = Counter()  # pixels, by the ring's value and their own
    within: Counter[tuple[int, int]] = Counter()  # the same for its convex hull
    for labels in slices:
        counts = _counts(labels)
        areas += counts
        if len(areas) > MOST_VALUES:
            return None
        for ring in counts if len(counts) > 1 else ():
            region = labels == ring
            for tally, covered in ((enclosed, _filled(region)), (within, convex_hull(region))):
                tally.update({(ring, value): area for value, area in _counts(labels[covered & ~region]).items()})
    pairs = [(ring, value) for (ring, value), area in enclosed.items() if area > SMALLEST_ENCLOSED_SHARE * areas[value]]
    if len(pairs) != 1:
        return None
    ((wall, cavity),) = pairs
    other = next((value for value in areas if value not in (wall, cavity)), None)
    if other is not None and within[wall, other] > LARGEST_SHARE_WITHIN * areas[other]:
        return None  # a part of the wall, such as a scar
    return LabelValues(cavity, wall, other)


def convex_hull(region: np.ndarray) -> np.ndarray:
    hull = np.zeros(region.shape, np.uint8)
    if region.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(region.astype(np.uint8))), 1)
    return hull > 0


def _filled(region: np.ndarray) -> np.ndarray:
    filled = np.ascontiguousarray(region, np.uint8)
    outlines, _ = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(filled, outlines, -1, 1, cv2.FILLED) > 0


def _counts(labels: np.ndarray) -> Counter[int]:
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    return Counter({int(value): int(count) for value, count in zip(values, counts, strict=True)})
