"""Healthy retinas laid flat, which the lesion simulator starts from: real ones, or drawn."""

import cv2
import numpy as np

from edgewalk.datamodules.simulation.cardiac_phantom import smooth_noise
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH

ABOVE, BELOW = 170, 130  # rows kept on each side of the pigment epithelium's upper surface
EPITHELIUM = 8  # its thickness
_COLUMN_STEP = 6


def wobble(rng: np.random.Generator, length: float) -> np.ndarray:
    """Noise of about unit size across the scan, varying over `length` pixels."""
    return smooth_noise(rng, (1, WIDTH), (2, int(WIDTH / length) + 2))[0]


def outer_band(image: np.ndarray) -> np.ndarray:
    """Each column's row of the bright outer retina: the smoothest path that is bright and has tissue above it."""
    columns = cv2.resize(image, (WIDTH // _COLUMN_STEP, len(image)), interpolation=cv2.INTER_AREA).astype(np.float32)
    band, tissue = (cv2.GaussianBlur(columns, (0, 0), sigmaX=1.5, sigmaY=sigma) for sigma in (5, 12))
    score = band + 0.5 * np.pad(tissue, ((45, 0), (0, 0)), constant_values=BACKGROUND)[: len(image)]
    moves = np.arange(-6, 7)
    origins = np.clip(np.arange(len(image))[:, None] + moves, 0, len(image) - 1)
    total, choices = score[:, 0], []
    for column in score.T[1:]:
        options = total[origins] - 1.5 * moves**2
        choices.append(origins[np.arange(len(image)), options.argmax(1)])
        total = options.max(1) + column
    path = [int(total.argmax())]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    smooth = cv2.GaussianBlur(np.array([path[::-1]], np.float32), (0, 0), 2, borderType=cv2.BORDER_REPLICATE)
    return cv2.resize(smooth, (WIDTH, 1))[0]


def flatten(image: np.ndarray) -> np.ndarray | None:
    """The scan with its pigment epithelium along row `ABOVE`; None where that layer is too irregular to follow."""
    band = outer_band(image)
    near = cv2.GaussianBlur(_along(image, band, 25, 30).astype(np.float32), (0, 0), sigmaX=10, sigmaY=1.5)
    # The layer's underside is its surest mark: the last steep fall in brightness.
    fall = near[:-4] - near[4:]
    typical = 25 + int(fall[25:45].mean(1).argmax())
    underside = band + typical - 3 + fall[typical - 3 : typical + 4].argmax(0) + 2 - 25
    surface = cv2.GaussianBlur(underside[None].astype(np.float32), (0, 0), 12, borderType=cv2.BORDER_REPLICATE)[0]
    flat = _along(image, surface - EPITHELIUM, ABOVE, BELOW)
    outer = cv2.blur(flat[ABOVE - 30 : ABOVE + 25].astype(np.float32), (25, 3))
    likeness = np.corrcoef(outer.mean(1), outer.T)[0, 1:] if outer.std(0).min() > 0 else np.zeros(1)
    return flat if np.percentile(likeness, 3) > 0.7 else None


def _along(image: np.ndarray, line: np.ndarray, above: int, below: int) -> np.ndarray:
    rows = line.round().astype(int) + np.arange(-above, below)[:, None]
    rows = np.where(rows < 0, -rows % 12, np.where(rows >= len(image), len(image) - 1 - rows % 12, rows))
    return np.take_along_axis(image, rows.clip(0, len(image) - 1), 0)


def drawn_retina(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    x, height = np.arange(WIDTH), np.arange(ABOVE, -BELOW, -1, dtype=np.float32)[:, None]
    pit = np.exp(-(((x - rng.uniform(300, 450)) / rng.uniform(40, 70)) ** 2)) * rng.uniform(0.3, 0.95)
    inner = (1 - pit) * rng.uniform(0.85, 1.15) * (1 + 0.05 * wobble(rng, 200))
    fibres = (7 + 4 * (x / WIDTH - 0.5) * rng.choice([-2, 2])) * inner
    layers = [(4, 175), (4, 120), (4, 190), (3, 95), (18 + 14 * pit, 72), (7 * inner, 120), (9 * inner, 85)]
    layers += [(11 * inner, 125), (10 * inner, 105), (fibres, 175)]
    choroid = np.exp(np.minimum(height + EPITHELIUM, 0) / 45) * (
        80 + 22 * smooth_noise(rng, (len(height), WIDTH), (40, 70))
    )
    image = np.where(height <= -EPITHELIUM, BACKGROUND + choroid, np.where(height <= 0, 205, BACKGROUND + 4))
    base = np.zeros(WIDTH)
    for thickness, grey in layers:
        image = np.where((height > base) & (height <= base + thickness), grey * rng.uniform(0.93, 1.07), image)
        base = base + thickness
    image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.0)
    speckle = cv2.GaussianBlur(rng.standard_normal(image.shape, np.float32), (0, 0), 0.6)
    return (image + speckle * (image + 40) * rng.uniform(0.1, 0.22)).clip(0, 255).astype(np.uint8)
