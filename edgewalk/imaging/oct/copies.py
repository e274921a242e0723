"""A scan that stands beside itself or its mirror image. Speckle is random, so nothing else repeats it."""

from typing import NamedTuple

import cv2
import numpy as np

SAMPLE_ROWS = 48
LEAST_COPY_SHARE = 0.4  # of the width, that a picture must share with its shifted or mirrored self
# A correlation. OCTID, OCTDL training and simulated scans reach 0.05; shrunk JPEGs of copies reach 0.34.
COPY_ABOVE = 0.2


class Copies(NamedTuple):
    is_repeated: bool = False
    is_mirrored: bool = False


def copies_in(panel: np.ndarray) -> Copies:
    """Seek a panel's own speckle further along its rows, running either way."""
    rows = panel[:: 1 + len(panel) // SAMPLE_ROWS].astype(np.float32)
    speckle = np.sign(np.diff(rows, n=2, axis=1))  # signs, so that drawn lines and icons weigh little
    width = speckle.shape[1]
    energy = float(np.square(speckle).sum())
    if not energy:
        return Copies()
    size = cv2.getOptimalDFTSize(2 * width)
    spectra = np.fft.rfft(speckle, size)
    by_shift = np.fft.irfft(np.square(abs(spectra)).sum(axis=0), size)[:width]
    by_axis = np.fft.irfft(np.square(spectra).sum(axis=0), size)[: 2 * width - 1]
    shift_shares = 1 - np.arange(width) / width
    axis_shares = 1 - abs(np.arange(2 * width - 1) + 1 - width) / width
    is_apart = (shift_shares > LEAST_COPY_SHARE) & (shift_shares < 1 - LEAST_COPY_SHARE / 2)
    repeated = (by_shift / shift_shares)[is_apart].max(initial=0)
    mirrored = (by_axis / axis_shares)[axis_shares > LEAST_COPY_SHARE].max()
    return Copies(bool(repeated > COPY_ABOVE * energy), bool(mirrored > COPY_ABOVE * energy))
