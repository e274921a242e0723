"""What a model finds in one B-scan."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

SIDES = ("left", "right")


def no_points() -> np.ndarray:
    """Give a pair of points, neither of which is known."""
    return np.full((2, 2), np.nan)


def _no_paths() -> list[np.ndarray]:
    return [np.zeros((0, 2)) for _ in SIDES]


@dataclass
class Finding:
    """A scan's widest lesion, if it has one, and all its fluid, in the prepared scan's pixels."""

    is_retina: bool = True
    is_partly_retina: bool = False  # much of its width shows none
    is_several_scans: bool = False  # one above another
    is_upside_down: bool = False
    has_hole: bool = False  # in the retina; fluid that is open to it is left out
    found: bool = False
    certainty: float = 1.0  # that there is a lesion, or that there is none
    tips: np.ndarray = field(default_factory=no_points)  # (side, xy); NaN where a tip is off the image
    starts: np.ndarray = field(default_factory=no_points)  # the points that the last correction began from
    paths: list[np.ndarray] = field(default_factory=_no_paths)  # by side, the points that the agent visited
    spread: np.ndarray = field(default_factory=lambda: np.zeros(2))  # how far off each tip may be
    pockets: int = 0  # that the tips span
    other_lesions: int = 0
    outlines: list[np.ndarray] | None = field(default_factory=list)  # of every pocket; None if the model draws none

    def has_tip(self, side: int) -> bool:
        return bool(np.isfinite(self.tips[side, 0]))

    def move(self, to_other_grid: Callable[[np.ndarray], np.ndarray]) -> None:
        self.tips, self.starts = to_other_grid(self.tips), to_other_grid(self.starts)
        self.paths = [to_other_grid(path) for path in self.paths]
        self.outlines = self.outlines and [to_other_grid(outline) for outline in self.outlines]

    def turn_over(self, height: int) -> None:
        """Move everything to where it lies when a scan of this height is the other way up."""
        self.move(lambda points: points * (1, -1) + (0, height - 1))
