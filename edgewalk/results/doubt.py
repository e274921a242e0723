"""Reasons to doubt a result, in plain words."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

DOUBTFUL_BELOW = 0.7

# code: (what is left of the confidence, message)
REASONS = {
    "no_ventricle": (0.0, "No left ventricle was found. Is this a short-axis cardiac MRI?"),
    "not_short_axis": (0.0, "What was found is not round like a ventricle in short axis, so nothing is measured."),
    "unsure_outline": (0.65, "The outline is unsure: the two networks that look for it disagree, or hesitate."),
    "unsure_base": (0.65, "Slice {} may or may not be part of the ventricle, and it changes the volume by over 10%."),
    "base_at_edge": (0.9, "The ventricle starts in the outermost slice; if it goes on beyond it, volumes are too low."),
    "not_covered": (0.5, "The stack does not seem to cover the whole ventricle, so volumes are probably too low."),
    "open_trace": (0.5, "The agent did not return to its first point in slice {}."),
    "no_spacing": (
        0.9,
        "The file gives no usable voxel size, so there are no millilitres. Give it with --spacing X,Y,Z.",
    ),
    "impossible_spacing": (
        0.5,
        "The voxel size cannot be right, so there are no millilitres. Give it with --spacing X,Y,Z.",
    ),
    "unusual_spacing": (
        0.65,
        "The voxel size ({} mm) is unusual for a cardiac cine; check it, as volumes depend on it.",
    ),
    "unusual_volume": (0.5, "A volume of {} ml is implausible for an adult."),
    "unusual_ef": (0.5, "An ejection fraction of {}% is implausible."),
    "single_slice": (1.0, "One slice gives an area, but no volume or ejection fraction."),
    "few_phases": (1.0, "With only {} phases, the true end-diastole and end-systole may not be among them."),
    "curve_jump": (0.65, "The volume curve jumps at phase {}."),
    "repeated_slice": (0.95, "A slice was acquired more than once; the last complete one is used."),
    "missing_slice": (0.65, "A slice is missing; its contours are interpolated from its neighbours."),
    "uneven_slices": (
        0.8,
        "Slices are unevenly spaced or shifted. Volumes allow for it; the mask's affine is approximate.",
    ),
    "uneven_phases": (0.85, "Slices differ in their number of phases; the nearest in time are used."),
    "not_oct": (0.0, "No retina was found. Is this an OCT B-scan?"),
    "unsure_tip": (1.0, "The {} tip is unsure."),
    "unsure_lesion": (1.0, "It is unsure whether there is fluid."),
    "other_pockets": (0.65, "There are {} pockets; the widest is measured."),
    "joined_pockets": (0.65, "The roof touches the floor between the tips, so this may be two pockets."),
    "runs_off": (1.0, "The lesion runs off the {} of the picture, so it has no diameter."),
    "unreadable": (0.0, "{}"),
}


@dataclass(frozen=True)
class Flag:
    code: str
    message: str


def flag(code: str, *details: object) -> Flag:
    return Flag(code, REASONS[code][1].format(*details))


def confidence_left(start: float, flags: Iterable[Flag]) -> float:
    """A score from 0 to 1 for ranking results. It is not a probability."""
    return round(start * math.prod(REASONS[code][0] for code in {one.code for one in flags}), 3)
