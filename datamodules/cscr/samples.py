"""Training images for the two ILMs, with their targets.

The shares and distances here are judgements. None is from the paper.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from edgewalk.datamodules.cscr.complications import with_hole
from edgewalk.datamodules.cscr.posing import pose
from edgewalk.datamodules.cscr.scenes import SAMPLES_A_ROUND, SceneSource, as_one_pocket, random_tip_column
from edgewalk.datamodules.simulation.lesion_shapes import Span
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.noise import log_uniform
from edgewalk.datamodules.simulation.non_retinas import non_retina
from edgewalk.imaging.oct.bscans import WIDTH, resized
from edgewalk.networks.ilm import CELL, FLUID_CELL
from edgewalk.settings.cscr import IlmSettings

Sample = dict[str, np.ndarray]

# What the default ILM's crops show.
LESION_SHARE = 0.72
FAR_FROM_RETINA_SHARE = 0.14  # whole scans are mostly empty, so some crops must be
NON_RETINA_SHARE = 0.06
HOLE_SHARE = 0.09  # this and the next, for an ILM with `fine_maps`
UPSIDE_DOWN_SHARE = 0.05
FLATTEST_NON_RETINA = 140  # rows
NON_RETINAS = 40  # in use at one time
ROUNDS_A_SET_OF_NON_RETINAS = 8
MOST_ROUNDS = 200  # of a long training, which would otherwise spend a third of its time simulating

UNKNOWN = -1  # a target that the loss leaves out
MOST_POCKETS = 4  # whose tips a sample holds

# Labels give only the row of the outer band, so targets go by the distance from it, in scan pixels.
SURE_RETINA_ABOVE_BAND = 10  # the middle of the strip that is surely retina
SURE_RETINA_REACH = 20  # from that middle
POSSIBLE_RETINA_REACH = 130  # beyond it is surely no retina
POCKET_REACH = 90  # within it lies the cell that speaks for a lesion's column
FLUID_REACH = 220  # beyond it is surely no fluid
BAND_MARGIN = 12  # where the band is nearer the crop's top or bottom, a lesion may not show
HOLE_ABOVE_BAND = (12, 44)  # the rows in which a hole is marked
HOLE_WALL = 8  # columns on either side of a hole's edge that may or may not count
HOLE_REACH = 60  # within it, fluid may as well be called part of the hole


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
        view = self.source.show(as_one_pocket(scene), rng, WIDTH, round(height * WIDTH / width))
        tips = (view.pockets[0] + 0.5) * width / WIDTH - 0.5
        # A lesion that runs off the scan has no tip there, and its box ends where the band leaves.
        band_ends = np.array([[0, view.band[0]], [WIDTH - 1, view.band[-1]]]) * width / WIDTH
        ends = np.where(np.isnan(tips), band_ends, tips)
        return _as_float32({"image": resized(view.image, width, height)[None], "tips": tips, "ends": ends})


class DenseTargets(NamedTuple):
    """What is known of a crop, in cells. The names are the keys of a batch."""

    readable: np.ndarray  # (x): 1 where the next four are known at all
    columns: np.ndarray  # (x): how much of each column lies within a pocket
    may_be_pocket: np.ndarray  # (y, x)
    fluid: np.ndarray  # (y, x) in its own, finer cells
    tips: np.ndarray  # (pocket, side, xy) in the crop's pixels, NaN where there is none
    retina: np.ndarray  # (y, x)
    hole: np.ndarray  # (y, x)
    upside_down: np.ndarray  # (y, x)


class DenseSamples(IlmSamples):
    """For the default ILM: a crop at half size, with maps of what is known in it."""

    @property
    def round_length(self) -> int:
        return max(SAMPLES_A_ROUND, (self.settings.steps or 0) * self.settings.batch_size // MOST_ROUNDS)

    def __getitem__(self, number: int) -> Sample:
        width, height = self.settings.crop
        scene, rng = self.source.choose(number, LESION_SHARE, self.round_length)
        if rng.random() < NON_RETINA_SHARE:
            image, targets = self._non_retina_crop(number, rng), _empty_targets(width, height)
        else:
            image, targets = self._retina_crop(scene, rng)
        return _as_float32(targets._asdict() | {"image": resized(image, width // 2, height // 2)[None]})

    def _retina_crop(self, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, DenseTargets]:
        width, height = self.settings.crop
        focus = random_tip_column(scene, rng) + rng.normal(0, width / 4) if len(scene.pockets) else None
        stray = 0.6 if rng.random() < FAR_FROM_RETINA_SHARE else 0.1
        view = pose(scene, rng, width, height, variety=1.0, focus=focus, stray=stray)
        hole = None
        floor_is_known = scene.fluid is not None or not len(scene.pockets)
        if self.settings.fine_maps and floor_is_known and rng.random() < HOLE_SHARE:
            view, hole = with_hole(view, rng)
        view = self.source.disguise(view, rng)
        targets = _dense_targets(view, hole)
        if self.settings.fine_maps and rng.random() < UPSIDE_DOWN_SHARE:
            return view.image[::-1], _turned_over(targets)
        return view.image, targets

    def _non_retina_crop(self, number: int, rng: np.random.Generator) -> np.ndarray:
        width, height = self.settings.crop
        set_number = number // (ROUNDS_A_SET_OF_NON_RETINAS * self.round_length)
        picture = _non_retina(self.source.seed, set_number, int(rng.integers(NON_RETINAS)))
        # The standard height flattens such a picture, which makes it look more like layers.
        picture = resized(picture, WIDTH, round(log_uniform(rng, FLATTEST_NON_RETINA, WIDTH)))
        centre_x = WIDTH * rng.uniform(0.3, 0.7)
        centre_y = len(picture) * rng.uniform(0.1, 0.92)
        return cv2.getRectSubPix(picture, (width, height), (centre_x, centre_y))


@lru_cache(maxsize=NON_RETINAS)
def _non_retina(seed: int, set_number: int, number_in_set: int) -> np.ndarray:
    return non_retina(np.random.default_rng([seed, set_number, number_in_set]))


def _dense_targets(view: Scene, hole: Span | None) -> DenseTargets:
    height, width = view.image.shape
    band = view.band[CELL // 2 :: CELL]
    below_band = _cell_centres(height)[:, None] - band
    from_band = abs(below_band)
    pocket = _pocket_columns(view.pockets, width)
    in_pocket = pocket > 0

    band_shows = abs(band - height / 2) < height / 2 - BAND_MARGIN
    columns = np.where(in_pocket & ~band_shows, UNKNOWN, pocket)

    retina = np.where(from_band < POSSIBLE_RETINA_REACH, UNKNOWN, 0)
    retina[abs(below_band + SURE_RETINA_ABOVE_BAND) < SURE_RETINA_REACH] = 1

    if view.fluid is None:
        coarse = np.where(in_pocket & (from_band < FLUID_REACH), UNKNOWN, 0)
        fluid = coarse.repeat(CELL // FLUID_CELL, axis=0).repeat(CELL // FLUID_CELL, axis=1)
    else:
        fluid = resized(view.fluid, width // FLUID_CELL, height // FLUID_CELL) / np.float32(255)

    from_hole = np.full(len(band), np.inf) if hole is None else _outside(hole, _cell_centres(width))
    lowest, highest = HOLE_ABOVE_BAND
    is_hole = (from_hole < -HOLE_WALL / 2) & (below_band < -lowest) & (below_band > -highest) & band_shows
    may_be_hole = ((from_hole < HOLE_WALL) | view.is_decoy) & (from_band < FLUID_REACH)
    return DenseTargets(
        readable=from_hole > HOLE_REACH,
        columns=columns,
        may_be_pocket=in_pocket & (from_band < POCKET_REACH),
        fluid=fluid,
        tips=_padded_tips(view.pockets, width),
        retina=retina,
        hole=np.where(is_hole, 1, np.where(may_be_hole, UNKNOWN, 0)),
        upside_down=np.where(retina == 1, 0, UNKNOWN),
    )


def _outside(span: Span, x: np.ndarray) -> np.ndarray:
    """Measure how far columns lie outside a span. Within it the distance is negative."""
    left, right = span
    return np.maximum(left - x, x - right)


def _turned_over(targets: DenseTargets) -> DenseTargets:
    """An ILM need only tell that a retina is upside down: the scan is then turned, and read again."""
    retina = targets.retina[::-1]
    return targets._replace(
        readable=np.zeros_like(targets.readable),
        retina=retina,
        hole=np.full_like(retina, UNKNOWN),
        upside_down=np.where(retina == 1, 1, UNKNOWN),
    )


def _empty_targets(width: int, height: int) -> DenseTargets:
    """Make the targets of a crop that shows neither a lesion nor a retina."""
    nothing = np.zeros((height // CELL, width // CELL))
    return DenseTargets(
        readable=np.ones(width // CELL),
        columns=np.zeros(width // CELL),
        may_be_pocket=nothing,
        fluid=np.zeros((height // FLUID_CELL, width // FLUID_CELL)),
        tips=_padded_tips(np.zeros((0, 2, 2)), width),
        retina=nothing,
        hole=nothing,
        upside_down=nothing + UNKNOWN,
    )


def _pocket_columns(pockets: np.ndarray, width: int) -> np.ndarray:
    """Measure how much of each column of cells lies between a pocket's tips, from 0 to 1."""
    x = _cell_centres(width)
    covered = np.zeros(len(x))
    for (left_x, _), (right_x, _) in pockets:
        left = -np.inf if np.isnan(left_x) else left_x
        right = np.inf if np.isnan(right_x) else right_x
        cells_inside = np.minimum(x - left, right - x) / CELL
        covered = np.maximum(covered, np.clip(cells_inside + 0.5, 0, 1))
    return covered


def _padded_tips(pockets: np.ndarray, width: int) -> np.ndarray:
    """Give every sample the same number of pockets, so that samples stack into a batch. Those in view come first."""
    in_view = (abs(pockets[..., 0] - width / 2) < width / 2).any(axis=1)
    kept = pockets[np.argsort(~in_view, kind="stable")[:MOST_POCKETS]]
    tips = np.full((MOST_POCKETS, 2, 2), np.nan)
    tips[: len(kept)] = kept
    return tips


def _cell_centres(pixels: int) -> np.ndarray:
    return np.arange(pixels // CELL) * CELL + (CELL - 1) / 2


def _as_float32(sample: Sample) -> Sample:
    return {name: np.ascontiguousarray(values, np.float32) for name, values in sample.items()}
