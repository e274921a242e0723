"""A repeatable supply of real and simulated scenes, for the ILMs, the key-point agents and scoring.

The counts, sizes and shares here are judgements. None is from the paper.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.augmentation import oct_appearance, vary, vary_depth
from edgewalk.datamodules.cscr.complications import complicate
from edgewalk.datamodules.cscr.posing import pose
from edgewalk.datamodules.simulation.lesions import Scene, simulate, simulate_lesion
from edgewalk.imaging.oct.bscans import WIDTH
from edgewalk.imaging.oct.lesions import LEFT, RIGHT
from edgewalk.imaging.oct.proportions import USUAL_HEIGHT

SAMPLES_A_ROUND = 256  # at least
LESION_SCENES_A_ROUND = 30
CLEAR_SCENES_A_ROUND = 10
SEVERAL_POCKETS_SHARE = 0.3  # of simulated scenes with fluid, where several lesions are allowed
MOST_PLACED = 3  # pockets that are then placed at random
SEVERE_SHARE = 0.35  # of simulated scenes, with complications

# The views from which the agents' windows are cut.
TIP_VIEWS_A_SCENE = 2
TIP_VIEW_WIDTH = 600
TIP_VIEW_HEIGHT = 320
TIP_MARGIN = 30  # rows; a tip nearer the view's top or bottom has too little round it


class TipWindow(NamedTuple):
    image: np.ndarray
    tip: np.ndarray  # (x, y) in the window


class _Simulation(NamedTuple):
    """Which scene to simulate. The fields seed the simulator, in this order."""

    round_number: int
    has_lesion: bool
    may_have_several: bool
    number_in_round: int


def simulated_scans(seeds: Sequence[np.ndarray], count: int, seed: int) -> list[Scene]:
    """Simulate whole scans with one lesion each, for scoring."""
    scans = []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        scene = simulate_lesion(seeds[number % len(seeds)], rng)
        scans.append(pose(scene, rng, WIDTH, USUAL_HEIGHT, variety=0))
    return scans


def as_one_pocket(scene: Scene) -> Scene:
    """Keep only the widest lesion's tips, so that stretching a view cannot part it or join it to another."""
    return replace(scene, pockets=scene.lesions[:1])


def random_tip_column(scene: Scene, rng: np.random.Generator) -> float:
    """Pick a tip of the widest lesion, and give its x. If both are off the image, any column will do."""
    columns = scene.lesions[0, :, 0]
    on_image = columns[np.isfinite(columns)]
    return float(rng.choice(on_image) if len(on_image) else rng.uniform(0, WIDTH))


class _RealScenes:
    """Scenes of several data sets. A set's chance grows with the root of its size, so that a small one is not lost."""

    def __init__(self, sets: Sequence[Sequence[Scene]]) -> None:
        self.scenes = [scene for scenes in sets for scene in scenes]
        self._cumulative_weights = np.cumsum([len(scenes) ** -0.5 for scenes in sets for _ in scenes])

    def draw(self, rng: np.random.Generator) -> Scene:
        return self.scenes[np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])]


