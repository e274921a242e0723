"""Training images for the two ILMs, with their targets.

The shares and distances here are judgements. None is from the paper.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from edgewalk.datamodules.cscr.scenes import SAMPLES_A_ROUND, SceneSource, random_tip_column
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.non_retinas import non_retina
from edgewalk.imaging.oct.bscans import WIDTH, resized
from edgewalk.networks.ilm import CELL
from edgewalk.settings.cscr import IlmSettings

Sample = dict[str, np.ndarray]

# What the default ILM's crops show.
LESION_SHARE = 0.72
FAR_FROM_RETINA_SHARE = 0.18  # whole scans are mostly empty, so some crops must be
NON_RETINA_SHARE = 0.08
NON_RETINAS = 40  # in use at one time
SAMPLES_A_SET_OF_NON_RETINAS = 8 * SAMPLES_A_ROUND

UNKNOWN = -1  # a target that the loss leaves out
MOST_POCKETS = 3  # whose tips a sample holds

# Labels give only the row of the outer band, so targets go by the distance from it, in scan pixels.
SURE_RETINA_ABOVE_BAND = 10  # the middle of the strip that is surely retina
SURE_RETINA_REACH = 20  # from that middle
POSSIBLE_RETINA_REACH = 130  # beyond it is surely no retina
POCKET_REACH = 90  # within it lies the cell that speaks for a lesion's column
FLUID_REACH = 220  # beyond it is surely no fluid
BAND_MARGIN = 12  # where the band is nearer the crop's top or bottom, a lesion may not show


class IlmSamples(Dataset):
    def __init__(self, source: SceneSource, settings: IlmSettings, length: int) -> None:
        self.source = source
        self.settings = settings
        self.length = length

    def __len__(self) -> int:
        return self.length


class AnchorSamples(IlmSamples):
    """For the paper's ILM: a whole-width scan with a lesion, and its tips, in the network's pixels."""

    def __getitem__(self, number: int) -> Sample:
        width, height = self.settings.input
        scene, rng = self.source.choose(number, lesion_share=1.0)
        view = self.source.show(scene, rng, WIDTH, round(height * WIDTH / width))
        tips = (view.pockets[0] + 0.5) * width / WIDTH - 0.5
        # A lesion that runs off the scan has no tip there, and its box ends where the band leaves.
        band_ends = np.array([[0, view.band[0]], [WIDTH - 1, view.band[-1]]]) * width / WIDTH
        ends = np.where(np.isnan(tips), band_ends, tips)
        return _as_float32({"image": resized(view.image, width, height)[None], "tips": tips, "ends": ends})


class DenseTargets(NamedTuple):
    """What is known of a crop, in cells. The names are the keys of a batch."""

    columns: np.ndarray  # (x): how much of each column lies within a lesion
    may_be_pocket: np.ndarray  # (y, x)
    retina: np.ndarray  # (y, x)
    fluid: np.ndarray  # (y, x)
    tips: np.ndarray  # (pocket, side, xy) in the crop's pixels, NaN where there is none


class DenseSamples(IlmSamples):
    """For the default ILM: a crop at half size, with maps of what is known in it."""

    def __getitem__(self, number: int) -> Sample:
        width, height = self.settings.crop
        scene, rng = self.source.choose(number, LESION_SHARE)
        focus = _column_near_a_tip(scene, rng, spread=width / 4)
        stray = 0.6 if rng.random() < FAR_FROM_RETINA_SHARE else 0.1
        view = self.source.show(scene, rng, width, height, focus, stray)
        if rng.random() < NON_RETINA_SHARE:
            image = self._non_retina_crop(number, rng)
            targets = _empty_targets(width, height)
        else:
            image = view.image
            targets = _dense_targets(view)
        return _as_float32(targets._asdict() | {"image": resized(image, width // 2, height // 2)[None]})

    def _non_retina_crop(self, number: int, rng: np.random.Generator) -> np.ndarray:
        width, height = self.settings.crop
        picture = _non_retina(self.source.seed, number // SAMPLES_A_SET_OF_NON_RETINAS, int(rng.integers(NON_RETINAS)))
        centre_x = WIDTH * rng.uniform(0.3, 0.7)
        centre_y = WIDTH * rng.uniform(0.1, 0.92)
        return cv2.getRectSubPix(picture, (width, height), (centre_x, centre_y))


@lru_cache(maxsize=NON_RETINAS)
def _non_retina(seed: int, set_number: int, number_in_set: int) -> np.ndarray:
    return non_retina(np.random.default_rng([seed, set_number, number_in_set]))


def _column_near_a_tip(scene: Scene, rng: np.random.Generator, spread: float) -> float | None:
    """Draw where to aim a crop. Returns None if there is no lesion, or the chosen tip is off the image."""
    if not len(scene.pockets):
        return None
    column = random_tip_column(scene, rng) + rng.normal(0, spread)
    return None if np.isnan(column) else column


def _dense_targets(view: Scene) -> DenseTargets:
    height, width = view.image.shape
    band = view.band[CELL // 2 :: CELL]
    below_band = _cell_centres(height)[:, None] - band
    from_band = abs(below_band)
    lesion = _lesion_columns(view.pockets, width)
    in_lesion = lesion > 0

    band_shows = abs(band - height / 2) < height / 2 - BAND_MARGIN
    columns = np.where(in_lesion & ~band_shows, UNKNOWN, lesion)

    retina = np.where(from_band < POSSIBLE_RETINA_REACH, UNKNOWN, 0)
    retina[abs(below_band + SURE_RETINA_ABOVE_BAND) < SURE_RETINA_REACH] = 1

    if view.fluid is None:
        fluid = np.where(in_lesion & (from_band < FLUID_REACH), UNKNOWN, 0)
    else:
        fluid = resized(view.fluid, width // CELL, height // CELL) / 255

    may_be_pocket = in_lesion & (from_band < POCKET_REACH)
    return DenseTargets(columns, may_be_pocket, retina, fluid, _padded_tips(view.pockets))


def _empty_targets(width: int, height: int) -> DenseTargets:
    """Make the targets of a crop that shows neither a lesion nor a retina."""
    nothing = np.zeros((height // CELL, width // CELL))
    return DenseTargets(
        columns=np.zeros(width // CELL),
        may_be_pocket=nothing,
        retina=nothing,
        fluid=nothing,
        tips=_padded_tips(np.zeros((0, 2, 2))),
    )


def _lesion_columns(pockets: np.ndarray, width: int) -> np.ndarray:
    """Measure how much of each column of cells lies between a pocket's tips, from 0 to 1."""
    x = _cell_centres(width)
    covered = np.zeros(len(x))
    for (left_x, _), (right_x, _) in pockets:
        left = -np.inf if np.isnan(left_x) else left_x
        right = np.inf if np.isnan(right_x) else right_x
        cells_inside = np.minimum(x - left, right - x) / CELL
        covered = np.maximum(covered, np.clip(cells_inside + 0.5, 0, 1))
    return covered


def _padded_tips(pockets: np.ndarray) -> np.ndarray:
    """Give every sample the same number of pockets, so that samples stack into a batch."""
    kept = pockets[:MOST_POCKETS]
    tips = np.full((MOST_POCKETS, 2, 2), np.nan)
    tips[: len(kept)] = kept
    return tips


def _cell_centres(pixels: int) -> np.ndarray:
    return np.arange(pixels // CELL) * CELL + (CELL - 1) / 2


def _as_float32(sample: Sample) -> Sample:
    return {name: np.asarray(values, np.float32) for name, values in sample.items()}
