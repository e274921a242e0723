"""Training images for the ILMs and the key-point agents: real and simulated scans, bent, scaled and mirrored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from torch.utils.data import Dataset

from edgewalk.datamodules.augmentation import oct_appearance, vary, vary_depth
from edgewalk.datamodules.simulation.lesions import Scene, simulate, simulate_lesion
from edgewalk.datamodules.simulation.non_retinas import non_retina
from edgewalk.datamodules.simulation.retina import wobble
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH, resized
from edgewalk.networks.ilm import CELL
from edgewalk.settings.cscr import IlmSettings

MOST_POCKETS = 3
ROUND = 256  # samples
SCENES_A_ROUND = {True: 30, False: 10}  # with and without a lesion
NON_RETINAS = 40  # in eight rounds


def pose(
    scene: Scene,
    rng: np.random.Generator,
    width: int,
    height: int,
    variety: float,
    focus: float | None = None,
    stray: float = 0.08,
) -> Scene:
    """A view that follows the retina, near column `focus`. Tips outside it keep their coordinates.

    `variety` scales how far sizes differ from the scan's own, and `stray` how far the retina is from the middle.
    """
    across = min(np.exp(rng.normal(0, 0.2 * variety)), (WIDTH - 1) / (width - 1))
    down = np.exp(np.clip(rng.normal(-0.05 * variety, 0.3 * variety), -0.75, 0.6))
    reach = across * (width - 1) / 2
    middle = np.clip(rng.uniform(0, WIDTH) if focus is None else focus, reach, max(reach, WIDTH - 1 - reach))
    across *= rng.choice([-1, 1])
    scan_x = np.arange(WIDTH)
    # Stretching some columns and squeezing others gives each real wedge many slopes.
    warped = np.exp(0.2 * variety * wobble(rng, 90)).cumsum()
    warped = (warped - warped[0]) * (WIDTH - 1) / np.ptp(warped)
    x = np.interp(middle + across * (np.arange(width) - (width - 1) / 2), warped, scan_x)
    bend = (
        rng.normal(0, 0.11) * (scan_x - middle)
        + rng.normal(1e-4, 2e-4) * (scan_x - WIDTH / 2) ** 2
        + 3 * wobble(rng, 200)
    )
    shown = np.interp(x, scan_x, scene.band - bend)
    bend += (shown.min() + shown.max()) / 2 - 12 + rng.normal(0, stray * height)
    y = (
        np.interp(x, scan_x, bend).astype(np.float32)
        + (down * (np.arange(height) - (height - 1) / 2)).astype(np.float32)[:, None]
    )
    grid = np.broadcast_to(x.astype(np.float32), y.shape).copy(), y

    def row(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (rows - np.interp(columns, scan_x, bend)) / down + (height - 1) / 2

    tip_x, tip_y = scene.pockets[..., 0], scene.pockets[..., 1]
    shown_x = (np.interp(tip_x, scan_x, warped) - middle) / across + (width - 1) / 2
    pockets = np.stack([shown_x, row(tip_x, tip_y)], -1)[:, :: int(np.sign(across))]
    image = cv2.remap(scene.image, *grid, cv2.INTER_LINEAR, borderValue=BACKGROUND + 3)
    fluid = None if scene.fluid is None else cv2.remap(scene.fluid, *grid, cv2.INTER_LINEAR)
    return Scene(image, pockets, row(x, np.interp(x, scan_x, scene.band)), fluid)


def simulated_scans(seeds: Sequence[np.ndarray], count: int, seed: int) -> list[Scene]:
    """Whole scans with one lesion each, for scoring."""
    generators = (np.random.default_rng([seed, number]) for number in range(count))
    return [pose(simulate_lesion(seeds[n % len(seeds)], rng), rng, WIDTH, 500, 0) for n, rng in enumerate(generators)]


class SceneSource:
    """Sample number n is always the same scene.

    Simulating costs more than posing, so with `reuse` each round of samples draws on a few simulated scenes.
    """

    def __init__(
        self, real: Sequence[Scene], seeds: Sequence[np.ndarray], real_share: float, seed: int, reuse: bool
    ) -> None:
        self.reuse = reuse
        self.simulated: dict[tuple[int, ...], Scene] = {}
        self.lesions = [scene for scene in real if len(scene.pockets)]
        self.clear = [scene for scene in real if not len(scene.pockets)]
        self.seeds, self.real_share, self.seed, self.appearance = seeds, real_share, seed, oct_appearance()

    def choose(self, number: int, lesion_share: float) -> tuple[Scene, np.random.Generator]:
        rng = np.random.default_rng([self.seed, number])
        has_lesion = rng.random() < lesion_share
        if (real := self.lesions if has_lesion else self.clear) and rng.random() < self.real_share:
            return real[rng.integers(len(real))], rng
        pick = int(rng.integers(SCENES_A_ROUND[has_lesion]))
        key = (number // ROUND if self.reuse else number, has_lesion, lesion_share < 1, pick)
        if key not in self.simulated:
            self.simulated = {other: scene for other, scene in self.simulated.items() if other[0] == key[0]}
            self.simulated[key] = self._simulate(np.random.default_rng([self.seed, *key, 1]), has_lesion, key[2])
        return self.simulated[key], rng

    def _simulate(self, rng: np.random.Generator, has_lesion: bool, may_be_two: bool) -> Scene:
        flat, pockets = self.seeds[int(rng.integers(len(self.seeds)))], 1 + (may_be_two and rng.random() < 0.2)
        return simulate_lesion(flat, rng, pockets) if has_lesion else simulate(flat, rng, 0)

    def show(
        self,
        scene: Scene,
        rng: np.random.Generator,
        width: int,
        height: int,
        focus: float | None = None,
        stray: float = 0.08,
    ) -> Scene:
        posed = pose(scene, rng, width, height, 1.0, focus, stray)
        return replace(posed, image=vary(self.appearance, vary_depth(posed.image, posed.band, rng), rng))

    def tip_windows(self, number: int, side: int | None, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Windows centred on a scene's tips, with the tip's place in each. Right tips are mirrored."""
        scene, rng = self.choose(number, 1.0)
        windows = []
        for _ in range(2):
            shown = self.show(scene, rng, 600, 320, float(np.nan_to_num(scene.pockets[0, rng.integers(2), 0])))
            for which, tip in enumerate(shown.pockets[0]):
                if side in (None, which) and 0 <= tip[0] < 600 and 30 < tip[1] < 290:
                    window = cv2.getRectSubPix(shown.image, (size, size), tip.round().tolist())
                    offset = (tip - tip.round()) * (-1 if which else 1, 1)
                    windows.append((window[:, ::-1] if which else window, offset + size // 2))
        return windows


class IlmSamples(Dataset):
    def __init__(self, source: SceneSource, settings: IlmSettings, length: int) -> None:
        self.source, self.settings, self.length = source, settings, length

    def __len__(self) -> int:
        return self.length


class DenseSamples(IlmSamples):
    """For the default ILM: a crop at half size, with maps of what is known in it. Negative targets are unknown."""

    def __getitem__(self, number: int) -> dict[str, np.ndarray]:
        (width, height), (scene, rng) = self.settings.crop, self.source.choose(number, 0.72)
        focus = scene.pockets[0, rng.integers(2), 0] + rng.normal(0, width / 4) if len(scene.pockets) else np.nan
        stray = 0.6 if rng.random() < 0.18 else 0.1  # whole scans are mostly empty, so some crops must be
        scene = self.source.show(scene, rng, width, height, None if np.isnan(focus) else focus, stray)
        x = np.arange(width // CELL) * CELL + (CELL - 1) / 2
        ends = np.where(np.isnan(scene.pockets[..., 0]), [-np.inf, np.inf], scene.pockets[..., 0])
        lesion = (np.minimum(x - ends[:, :1], ends[:, 1:] - x) / CELL + 0.5).clip(0, 1).max(0, initial=0)
        band = scene.band[CELL // 2 :: CELL]
        below_band = np.arange(height // CELL)[:, None] * CELL + (CELL - 1) / 2 - band
        if scene.fluid is None:
            fluid = np.where((lesion > 0) & (abs(below_band) < 220), -1, 0)
        else:
            fluid = resized(scene.fluid, len(x), height // CELL) / 255
        tips = np.full((MOST_POCKETS, 2, 2), np.nan)
        tips[: len(scene.pockets)] = scene.pockets[:MOST_POCKETS]
        sample = {
            "columns": np.where((abs(band - height / 2) < height / 2 - 12) | (lesion == 0), lesion, -1),
            "may_be_pocket": (lesion > 0) & (abs(below_band) < 90),
            "retina": np.select([abs(below_band + 10) < 20, abs(below_band) < 130], [1, -1], 0),
            "fluid": fluid,
            "tips": tips,
        }
        image = scene.image
        if rng.random() < 0.08:
            other = _no_retina(self.source.seed, number // (8 * ROUND), int(rng.integers(NON_RETINAS)))
            image = cv2.getRectSubPix(other, (width, height), (WIDTH * rng.uniform([0.3, 0.1], [0.7, 0.92])).tolist())
            sample = {name: 0 * value for name, value in sample.items()} | {"tips": np.nan * tips}
        sample["image"] = resized(image, width // 2, height // 2)[None]
        return {name: np.asarray(value, np.float32) for name, value in sample.items()}


class AnchorSamples(IlmSamples):
    """For the paper's ILM: a whole-width scan with a lesion, and its tips, in the network's pixels."""

    def __getitem__(self, number: int) -> dict[str, np.ndarray]:
        (width, height), (scene, rng) = self.settings.input, self.source.choose(number, 1.0)
        scene = self.source.show(scene, rng, WIDTH, round(height * WIDTH / width))
        tips = (scene.pockets[0] + 0.5) * width / WIDTH - 0.5
        sides = np.array([[0, scene.band[0]], [WIDTH - 1, scene.band[-1]]]) * width / WIDTH
        sample = {
            "image": resized(scene.image, width, height)[None],
            "tips": tips,
            "ends": np.where(np.isnan(tips), sides, tips),
        }
        return {name: np.asarray(value, np.float32) for name, value in sample.items()}


@lru_cache(NON_RETINAS)
def _no_retina(*seed: int) -> np.ndarray:
    return non_retina(np.random.default_rng(seed))
