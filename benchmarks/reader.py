"""A simulated reader, who corrects a study towards its labels with the options of `edgewalk revise`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.errors import InputError
from edgewalk.evaluation.pin_scores import worst_point
from edgewalk.imaging.contours import distance_to_contour
from edgewalk.lv.answer import PARTS, Part
from edgewalk.lv.result import Study
from edgewalk.lv.revising import StudyOptions
from edgewalk.results.record import Correction

# Judgements of a reader's patience.
MOST_PINS = 3  # on one contour
TOLERATED_PIXELS = 2


class SimulatedReader:
    def __init__(self, phases: Sequence[Exam], model: str) -> None:
        """`phases` are the labels of a study's phases. `model` is as for `revise --model`."""
        self.phases = phases
        self.options = StudyOptions(model=model)

    def corrections(self, study: Study) -> list[Correction]:
        """Decide on each slice, then pin its cavity and its wall where they are furthest off."""
        before = len(study.record.entries)
        for phase, exam in enumerate(self.phases):
            for index, true in enumerate(exam.contours):
                is_drawn = len(study.contours_at(phase, index).cavity) > 0
                if is_drawn and not len(true.cavity):
                    study = self._tried(study, replace(self.options, leave_out=f"{index}@{phase}"))
                if not len(true.cavity):
                    continue
                if not is_drawn:
                    study = self._tried(study, replace(self.options, put_in=f"{index}@{phase}"))
                for part, border in zip(PARTS, true, strict=False):
                    study = self._pinned(study, phase, index, part, border)
        return list(study.record.entries[before:])

    def _pinned(self, study: Study, phase: int, index: int, part: Part, border: np.ndarray) -> Study:
        for _ in range(MOST_PINS if len(border) else 0):
            contour = getattr(study.contours_at(phase, index), part)
            point = worst_point(contour, border)
            if len(contour) and distance_to_contour(point[None], contour)[0] <= TOLERATED_PIXELS:
                break
            pin = f"{index}@{phase}:{point[0]:.1f},{point[1]:.1f}:{part}"
            study = self._tried(study, replace(self.options, pin=(pin,)))
        return study

    def _tried(self, study: Study, options: StudyOptions) -> Study:
        with suppress(InputError):  # a correction that is refused gains nothing
            return study.corrected(options.corrections(study))
        return study
