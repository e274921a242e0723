"""Training images for the locator and for the networks that read crops.

The shares and random ranges here are judgements of what the networks will meet in use. None is from the paper.
"""

from collections.abc import Sequence

import numpy as np
from torch.utils.data import Dataset

from edgewalk.datamodules.augmentation import mri_appearance, random_turn, vary
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.noise import smooth_noise
from edgewalk.imaging.mri.stacks import Stack, box_of, crop_input, in_convention, located_box, locator_input, paper_box
from edgewalk.imaging.windows import Window
from edgewalk.settings.lv import LVModelSettings

Sample = tuple[np.ndarray, np.ndarray, np.ndarray]  # image (y, x, c), soft masks (y, x, m), and which are labelled
Slice = tuple[Exam, int]  # with its index in the exam

STRETCH = 0.05  # the spread of the logarithm of an image's scale along each of two axes
SINGLE_SLICE_SHARE = 0.12  # of augmented samples: those shown without neighbours, as a single picture would be
SINGLE_PHASE_SHARE = 0.3  # likewise, those of the locator's that are shown without the other phase
LOCATED_CROP_SHARE = 0.65  # of crops, for a model that uses the locator; the rest are the paper's
ANYWHERE_SHARE = 0.2  # of the locator's patches: those not aimed at the heart
NO_BODY_SHARE = 0.015  # of the locator's patches: those that show only noise
SMALL_HEART_ZOOM = (1.15, 1.9)  # an adult's heart, so many times smaller, is as large as a teenager's or a toddler's
BASAL_STEP = 0.4  # of the widest slice's area: the cavity changes by more from slice to slice only at the base


def paper_window(exam: Exam, index: int, size: int, turn: np.ndarray | None = None) -> Window:
    """Place the paper's crop round a slice's true cavity, after `turn` (2x2) if one is given."""
    frame = exam.stack.frame if turn is None else turn @ exam.stack.frame
    centre, side = paper_box(exam.contours[index].cavity @ frame.T)
    return Window.around(centre, side / size, (size, size), frame)


def slices_with_cavity(exams: Sequence[Exam]) -> list[Slice]:
    return [(exam, index) for exam, index in _all_slices(exams) if len(exam.contours[index].cavity)]


def _slices_with_any_contour(exams: Sequence[Exam]) -> list[Slice]:
    slices = []
    for exam, index in _all_slices(exams):
        cavity, outer = exam.contours[index]
        if len(cavity) or len(outer):
            slices.append((exam, index))
    return slices


def _all_slices(exams: Sequence[Exam]) -> list[Slice]:
    return [(exam, index) for exam in exams for index in range(len(exam.labels))]


def _with_basal_repeats(slices: list[Slice], repeats: int) -> list[Slice]:
    """List the slices on both sides of the base `repeats` times. They are few, and cause the large errors."""
    basal = []
    for exam, index in slices:
        areas = exam.cavity_areas
        steps = np.diff(areas[max(index - 1, 0) : index + 2])
        if (abs(steps) > BASAL_STEP * areas.max()).any():
            basal.append((exam, index))
    return slices + (repeats - 1) * basal


def _other_phases(exams: Sequence[Exam]) -> dict[Exam, Stack]:
    """Pair each exam at ED with its patient's at ES, and the other way round, where the two have one grid."""
    by_phase = {(exam.patient, exam.phase): exam for exam in exams}
    others = {}
    for exam in exams:
        other = by_phase.get((exam.patient, {"ed": "es", "es": "ed"}.get(exam.phase, "none")))
        if other and (other.labels.shape, other.stack.spacing) == (exam.labels.shape, exam.stack.spacing):
            others[exam] = other.stack
    return others


