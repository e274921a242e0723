"""Choosing for each phase the one at the other end of the beat, from the images alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewalk.imaging.mri.stacks import Stack
from edgewalk.imaging.windows import Window

COMPARED_DEPTHS = (0.3, 0.5, 0.7)
# Round the heart, ED and ES correlate by 0.69 or more in the training and validation patients. Less is a spoiled image.
LEAST_CORRELATION = 0.5


def with_far_phases(stacks: Sequence[Stack], heart: Window) -> list[Stack]:
    """Give each stack the phase that is least like it, among those that show the same heart."""
    correlations = phase_correlations(stacks, heart)
    farthest = np.where(correlations >= LEAST_CORRELATION, correlations, np.inf).argmin(axis=1)
    return [
        replace(stack, far_phase=stacks[far]) if correlations[phase, far] >= LEAST_CORRELATION else stack
        for phase, (stack, far) in enumerate(zip(stacks, farthest, strict=True))
    ]


def phase_correlations(stacks: Sequence[Stack], heart: Window) -> np.ndarray:
    """Correlate every two phases in a few slices. A blank phase is like none."""
    compared = [round(depth * (len(stacks[0].slices) - 1)) for depth in COMPARED_DEPTHS]
    pixels = np.stack([np.ravel([heart.cut(stack.slices[index]) for index in compared]) for stack in stacks])
    pixels -= pixels.mean(axis=1, keepdims=True)
    pixels /= np.maximum(np.linalg.norm(pixels, axis=1, keepdims=True), 1e-6)
    return pixels @ pixels.T
