"""A repeatable supply of real and simulated scenes, for the ILMs, the key-point agents and scoring.

The counts, sizes and shares here are judgements. None is from the paper.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.augmentation import oct_appearance, vary, vary_depth
from edgewalk.datamodules.cscr.posing import USUAL_STRAY, pose
from edgewalk.datamodules.simulation.lesions import Scene, simulate, simulate_lesion
from edgewalk.imaging.oct.bscans import WIDTH

LEFT, RIGHT = 0, 1  # a pocket's sides
WHOLE_SCAN_HEIGHT = 500  # that of OCTID's scans of the same width

SAMPLES_A_ROUND = 256
LESION_SCENES_A_ROUND = 30
CLEAR_SCENES_A_ROUND = 10
TWO_POCKET_SHARE = 0.2  # of simulated lesions, where two are allowed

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
    may_have_two_pockets: bool
    number_in_round: int


def simulated_scans(seeds: Sequence[np.ndarray], count: int, seed: int) -> list[Scene]:
    """Simulate whole scans with one lesion each, for scoring."""
    scans = []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        scene = simulate_lesion(seeds[number % len(seeds)], rng)
        scans.append(pose(scene, rng, WIDTH, WHOLE_SCAN_HEIGHT, variety=0))
    return scans


def random_tip_column(scene: Scene, rng: np.random.Generator) -> float:
    """Pick one tip of the widest pocket. Returns its x, which is NaN if it is off the image."""
    widest = scene.pockets[0]
    x, _ = widest[rng.integers(len(widest))]
    return x


class SceneSource:
    """Sample number n is always the same scene.

    Simulating costs more than posing, so with `reuse` each round of samples draws on a few simulated scenes.
    """

    def __init__(
        self, real: Sequence[Scene], seeds: Sequence[np.ndarray], real_share: float, seed: int, reuse: bool
    ) -> None:
        self.real_with_lesion = [scene for scene in real if len(scene.pockets)]
        self.real_clear = [scene for scene in real if not len(scene.pockets)]
        self.flat_retinas = seeds
        self.real_share = real_share
        self.seed = seed
        self.reuse = reuse
        self.appearance = oct_appearance()
        self._simulated: dict[_Simulation, Scene] = {}

    def choose(self, number: int, lesion_share: float) -> tuple[Scene, np.random.Generator]:
        """Pick a sample's scene. Returns it, and the generator for the rest of that sample.

        Those who ask for nothing but lesions learn one pair of tips a scene, so theirs are simulated with one pocket.
        """
        rng = np.random.default_rng([self.seed, number])
        has_lesion = rng.random() < lesion_share
        real = self.real_with_lesion if has_lesion else self.real_clear
        if real and rng.random() < self.real_share:
            return real[rng.integers(len(real))], rng

        scenes_a_round = LESION_SCENES_A_ROUND if has_lesion else CLEAR_SCENES_A_ROUND
        simulation = _Simulation(
            round_number=number // SAMPLES_A_ROUND if self.reuse else number,
            has_lesion=has_lesion,
            may_have_two_pockets=lesion_share < 1,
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
        has_two_pockets = simulation.may_have_two_pockets and rng.random() < TWO_POCKET_SHARE
        if not simulation.has_lesion:
            return simulate(flat, rng, pockets=0)
        return simulate_lesion(flat, rng, pockets=2 if has_two_pockets else 1)

    def show(
        self,
        scene: Scene,
        rng: np.random.Generator,
        width: int,
        height: int,
        focus: float | None = None,
        stray: float = USUAL_STRAY,
    ) -> Scene:
        """Pose a scene, and give it the look of another scanner."""
        posed = pose(scene, rng, width, height, variety=1.0, focus=focus, stray=stray)
        image = vary_depth(posed.image, posed.band, rng)
        image = vary(self.appearance, image, rng)
        return replace(posed, image=image)

    def tip_windows(self, number: int, side: int | None, size: int) -> list[TipWindow]:
        """Cut windows centred on a scene's tips: those of one side, or of both. Right tips are mirrored."""
        scene, rng = self.choose(number, lesion_share=1.0)
        sides = (LEFT, RIGHT) if side is None else (side,)
        windows = []
        for _ in range(TIP_VIEWS_A_SCENE):
            focus = float(np.nan_to_num(random_tip_column(scene, rng)))
            view = self.show(scene, rng, TIP_VIEW_WIDTH, TIP_VIEW_HEIGHT, focus)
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
