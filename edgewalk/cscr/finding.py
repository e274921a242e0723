"""What a model finds in one B-scan."""

from dataclasses import dataclass, field

import numpy as np

SIDES = ("left", "right")
LEFT, RIGHT = 0, 1  # along an axis of sides


def no_points() -> np.ndarray:
    """Give a pair of points, neither of which is known."""
    return np.full((2, 2), np.nan)


def _no_paths() -> list[np.ndarray]:
    return [np.zeros((0, 2)) for _ in SIDES]


@dataclass
class Finding:
    """A scan's widest pocket of fluid, if it has one, in the prepared scan's pixels."""

    is_retina: bool = True
    is_several_scans: bool = False  # one above another
    found: bool = False
    certainty: float = 1.0  # that there is a lesion, or that there is none
    tips: np.ndarray = field(default_factory=no_points)  # (side, xy); NaN where a tip is off the image
    starts: np.ndarray = field(default_factory=no_points)  # the points that the last correction began from
    paths: list[np.ndarray] = field(default_factory=_no_paths)  # by side, the points that the agent visited
    spread: np.ndarray = field(default_factory=lambda: np.zeros(2))  # how far off each tip may be
    other_pockets: int = 0
    joined: bool = False  # the roof touches the floor between the tips
    height_line: np.ndarray = field(default_factory=no_points)  # the roof and floor where the fluid is deepest

    def has_tip(self, side: int) -> bool:
        return bool(np.isfinite(self.tips[side, 0]))
