"""Whether labels have the shapes of a left ventricle: a round cavity, and a wall that is a ring round it.

The right ventricle, where it is read, lies beside them.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.label_values import LARGEST_SHARE_WITHIN, convex_hull
from edgewalk.datamodules.lv.sources import StoredMasks
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE

# In the training and validation stacks of ACDC and M&Ms, the wall runs along 94% or more of the cavity's border,
# and the cavity covers its own centre in nearly every slice, as the wall does in nearly none.
SMALLEST_WALLED_SHARE = 0.5
LARGEST_HOLLOW_SHARE = 0.5
# Roundness in those stacks: the left ventricle has 0.60 or more, with a median of 0.81, and the right one 0.67 or
# less, with a median of 0.46. Between the two, only a rounder label in the same mask decides.
LEAST_ROUNDNESS = 0.5
LEAST_MEDIAN_ROUNDNESS = 0.6
CERTAIN_ROUNDNESS = 0.7
CLEARLY_ROUNDER = 0.1
FEWEST_SLICES = 4  # as in the shortest stack; one slice at the outflow tract can be a crescent
MOST_VALUES_TRIED = 32  # a mask with more is a picture in shades of grey
# In those stacks the right ventricle touches the wall. A judgement, in radii of the left ventricle or its cavity.
FARTHEST_RIGHT_VENTRICLE = 2
NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

Spacing = tuple[float, float] | None


def are_mostly_round(groups: Sequence[Sequence[Exam]]) -> bool:
    """Tell whether the cavities of a data set are round as a rule, or too few to say."""
    cavities = [(_marked(_slices(group), CAVITY), group[0].stack.spacing) for group in groups]
    median = np.median([_roundness(regions, spacing) for regions, spacing in cavities if regions])
    return bool(median >= LEAST_MEDIAN_ROUNDNESS) or sum(len(regions) for regions, _ in cavities) < FEWEST_SLICES


def check_shapes(exams: Sequence[Exam], others_are_round: bool, stored: StoredMasks) -> None:
    """Raise `InputError` if the cavity's label marks something else, and suggest the value that marks the cavity."""
    slices = [labels for labels in _slices(exams) if (labels == CAVITY).any()]
    spacing = exams[0].stack.spacing
    cavities = _marked(slices, CAVITY)
    roundness = _roundness(cavities, spacing)

    def hint(rounder_than: float = LEAST_MEDIAN_ROUNDNESS) -> str:
        value = _roundest_disc(stored.of(exams), spacing, rounder_than)
        return f" (label={value} looks like the left ventricle's cavity)" if value else ""

    at_centres = np.array([labels[_centre(cavity)] for labels, cavity in zip(slices, cavities, strict=True)])
    if np.mean(at_centres == MYOCARDIUM) > LARGEST_HOLLOW_SHARE:
        raise InputError(
            "cavity and wall are swapped: the cavity's label surrounds the wall's; "
            f"check label= and wall_label={hint()}"
        )
    borders = [labels[_just_outside(labels == CAVITY)] for labels in slices if (labels == MYOCARDIUM).any()]
    is_hollow = np.mean(at_centres != CAVITY) > LARGEST_HOLLOW_SHARE
    if is_hollow and roundness >= CERTAIN_ROUNDNESS:  # a thin crescent misses its own centre too
        raise InputError(
            f"the cavity's label marks a ring, as the wall's would; name the cavity's value with label=N{hint()}"
        )
    if borders and np.mean(np.concatenate(borders) == MYOCARDIUM) < SMALLEST_WALLED_SHARE:
        raise InputError(
            "the wall does not surround the cavity, so one of the two labels marks something else, such as the right "
            f"ventricle; check label= and wall_label={hint()}"
        )
    can_tell = len(slices) >= FEWEST_SLICES or not others_are_round
    if is_hollow or (can_tell and not borders and roundness < CERTAIN_ROUNDNESS):
        rounder = hint(max(roundness + CLEARLY_ROUNDER, LEAST_MEDIAN_ROUNDNESS))
        if rounder or is_hollow or roundness < (LEAST_ROUNDNESS if others_are_round else LEAST_MEDIAN_ROUNDNESS):
            raise InputError(
                "the cavity's label marks a shape that is not round, such as the right ventricle; "
                f"name the left ventricle's value with label=N{rounder}"
            )


