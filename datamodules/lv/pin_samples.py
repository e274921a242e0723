"""Images in which trained networks still err, for the pin agent to learn from.

Networks err little on their own training patients, so these favour the hard slices and often ask for the wrong
convention. The shares are judgements.
"""

from collections.abc import Sequence

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.samples import CropSamples, LocatorSamples, Slice, SliceSamples
from edgewalk.imaging.mri.stacks import CAVITY, RIGHT_VENTRICLE
from edgewalk.settings.lv import LVModelSettings

END_REPEATS = 3  # of the first and the last slice that show a ventricle
SMALL_REPEATS = 2  # of the others in which it is small
SMALL_BELOW = 0.5  # of its largest area in the stack
ANY_CONVENTION_SHARE = 0.7  # of samples: those that ask for a convention drawn at random


def hard_slices(exams: Sequence[Exam], label: int) -> list[Slice]:
    """List the slices that show a label, the hard ones several times."""
    slices = []
    for exam in exams:
        areas = np.count_nonzero(exam.labels == label, axis=(1, 2))
        shown = np.flatnonzero(areas).tolist()
        for index in shown:
            repeats = SMALL_REPEATS if areas[index] < SMALL_BELOW * areas.max() else 1
            slices += [(exam, index)] * (END_REPEATS if index in (shown[0], shown[-1]) else repeats)
    return slices


class _InAnyConvention(SliceSamples):
    def convention(self, exam: Exam, rng: np.random.Generator) -> str:
        if self.settings.conventions and rng.random() < ANY_CONVENTION_SHARE:
            return str(rng.choice(self.settings.conventions))
        return exam.convention


class HardCropSamples(_InAnyConvention, CropSamples):
    # In use the crop is cut round a contour that is wrong, so here too it must not give the true one away.
    zoom_spread = 0.15
    shift_spread_mm = 2.0

    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, seed: int) -> None:
        super().__init__(exams, settings, augment=True, seed=seed)
        self.draw_from(hard_slices(exams, CAVITY))

    def _takes_true_box(self, exam: Exam, index: int, rng: np.random.Generator) -> bool:
        return not self.settings.crop.located


class HardRightSamples(_InAnyConvention, LocatorSamples):
    def __init__(self, exams: Sequence[Exam], settings: LVModelSettings, seed: int) -> None:
        super().__init__(exams, settings, augment=True, seed=seed)
        self.draw_from(hard_slices(exams, RIGHT_VENTRICLE))
