"""Training images for the locator and for the networks that read crops."""

from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from edgewalk.datamodules.augmentation import mri_appearance, random_turn, vary
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.cardiac_phantom import smooth_noise
from edgewalk.imaging.mri.stacks import box_of, crop_input, located_box, locator_input, paper_box
from edgewalk.imaging.windows import Window
from edgewalk.settings.lv import LVModelSettings

Sample = tuple[np.ndarray, np.ndarray, bool]  # image (y, x, c), soft masks (y, x, 2), whether walls are labelled


def paper_window(exam: Exam, index: int, size: int, turn: np.ndarray | None = None) -> Window:
    frame = exam.stack.frame if turn is None else turn @ exam.stack.frame
    centre, side = paper_box(exam.contours[index][0] @ frame.T)
    return Window.around(centre, side / size, (size, size), frame)


def slices_with_cavity(exams: Sequence[Exam]) -> list[tuple[Exam, int]]:
    return [(exam, index) for exam in exams for index, (cavity, _) in enumerate(exam.contours) if len(cavity)]


class SliceSamples(Dataset):
    """An endless set: sample number n is always the same slice with the same augmentation."""

    def __init__(self, slices: list[tuple[Exam, int]], settings: LVModelSettings, augment: bool, seed: int) -> None:
        self.slices, self.settings, self.augment, self.seed = slices, settings, augment, seed
        self.order = np.random.default_rng(seed).permutation(len(slices))
        self.appearance = mri_appearance()

    def __len__(self) -> int:
        return len(self.slices)

    def __getitem__(self, number: int) -> Sample:
        rng = np.random.default_rng([self.seed, number])
        # Each pass starts elsewhere, so that batches differ from pass to pass.
        exam, index = self.slices[self.order[(number + 7 * (number // len(self)) ** 2) % len(self)]]
        return self.sample(exam, index, rng)

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> Sample:
        raise NotImplementedError

    def view(self, exam: Exam, index: int, window: Window, rng: np.random.Generator) -> np.ndarray:
        if not self.augment:
            return exam.stack.view(index, window, self.settings.neighbours)
        # Single slices have no neighbours, and stacks run in either direction.
        neighbours = self.settings.neighbours and rng.random() > 0.12
        view = vary(self.appearance, exam.stack.view(index, window, neighbours), rng)
        return view[..., :: rng.choice([-1, 1])] if neighbours else view[..., [1, 1, 1]]


class CropSamples(SliceSamples):
    """The paper's exact crops and, where the model is to use them, crops as inexact as the locator's."""

    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, augment: bool, seed: int) -> None:
        located = settings.crop.located
        slices = [
            (e, i)
            for e in exams
            for i, (cavity, outer) in enumerate(e.contours)
            if len(cavity) or (located and len(outer))
        ]
        super().__init__(slices, settings, augment, seed)

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> Sample:
        size, turn = self.settings.crop.size, random_turn(rng, 0.05) if self.augment else np.eye(2)
        frame = turn @ exam.stack.frame
        cavity, outer = (contour @ frame.T for contour in exam.contours[index])
        true_box = len(cavity) > 0 and not (self.settings.crop.located and rng.random() < 0.65)
        if true_box:
            window = paper_window(exam, index, size, turn)
        else:
            centre, side = located_box(cavity, outer)
            side *= np.exp(rng.normal(0, 0.07))
            window = Window.around(centre + rng.normal(0, 1.5, 2), side / size, (size, size), frame)
        return (
            crop_input(self.view(exam, index, window, rng), true_box),
            window.cut(exam.regions(index)),
            exam.has_walls,
        )


class LocatorSamples(SliceSamples):
    """Patches round the heart and elsewhere in every slice, and a few that show no body at all."""

    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, augment: bool, seed: int) -> None:
        super().__init__(
            [(exam, index) for exam in exams for index in range(len(exam.labels))], settings, augment, seed
        )

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> Sample:
        patch, step = self.settings.locator.patch, self.settings.locator.pixel_mm
        cavities = np.concatenate([cavity for cavity, _ in exam.contours])
        anywhere = rng.uniform(0.1, 0.9, 2) * exam.labels.shape[:0:-1]
        frame, shift, kind = exam.stack.frame, np.zeros(2), rng.random() if self.augment else 1.0
        if self.augment:
            frame, shift = random_turn(rng, 0.05) @ frame, rng.normal(0, 15, 2)
            step *= np.exp(rng.normal(0, 0.14))
        centre = anywhere if kind < 0.2 or not len(cavities) else box_of(cavities)[0]
        window = Window.around(frame @ centre + shift, step, (patch, patch), frame)
        view, masks = self.view(exam, index, window, rng), window.cut(exam.regions(index))
        if kind < 0.015:
            noise = np.stack([smooth_noise(rng, view.shape, int(rng.integers(4, patch))) for _ in range(3)], -1)
            view, masks = np.clip(rng.random() + 0.3 * rng.random() * noise, 0, 1, dtype=np.float32), 0 * masks
        return locator_input(view), masks, exam.has_walls