class SliceSamples(Dataset):
    """An endless set: sample number n is always the same slice with the same augmentation."""

    def __init__(self, slices: list[Slice], settings: LVModelSettings, augment: bool, seed: int) -> None:
        self.settings = settings
        self.augment = augment
        self.seed = seed
        self.appearance = mri_appearance()
        self.draw_from(slices)

    def draw_from(self, slices: list[Slice]) -> None:
        self.slices = slices
        self.order = np.random.default_rng(self.seed).permutation(len(slices))

    def __len__(self) -> int:
        return len(self.slices)

    def __getitem__(self, number: int) -> Sample:
        passes_done = number // len(self)
        start = 7 * passes_done**2  # each pass starts elsewhere, so that batches differ from pass to pass
        exam, index = self.slices[self.order[(start + number) % len(self)]]
        rng = np.random.default_rng([self.seed, number])
        image, masks = self.sample(exam, index, rng)
        image = in_convention(image, self.convention(exam, rng), self.settings.conventions)
        return image, masks, exam.labelled[: masks.shape[-1]]

    def convention(self, exam: Exam, rng: np.random.Generator) -> str:
        """Name the convention that the network is asked to draw in."""
        return exam.convention

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Cut an image and its soft masks."""
        raise NotImplementedError

    def view(self, stacks: Sequence[Stack], index: int, window: Window, rng: np.random.Generator) -> np.ndarray:
        """Cut the window from a slice and its two neighbours in each stack, and vary how it looks: (y, x, 3 each)."""
        neighbours = self.settings.neighbours and (not self.augment or rng.random() > SINGLE_SLICE_SHARE)
        view = np.dstack([stack.view(index, window, neighbours) for stack in stacks])
        if not self.augment:
            return view
        view = vary(self.appearance, view, rng)
        channels = np.arange(view.shape[-1]).reshape(len(stacks), 3)
        if neighbours:
            direction = rng.choice([-1, 1])  # stacks run from base to apex or the other way
            return view.take(channels[:, ::direction].ravel(), axis=-1)
        # Each channel has had noise of its own, but a single slice shows the same in all three.
        return view.take(channels[:, 1].repeat(3), axis=-1)


class CropSamples(SliceSamples):
    """The paper's exact crops and, where the model is to use them, crops as inexact as the locator's."""

    zoom_spread = 0.07  # of the logarithm of a located crop's side
    shift_spread_mm = 1.5

    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, augment: bool, seed: int) -> None:
        slices = _slices_with_any_contour(exams) if settings.crop.located else slices_with_cavity(exams)
        super().__init__(_with_basal_repeats(slices, settings.network.basal_repeats), settings, augment, seed)

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        turn = random_turn(rng, STRETCH) if self.augment else np.eye(2)
        true_box = self._takes_true_box(exam, index, rng)
        if true_box:
            window = paper_window(exam, index, self.settings.crop.size, turn)
        else:
            window = self._located_window(exam, index, turn, rng)
        image = crop_input(self.view([exam.stack], index, window, rng), true_box)
        return image, window.cut(exam.regions(index))

    def _takes_true_box(self, exam: Exam, index: int, rng: np.random.Generator) -> bool:
        if not len(exam.contours[index].cavity):
            return False
        if not self.settings.crop.located:
            return True
        return rng.random() >= LOCATED_CROP_SHARE

    def _located_window(self, exam: Exam, index: int, turn: np.ndarray, rng: np.random.Generator) -> Window:
        """Place a crop as the locator would, a little off in size and place."""
        frame = turn @ exam.stack.frame
        cavity, outer = exam.contours[index]
        centre, side = located_box(cavity @ frame.T, outer @ frame.T)
        zoom = np.exp(rng.normal(0, self.zoom_spread))
        shift_mm = rng.normal(0, self.shift_spread_mm, size=2)
        size = self.settings.crop.size
        return Window.around(centre + shift_mm, side * zoom / size, (size, size), frame)


class LocatorSamples(SliceSamples):
    """Patches round the heart and elsewhere in every slice, and a few that show no body at all."""

    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, augment: bool, seed: int) -> None:
        slices = _with_basal_repeats(_all_slices(exams), settings.locator.basal_repeats)
        super().__init__(slices, settings, augment, seed)
        self.other_phases = _other_phases(exams) if settings.locator.far_phase else {}

    def sample(self, exam: Exam, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        height, width = exam.labels[index].shape
        anywhere = rng.uniform(0.1, 0.9, size=2) * (width, height)
        kind = rng.random() if self.augment else 1.0  # without augmentation, always the heart

        both_ventricles = self.settings.right_ventricle is not None
        heart = exam.heart_points if both_ventricles else np.concatenate([one.cavity for one in exam.contours])
        if kind < ANYWHERE_SHARE or not len(heart):
            centre = anywhere
        else:
            centre, _ = box_of(heart)
        window = self._window(exam, centre, rng)
        stacks = [exam.stack]
        if exam in self.other_phases and (not self.augment or rng.random() > SINGLE_PHASE_SHARE):
            stacks.append(self.other_phases[exam])
        view = self.view(stacks, index, window, rng)
        masks = window.cut(exam.regions(index, both_ventricles))
        if kind < NO_BODY_SHARE:
            view = _noise_patch(rng, self.settings.locator.patch)
            masks = np.zeros_like(masks)
        if self.settings.locator.far_phase and view.shape[-1] == 3:
            view = np.dstack([view, view])
        return locator_input(view), masks

    def _window(self, exam: Exam, centre: np.ndarray, rng: np.random.Generator) -> Window:
        """Place a patch near `centre`, which is in the slice's pixels."""
        patch = self.settings.locator.patch
        pixel_mm = self.settings.locator.pixel_mm
        frame = exam.stack.frame
        shift_mm = np.zeros(2)
        if self.augment:
            frame = random_turn(rng, STRETCH) @ frame
            shift_mm = rng.normal(0, 15, size=2)
            pixel_mm *= np.exp(rng.normal(0, 0.14))
            small_hearts = self.settings.locator.small_hearts
            if small_hearts and rng.random() < small_hearts:
                pixel_mm = self.settings.locator.pixel_mm * rng.uniform(*SMALL_HEART_ZOOM)
        return Window.around(frame @ centre + shift_mm, pixel_mm, (patch, patch), frame)


def _noise_patch(rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw three slices of noise, each with a grain of its own: (y, x, 3)."""
    slices = []
    for _ in range(3):
        cells = int(rng.integers(4, size))
        slices.append(smooth_noise(rng, (size, size), cells))
    brightness = rng.random()
    contrast = 0.3 * rng.random()
    return np.clip(brightness + contrast * np.stack(slices, axis=-1), 0, 1, dtype=np.float32)
