"""Names for patients that may leave this computer, in scores and in model files."""

import numpy as np

from edgewalk.files import sha256

PSEUDONYM_DIGITS = 8


def pseudonym(image: np.ndarray) -> str:
    """Name a patient after an image with values up to 1.

    The name is the same on every computer, and cannot be found by guessing names. Stored runs and models hold these
    names, so the recipe must never change.
    """
    grey_levels = np.round(image * 255).astype(np.uint8)
    return "p" + sha256(grey_levels.tobytes())[:PSEUDONYM_DIGITS]
