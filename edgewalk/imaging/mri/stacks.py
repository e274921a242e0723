"""A short-axis stack as the networks see it. Training and inference both prepare images here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgewalk.imaging.windows import Window

# Mask labels.
CAVITY = 1
MYOCARDIUM = 2
RIGHT_VENTRICLE = 3

PAPER_CROP_SIZE = 368  # pixels, as published
PAPER_CROP_IN_BOXES = 2  # read from the paper's figures

# The numbers from here on are judgements. Most shape what the networks see, so the weights depend on them.
CREDIBLE_PIXEL_MM = (0.15, 6)  # wide enough for any human scan, and missed by a wrong unit
CREDIBLE_SLICE_MM = (0.3, 30)
TYPICAL_FIELD_OF_VIEW_MM = 350.0
COARSEST_GUESS_MM = 1.8  # a small image is more likely a crop than a coarse scan

BLACK_AND_WHITE_PERCENTILES = (0.5, 99.7)  # so that a few extreme voxels do not set the contrast
SAMPLED_ABOVE_VOXELS = 200_000  # for speed, a larger stack's percentiles come from a sample
SAMPLE_STRIDE = 7  # divides few image widths, so the sample is not confined to some columns

CROP_IN_WALL_REACHES = 2.6  # the wall's reach from the centre both ways, and 30% more
SMALLEST_CROP_MM = 48.0  # so that a speck at the apex is seen with its surroundings
FLATTEST_CONTRAST = 1e-3  # keeps a blank crop from being divided by zero
NEIGHBOUR_LIMIT = 1.5  # scaled by the middle slice's range, its neighbours can pass -1 and 1


def is_credible(spacing: tuple[float, ...]) -> bool:
    """Say whether a human cardiac scan could have these sizes of pixel and, if given, of slice."""
    pixel_sizes = spacing[:2]
    slice_sizes = spacing[2:]
    return _all_within(pixel_sizes, *CREDIBLE_PIXEL_MM) and _all_within(slice_sizes, *CREDIBLE_SLICE_MM)


def _all_within(sizes: tuple[float, ...], smallest: float, largest: float) -> bool:
    return all(smallest <= size <= largest for size in sizes)


@dataclass(frozen=True)
class Stack:
    slices: np.ndarray  # (slice, y, x), float32 in [0, 1]
    spacing: tuple[float, float] | None  # mm along x and y
    far_phase: Stack | None = None  # the same slices at the other end of the beat, where there is one

    @classmethod
    def from_voxels(cls, voxels: np.ndarray, spacing: tuple[float, float] | None) -> Stack:
        return cls(grey_levels(voxels, like=voxels), spacing)

    @property
    def frame(self) -> np.ndarray:
        """Pixels to mm. Without a spacing this is a guess that only sets the zoom, never a measurement."""
        if self.spacing and is_credible(self.spacing):
            return np.diag(self.spacing)
        _, height, width = self.slices.shape
        guessed_pixel_mm = min(TYPICAL_FIELD_OF_VIEW_MM / max(height, width), COARSEST_GUESS_MM)
        return np.eye(2) * guessed_pixel_mm

    def view(self, index: int, window: Window, neighbours: bool) -> np.ndarray:
        """Cut out (y, x, 3): the slice between its two neighbours, or three times itself."""
        return self.views([index], window, neighbours)[0]

    def views(self, indices: Sequence[int] | np.ndarray, window: Window, neighbours: bool) -> np.ndarray:
        """Give the `view` of several slices, cutting each slice once."""
        offsets = [-1, 0, 1] if neighbours else [0, 0, 0]
        shown = np.clip(np.add.outer(indices, offsets), 0, len(self.slices) - 1).tolist()
        cuts = {index: window.cut(self.slices[index]) for index in set().union(*shown)}
        return np.stack([np.stack([cuts[index] for index in three], axis=-1) for three in shown])


def grey_levels(voxels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Scale a scanner's values to [0, 1], at the contrast that suits `like`. Those that are not finite become black."""
    finite = np.isfinite(like)
    black, white = _black_and_white(like.ravel() if finite.all() else like[finite])
    contrast = (white - black) or 1
    scaled = (np.where(np.isfinite(voxels), voxels, black) - black) / contrast
    return np.ascontiguousarray(scaled.clip(0, 1), np.float32)


def _black_and_white(values: np.ndarray) -> tuple[float, float]:
    if values.size == 0:
        return 0, 0
    if values.size > SAMPLED_ABOVE_VOXELS:
        values = values[::SAMPLE_STRIDE]
    black, white = np.percentile(values, BLACK_AND_WHITE_PERCENTILES)
    return black, white


class Square(NamedTuple):
    centre: np.ndarray
    side: float


def box_of(points: np.ndarray) -> Square:
    """Find the smallest square round the points, with the centre of their bounding box."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    return Square(centre=(low + high) / 2, side=float((high - low).max()))


def paper_box(cavity: np.ndarray) -> Square:
    """Place the paper's crop round the true cavity. It leaks the label's position and size."""
    box = box_of(cavity)
    return Square(box.centre, PAPER_CROP_IN_BOXES * box.side)


def located_box(cavity: np.ndarray, outer: np.ndarray) -> Square:
    """Place a crop like the paper's from contours in mm, widened to hold the wall round a small cavity."""
    if len(cavity):
        centre, side = paper_box(cavity)
    else:
        centre = box_of(outer).centre
        side = 0
    wall_reach = np.abs(outer - centre).max() if len(outer) else 0
    return Square(centre, max(side, CROP_IN_WALL_REACHES * wall_reach, SMALLEST_CROP_MM))


def crop_input(view: np.ndarray, true_box: bool) -> np.ndarray:
    """Make (y, x, 4): the view in [-1, 1], and a plane that tells the paper's exact crop from a located one."""
    middle_slice = view[..., 1]
    darkest = middle_slice.min()
    contrast = max(middle_slice.max() - darkest, FLATTEST_CONTRAST)
    scaled = (view - darkest) * (2 / contrast) - 1
    planes = np.full((*middle_slice.shape, 4), true_box, np.float32)
    planes[..., :3] = np.clip(scaled, -NEIGHBOUR_LIMIT, NEIGHBOUR_LIMIT)
    return planes


def locator_input(view: np.ndarray) -> np.ndarray:
    """Scale a view from [0, 1] to [-1, 1]."""
    return view * 2 - 1


def in_convention(images: np.ndarray, convention: str | None, conventions: Sequence[str]) -> np.ndarray:
    """Tell a network how to draw: add to images (..., y, x, c) a plane for each convention but the first."""
    if len(conventions) < 2:
        return images
    switches = np.array([name == convention for name in conventions[1:]], np.float32)
    planes = np.broadcast_to(switches, (*images.shape[:-1], len(switches)))
    return np.concatenate([images, planes], axis=-1)
