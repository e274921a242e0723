"""Healthy retinas laid flat, which the lesion simulator starts from: real ones, or drawn.

Lengths are in pixels of a prepared B-scan. They and the grey levels are judgements; none is fitted to data.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.simulation.noise import smooth_noise, wobble
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH

# The rows kept on each side of the pigment epithelium's upper surface, and that layer's thickness.
ABOVE = 170
BELOW = 130
EPITHELIUM = 8

# The search for the outer retina takes this many columns at a step, and goes up or down by at most so many rows.
_COLUMN_STEP = 6
_LONGEST_MOVE = 6
_MOVE_COST = 1.5  # grey levels for each squared row; a judgement, between following a slope and jumping between layers
# The nerve fibres can be as bright as the outer retina, but have only vitreous this far above them.
_INNER_TISSUE_HEIGHT = 45
_INNER_TISSUE_WEIGHT = 0.5

# In a retina that lies flat, all but the worst few percent of columns correlate this well with the mean column.
# Both numbers are judgements, to separate a vessel's shadow from a stretch where the epithelium was lost.
_LEAST_LIKENESS = 0.7
_WORST_PERCENT = 3


def smoothed(line: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(line[None], (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)[0]


def outer_band(image: np.ndarray) -> np.ndarray:
    """Find each column's row of the bright outer retina: the smoothest path that is bright and has tissue above it."""
    height = len(image)
    narrow = cv2.resize(image, (WIDTH // _COLUMN_STEP, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    brightness = cv2.GaussianBlur(narrow, (0, 0), sigmaX=1.5, sigmaY=5)
    tissue = cv2.GaussianBlur(narrow, (0, 0), sigmaX=1.5, sigmaY=12)
    tissue_above = np.pad(tissue, ((_INNER_TISSUE_HEIGHT, 0), (0, 0)), constant_values=BACKGROUND)[:height]
    path = _best_path(brightness + _INNER_TISSUE_WEIGHT * tissue_above)
    return cv2.resize(smoothed(path, sigma=2)[None], (WIDTH, 1))[0]


def _best_path(score: np.ndarray) -> np.ndarray:
    """Choose a row in each column, by dynamic programming, for the highest total score less the cost of the moves."""
    rows = np.arange(len(score))
    moves = np.arange(-_LONGEST_MOVE, _LONGEST_MOVE + 1)
    origins = np.clip(rows[:, None] + moves, 0, len(score) - 1)  # (row, move)
    best_total = score[:, 0]
    best_origins = []
    for column in score.T[1:]:
        totals = best_total[origins] - _MOVE_COST * moves**2
        best_origins.append(origins[rows, totals.argmax(axis=1)])
        best_total = totals.max(axis=1) + column

    backwards = [int(best_total.argmax())]
    for origin_of in reversed(best_origins):
        backwards.append(origin_of[backwards[-1]])
    return np.array(backwards[::-1], np.float32)


def flatten(image: np.ndarray) -> np.ndarray | None:
    """Lay the scan's pigment epithelium along row `ABOVE`. Returns None where that layer is too irregular to follow."""
    underside = _epithelium_underside(image)
    flat = _strip_along(image, underside - EPITHELIUM, ABOVE, BELOW)
    return flat if _lies_flat(flat) else None


def _epithelium_underside(image: np.ndarray) -> np.ndarray:
    """Find each column's row of the layer's surest mark: the last steep fall in brightness."""
    band = outer_band(image)
    band_row = 25  # in the strip
    strip = _strip_along(image, band, above=band_row, below=30)
    strip = cv2.GaussianBlur(strip.astype(np.float32), (0, 0), sigmaX=10, sigmaY=1.5)
    fall_rows = 4
    fall = strip[:-fall_rows] - strip[fall_rows:]

    # Find the row under the band where most columns fall, then let each column differ a little from it.
    rows_searched = 20
    leeway = 3
    typical_row = band_row + int(fall[band_row : band_row + rows_searched].mean(axis=1).argmax())
    steepest = fall[typical_row - leeway : typical_row + leeway + 1].argmax(axis=0)
    underside = band + typical_row - leeway + steepest + fall_rows // 2 - band_row
    return smoothed(underside.astype(np.float32), sigma=12)


def _lies_flat(flat: np.ndarray) -> bool:
    """Tell whether nearly all columns show the outer layers at the same rows."""
    outer_layers = cv2.blur(flat[ABOVE - 30 : ABOVE + 25].astype(np.float32), (25, 3))
    if outer_layers.std(axis=0).min() == 0:  # a blank column has no correlation
        return False
    mean_column = outer_layers.mean(axis=1)
    likeness = np.corrcoef(mean_column, outer_layers.T)[0, 1:]
    return bool(np.percentile(likeness, _WORST_PERCENT) > _LEAST_LIKENESS)


def _strip_along(image: np.ndarray, line: np.ndarray, above: int, below: int) -> np.ndarray:
    """Cut out the rows round a line, each column shifted to make it straight. Past an edge, the rows by it repeat."""
    last_row = len(image) - 1
    repeated = 12
    wanted = line.round().astype(int) + np.arange(-above, below)[:, None]
    rows = np.where(wanted < 0, -wanted % repeated, wanted)
    rows = np.where(wanted > last_row, last_row - wanted % repeated, rows)
    return np.take_along_axis(image, rows.clip(0, last_row), axis=0)


class _Layer(NamedTuple):
    thickness: np.ndarray | float  # in each column, or in all
    grey: int


def drawn_retina(seed: int) -> np.ndarray:
    """Draw a healthy retina through its fovea, laid out as `flatten` would leave it."""
    rng = np.random.default_rng(seed)
    layers = _random_layers(rng)
    height = np.arange(ABOVE, -BELOW, -1, dtype=np.float32)[:, None]  # of each row, above the epithelium

    fading = np.exp(np.minimum(height + EPITHELIUM, 0) / 45)
    vessels = 80 + 22 * smooth_noise(rng, (len(height), WIDTH), cells=(40, 70))
    choroid = BACKGROUND + fading * vessels
    epithelium_grey = 205
    vitreous_grey = BACKGROUND + 4
    image = np.where(height <= 0, epithelium_grey, vitreous_grey)
    image = np.where(height <= -EPITHELIUM, choroid, image)

    bottom = np.zeros(WIDTH)
    for layer in layers:
        top = bottom + layer.thickness
        grey = layer.grey * rng.uniform(0.93, 1.07)
        image = np.where((height > bottom) & (height <= top), grey, image)
        bottom = top

    image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigmaX=1.0)
    grain = cv2.GaussianBlur(rng.standard_normal(image.shape, np.float32), (0, 0), sigmaX=0.6)
    speckle = grain * (image + 40) * rng.uniform(0.1, 0.22)  # stronger in brighter tissue
    return (image + speckle).clip(0, 255).astype(np.uint8)


def _random_layers(rng: np.random.Generator) -> list[_Layer]:
    """List the retina's layers from the epithelium upwards. The inner ones thin out in the foveal pit."""
    x = np.arange(WIDTH)
    pit_centre = rng.uniform(300, 450)
    pit_width = rng.uniform(40, 70)
    pit_depth = rng.uniform(0.3, 0.95)
    pit = np.exp(-(((x - pit_centre) / pit_width) ** 2)) * pit_depth
    inner_scale = (1 - pit) * rng.uniform(0.85, 1.15) * (1 + 0.05 * wobble(rng, length=200))
    towards_disc = (x / WIDTH - 0.5) * rng.choice([-2, 2])  # from -1 to 1, in a left or a right eye
    return [
        _Layer(thickness=4, grey=175),  # interdigitation zone
        _Layer(thickness=4, grey=120),  # outer segments
        _Layer(thickness=4, grey=190),  # ellipsoid zone
        _Layer(thickness=3, grey=95),  # myoid zone
        _Layer(thickness=18 + 14 * pit, grey=72),  # outer nuclear layer
        _Layer(thickness=7 * inner_scale, grey=120),  # outer plexiform layer
        _Layer(thickness=9 * inner_scale, grey=85),  # inner nuclear layer
        _Layer(thickness=11 * inner_scale, grey=125),  # inner plexiform layer
        _Layer(thickness=10 * inner_scale, grey=105),  # ganglion cells
        _Layer(thickness=(7 + 4 * towards_disc) * inner_scale, grey=175),  # nerve fibres
    ]
