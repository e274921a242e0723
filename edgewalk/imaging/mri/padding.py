"""Finding the part of a scan that is picture, where a converter has padded it to a fixed size."""

from itertools import pairwise

import numpy as np

from edgewalk.imaging.limits import SHORTEST_SIDE

# Scanners add black margins of their own, which the networks learned with: up to 44% of a training or validation slice.
WIDEST_BLACK_MARGIN = 0.5
BLACK_WITHIN = 0.02  # of the picture's range, from its darkest value; a judgement


def picture_area(voxels: np.ndarray) -> tuple[slice, slice]:
    """Give the rows and columns of (phase, slice, y, x) that lie within a margin of one value."""
    height, width = voxels.shape[2:]
    whole = (slice(0, height), slice(0, width))
    is_picture = _varies(voxels, voxels, axis=(2, 3))[..., None, None]
    lowest = np.fmin.reduce(voxels, axis=(0, 1), where=is_picture, initial=np.inf)
    highest = np.fmax.reduce(voxels, axis=(0, 1), where=is_picture, initial=-np.inf)
    rows = np.flatnonzero(_varies(lowest, highest, axis=1))
    columns = np.flatnonzero(_varies(lowest, highest, axis=0))
    if min(len(rows), len(columns)) < SHORTEST_SIDE:
        return whole

    area = (slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1))
    is_margin = np.ones((height, width), bool)
    is_margin[area] = False
    darkest = lowest[area].min()
    is_black = (abs(highest[is_margin] - darkest) <= BLACK_WITHIN * (highest[area].max() - darkest)).all()
    if is_black and is_margin.mean() < WIDEST_BLACK_MARGIN:
        return whole
    return area


def _varies(lowest: np.ndarray, highest: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Tell where there is more than one value along `axis`. NaN does not count as one."""
    return np.fmax.reduce(highest, axis=axis) > np.fmin.reduce(lowest, axis=axis)


def constant_slices(voxels: np.ndarray) -> np.ndarray:
    """Mark the slices of (phase, slice, y, x) that hold one value in every phase."""
    return ~np.logical_or.reduce(_varies(voxels, voxels, axis=(2, 3)))


def repeated_ends(voxels: np.ndarray) -> list[int]:
    """List the slices that only repeat the stack's first or last one, as padding by the edge makes them.

    Resampling by nearest neighbour repeats every slice, so an end keeps as many copies as a slice within has.
    """
    pictures = np.flatnonzero(~constant_slices(voxels)).tolist()
    runs = [pictures[:1]]
    for before, index in pairwise(pictures):
        if not np.array_equal(voxels[:, before], voxels[:, index]):
            runs.append([])
        runs[-1].append(index)
    kept = max(map(len, runs[1:-1]), default=1)
    return runs[0][:-kept] + (runs[-1][kept:] if len(runs) > 1 else [])