def check_right_ventricle(exams: Sequence[Exam]) -> None:
    """Raise `InputError` if the right ventricle's label marks something else, or only some of a patient's stacks."""
    if not any(exam.has_right_ventricle for exam in exams):
        return
    slices = [labels for labels in _slices(exams) if (labels == RIGHT_VENTRICLE).any()]
    if not slices:
        raise InputError("no mask has the right ventricle's label, which the patient's other stack has; label it too")
    area = within = 0
    gaps, radii = [], []
    for labels in slices:
        right = labels == RIGHT_VENTRICLE
        left = convex_hull((labels == CAVITY) | (labels == MYOCARDIUM))
        if not left.any():
            continue
        if right[_centre(left)] or (labels[_just_outside(left)] == RIGHT_VENTRICLE).all():
            left = convex_hull(labels > 0)  # it is the cavity, or a ring round it
        area += right.sum()
        within += (right & left).sum()
        gaps.append(cv2.distanceTransform((~left).astype(np.uint8), cv2.DIST_L2, 3)[right].min())
        radii.append(np.sqrt(np.count_nonzero(left) / np.pi))
    if within > LARGEST_SHARE_WITHIN * area:
        raise InputError("the right ventricle's label lies in or round the left ventricle; check rv_label=")
    if gaps and min(gaps) > FARTHEST_RIGHT_VENTRICLE * max(radii):
        raise InputError("the right ventricle's label lies far from the left ventricle; check rv_label=")


def _slices(exams: Sequence[Exam]) -> list[np.ndarray]:
    return [labels for exam in exams for labels in exam.labels]


def _marked(slices: Sequence[np.ndarray], value: int) -> list[np.ndarray]:
    """Mask a value in the slices that have it."""
    return [region for labels in slices if (region := labels == value).any()]


def _roundness(regions: Sequence[np.ndarray], spacing: Spacing) -> float:
    """Give the share of the smallest circle round it that a region's largest piece fills, with its holes.

    Slices count by their area, since the few pixels of an apex can have any shape.
    """
    pixel = np.array(spacing or (1, 1), np.float32)
    pixel /= np.sqrt(pixel.prod())
    shares, areas = [], []
    for region in regions:
        pieces, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        outline = max(pieces, key=cv2.contourArea)
        area = cv2.contourArea(outline) + len(outline) / 2 + 1  # the pixels in it and on it, by Pick's theorem
        _, radius = cv2.minEnclosingCircle(outline.astype(np.float32) * pixel)
        shares.append(area / (np.pi * (radius + 0.5) ** 2))
        areas.append(area)
    return float(np.average(shares, weights=areas))


def _roundest_disc(slices: Sequence[np.ndarray], spacing: Spacing, rounder_than: float) -> int | None:
    """Find the value that marks the roundest shape which is not a ring."""
    values = {int(value) for labels in slices for value in np.unique(labels[labels > 0])}
    roundness = {}
    for value in sorted(values)[:MOST_VALUES_TRIED]:
        regions = _marked(slices, value)
        if np.mean([not region[_centre(region)] for region in regions]) <= LARGEST_HOLLOW_SHARE:
            roundness[value] = _roundness(regions, spacing)
    best = max(roundness, key=lambda value: roundness[value], default=None)
    return best if best and roundness[best] > rounder_than else None


def _centre(region: np.ndarray) -> tuple[int, int]:
    y, x = np.argwhere(region).mean(axis=0).round().astype(int)
    return y, x


def _just_outside(region: np.ndarray) -> np.ndarray:
    return cv2.dilate(region.astype(np.uint8), NEIGHBOURS) > region
