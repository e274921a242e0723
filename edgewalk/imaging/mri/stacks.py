"""A short-axis stack as the networks see it. Training and inference both prepare images here."""

from dataclasses import dataclass

import numpy as np

from edgewalk.imaging.windows import Window

CAVITY, MYOCARDIUM = 1, 2  # mask labels
TYPICAL_FIELD_OF_VIEW_MM = 350.0
COARSEST_GUESS_MM = 1.8  # a small image is more likely a crop than a coarse scan
PAPER_CROP_SIZE = 368


def is_credible(spacing: tuple[float, ...]) -> bool:
    """Whether a human cardiac scan could have these sizes of pixel and, if given, of slice."""
    return all(0.15 <= size <= 6 for size in spacing[:2]) and all(0.3 <= size <= 30 for size in spacing[2:])


@dataclass(frozen=True)
class Stack:
    slices: np.ndarray  # (slice, y, x), float32 in [0, 1]
    spacing: tuple[float, float] | None  # mm along x and y

    @classmethod
    def from_voxels(cls, voxels: np.ndarray, spacing: tuple[float, float] | None) -> "Stack":
        finite = np.isfinite(voxels)
        values = voxels.ravel() if finite.all() else voxels[finite]
        low, high = np.percentile(values[:: 1 + 6 * (values.size > 200_000)], [0.5, 99.7]) if values.size else (0, 0)
        scaled = (np.where(finite, voxels, low) - low) / ((high - low) or 1)
        return cls(np.ascontiguousarray(scaled.clip(0, 1), np.float32), spacing)

    @property
    def frame(self) -> np.ndarray:
        """Pixels to mm. Without a spacing this is a guess that only sets the zoom, never a measurement."""
        if self.spacing and is_credible(self.spacing):
            return np.diag(self.spacing)
        return np.eye(2) * min(TYPICAL_FIELD_OF_VIEW_MM / max(self.slices.shape[1:]), COARSEST_GUESS_MM)

    def view(self, index: int, window: Window, neighbours: bool) -> np.ndarray:
        """(y, x, 3): the slice between its two neighbours, or three times itself."""
        around = np.clip(index + np.array([-1, 0, 1]) * neighbours, 0, len(self.slices) - 1)
        cuts = {i: window.cut(self.slices[i]) for i in set(around)}
        return np.stack([cuts[i] for i in around], -1)


def box_of(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and longer side of the points' bounding box."""
    low, high = points.min(0), points.max(0)
    return (low + high) / 2, float((high - low).max())


def paper_box(cavity: np.ndarray) -> tuple[np.ndarray, float]:
    """The paper's crop: a square twice the true box. It leaks the label's position and size."""
    centre, side = box_of(cavity)
    return centre, 2 * side


def located_box(cavity: np.ndarray, outer: np.ndarray) -> tuple[np.ndarray, float]:
    """A crop like the paper's, from contours in mm, widened to hold the wall round a small cavity."""
    centre, side = paper_box(cavity if len(cavity) else outer)
    reach = np.abs(outer - centre).max() if len(outer) else 0
    return centre, max(side if len(cavity) else 0, 2.6 * reach, 48.0)


def crop_input(view: np.ndarray, true_box: bool) -> np.ndarray:
    """(y, x, 4): the view in [-1, 1], and a plane that tells the paper's exact crop from a located one."""
    low, high = view[..., 1].min(), view[..., 1].max()
    planes = np.full((*view.shape[:2], 4), true_box, np.float32)
    planes[..., :3] = np.clip((view - low) * (2 / max(high - low, 1e-3)) - 1, -1.5, 1.5)
    return planes


def locator_input(view: np.ndarray) -> np.ndarray:
    return view * 2 - 1
