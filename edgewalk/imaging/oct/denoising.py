"""Speckle removal, as in the paper's preprocessing."""

import cv2
import numpy as np

SIGMAS_PER_MEDIAN_DEVIATION = 1.4826  # of a normal distribution
SPECKLE_FACTOR = 1.5  # a judgement: speckle is coarser than the white noise that BM3D expects


def denoise(image: np.ndarray) -> np.ndarray:
    """Apply BM3D's low-complexity profile, at some seconds a scan. Its licence allows non-commercial use only."""
    import bm3d

    profile = bm3d.BM3DProfileLC()
    profile.num_threads = cv2.getNumThreads()
    denoised = bm3d.bm3d(image / 255, _noise_sigma(image) / 255, profile)
    return (denoised * 255).round().clip(0, 255).astype(np.uint8)


def _noise_sigma(image: np.ndarray) -> float:
    """Estimate the noise, in grey levels, from what a blur takes away."""
    detail = image - cv2.GaussianBlur(image.astype(np.float32), (0, 0), 2)
    sigma = SIGMAS_PER_MEDIAN_DEVIATION * float(np.median(np.abs(detail)))
    return max(sigma, 1.0) * SPECKLE_FACTOR