class SceneSource:
    """Sample number n is always the same scene.

    Simulating costs more than posing, so with `reuse` each round of samples draws on a few simulated scenes.
    """

    def __init__(
        self,
        real: Sequence[Sequence[Scene]],
        seeds: Sequence[np.ndarray],
        real_share: float,
        seed: int,
        reuse: bool,
        complications: bool = False,
    ) -> None:
        """`real` has the scenes of each data set."""
        self.real_with_lesion = _RealScenes([[scene for scene in own if len(scene.pockets)] for own in real])
        self.real_clear = _RealScenes([[scene for scene in own if not len(scene.pockets)] for own in real])
        self.complications = complications
        self.flat_retinas = seeds
        self.real_share = real_share
        self.seed = seed
        self.reuse = reuse
        self.appearance = oct_appearance()
        self._simulated: dict[_Simulation, Scene] = {}

    def choose(
        self, number: int, lesion_share: float, round_length: int = SAMPLES_A_ROUND
    ) -> tuple[Scene, np.random.Generator]:
        """Pick a sample's scene. Returns it, and the generator for the rest of that sample.

        Those who ask for nothing but lesions learn one pair of tips a scene, so theirs are simulated with only one.
        """
        rng = np.random.default_rng([self.seed, number])
        has_lesion = rng.random() < lesion_share
        real = self.real_with_lesion if has_lesion else self.real_clear
        if real.scenes and rng.random() < self.real_share:
            return real.draw(rng), rng

        scenes_a_round = LESION_SCENES_A_ROUND if has_lesion else CLEAR_SCENES_A_ROUND
        simulation = _Simulation(
            round_number=number // round_length if self.reuse else number,
            has_lesion=has_lesion,
            may_have_several=lesion_share < 1,
            number_in_round=int(rng.integers(scenes_a_round)),
        )
        if simulation not in self._simulated:
            self._forget_rounds_except(simulation.round_number)
            self._simulated[simulation] = self._simulate(simulation)
        return self._simulated[simulation], rng

    def _forget_rounds_except(self, round_number: int) -> None:
        self._simulated = {key: scene for key, scene in self._simulated.items() if key.round_number == round_number}

    def _simulate(self, simulation: _Simulation) -> Scene:
        rng = np.random.default_rng([self.seed, *simulation, 1])
        flat = self.flat_retinas[int(rng.integers(len(self.flat_retinas)))]
        has_several = simulation.may_have_several and rng.random() < SEVERAL_POCKETS_SHARE
        severe = self.complications and rng.random() < SEVERE_SHARE
        if not simulation.has_lesion:
            return simulate(flat, rng, 0, severe)
        return simulate_lesion(flat, rng, MOST_PLACED if has_several else 1, severe)

    def show(
        self, scene: Scene, rng: np.random.Generator, width: int, height: int, focus: float | None = None
    ) -> Scene:
        """Pose a scene, and give it the look of another scanner."""
        return self.disguise(pose(scene, rng, width, height, variety=1.0, focus=focus), rng)

    def disguise(self, view: Scene, rng: np.random.Generator) -> Scene:
        """Give a view the look of another scanner."""
        if self.complications:
            view = complicate(view, rng)
        image = vary_depth(view.image, view.band, rng)
        return replace(view, image=vary(self.appearance, image, rng))

    def tip_windows(self, number: int, side: int | None, size: int) -> list[TipWindow]:
        """Cut windows centred on a scene's tips: those of one side, or of both. Right tips are mirrored."""
        scene, rng = self.choose(number, lesion_share=1.0)
        widest_only = as_one_pocket(scene)
        sides = (LEFT, RIGHT) if side is None else (side,)
        windows = []
        for _ in range(TIP_VIEWS_A_SCENE):
            view = self.show(widest_only, rng, TIP_VIEW_WIDTH, TIP_VIEW_HEIGHT, random_tip_column(scene, rng))
            widest = view.pockets[0]
            for tip_side in sides:
                x, y = widest[tip_side]
                if 0 <= x < TIP_VIEW_WIDTH and TIP_MARGIN < y < TIP_VIEW_HEIGHT - TIP_MARGIN:
                    windows.append(_cut_window(view.image, widest[tip_side], size, mirror=tip_side == RIGHT))
        return windows


def _cut_window(image: np.ndarray, tip: np.ndarray, size: int, mirror: bool) -> TipWindow:
    nearest_pixel = tip.round()
    window = cv2.getRectSubPix(image, (size, size), nearest_pixel.tolist())
    offset_x, offset_y = tip - nearest_pixel
    if mirror:
        window = np.fliplr(window)
        offset_x = -offset_x
    return TipWindow(window, np.array([offset_x, offset_y]) + size // 2)
