"""Telling one plane seen many times from a stack of slices, whatever the header calls the axis."""

import numpy as np

from edgewalk.imaging.mri.spoiled import finite, thumbnails

# Of `_change`. Clean training and validation stacks reach at least 0.025 in two slices, 0.046 in three and 0.2 in all,
# and drawn ones 0.13. One plane of a real cine has under 0.025 over a beat, and under 0.07 when cropped to the heart.
STILL_BELOW_A_STEP = 0.02
STILL_BELOW = 0.08
STILLEST_PERCENT = 25  # of the body; the rest may be heart


def slices_are_phases(voxels: np.ndarray) -> bool:
    """Tell whether the heart's surroundings stay the same from slice to slice of (phase, slice, y, x)."""
    phase_count, slice_count = voxels.shape[:2]
    if slice_count == 1:
        return False
    along_slices = _change(voxels[0])
    if along_slices >= min(STILL_BELOW_A_STEP * (slice_count - 1), STILL_BELOW):
        return False
    # A file with phases has its slices on that axis, if the two were swapped.
    return phase_count == 1 or _change(voxels[:, slice_count // 2]) > along_slices


def _change(images: np.ndarray) -> float:
    """Measure how much the stillest part of the body varies over the images, as a share of its brightness."""
    small = thumbnails(finite(images))
    small -= small.min()
    brightness = small.mean(axis=(1, 2), keepdims=True)
    small = np.divide(small, brightness, out=np.zeros_like(small), where=brightness > 0)
    mean = small.mean(axis=0)
    body = mean > np.median(mean)
    if not body.any():
        return np.inf
    return float(np.percentile(small.std(axis=0, ddof=1)[body] / mean[body], STILLEST_PERCENT))
