"""One patient's study: the mask, contours, figures and flags that follow from the answer and the corrections."""

from dataclasses import asdict, fields
from typing import Any, Self

import nibabel
import numpy as np

from edgewalk.flags import DOUBTFUL_BELOW, Flag, confidence_left
from edgewalk.imaging.contours import NO_CONTOUR, all_contours, polygon_area
from edgewalk.imaging.mri.scan import in_file_order
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from edgewalk.lv.answer import Answer, SliceContours, StudyImage, fill
from edgewalk.lv.corrections import ChoosePhase, LeaveOut, Paint, PutIn, SliceCorrection, StudyRecord
from edgewalk.lv.volumes import Figures, Scale, figure_flags, figures_of, lost_phase_flags, without
from edgewalk.lv.withheld import withheld_figures
from edgewalk.results.record import Correction, Record
from edgewalk.results.result import Result, reviewed_confidence

URGENT_FLAGS = ("no_spacing", "conflicting_spacing", "left_out")  # printed even where the result is not doubtful


class Study(Result, Figures):
    def __init__(self, name: str, answer: Answer, image: StudyImage, record: Record | None = None) -> None:
        self.name = name
        self.answer = answer
        self.image = image
        self.problems: list[str] = []  # files that were asked for and could not be written
        self.record = record or StudyRecord()
        self.labels = answer.labels.copy()  # (phase, slice, y, x)
        self.counted = np.ones(answer.shape[:2], bool)  # (phase, slice): False where it is left out
        self.chosen_phases: dict[str, int] = {}  # by "ed" and "es"
        self._contours = {(one.phase, one.slice): one for one in answer.contours}
        self._corrected = np.zeros(answer.shape[:2], bool)  # (phase, slice)
        for correction in self.record.in_force(Correction):
            self._apply(correction)

        phases = ({"ed": 0, "es": 1} if answer.is_ed_and_es else {}) | self.chosen_phases
        figures = figures_of(self.labels, answer.scale, self.counted, phases.get("ed"), phases.get("es"))
        lost = lost_phase_flags(self.labels, figures)
        figures = without(figures, {flag.withholds for flag in answer.flags + lost})
        Figures.__init__(self, **vars(figures))
        self.answered_flags = [flag for flag in answer.flags if self._is_answered(flag)]
        self.flags = [flag for flag in answer.flags if flag not in self.answered_flags] + lost + figure_flags(figures)

    def with_record(self, record: Record) -> Self:
        return type(self)(self.name, self.answer, self.image, record)

    def errors(self) -> list[str]:
        return self.problems

    def _apply(self, correction: Correction) -> None:
        if isinstance(correction, ChoosePhase):
            self.chosen_phases[correction.which] = correction.phase
        if isinstance(correction, SliceCorrection):
            phases = slice(None) if correction.phases is None else correction.phases
            self.counted[phases, correction.slice] = not isinstance(correction, LeaveOut)
            self._corrected[phases, correction.slice] = True
        if isinstance(correction, PutIn):
            for one in correction.contours:
                self._replace_left_ventricle(one)
        if isinstance(correction, Paint):
            for painted in correction.slices:
                labels = painted.labels(self.answer.shape[2:])
                self._replace_slice(_contours_of(labels, painted.phase, painted.slice), labels)

    def _replace_left_ventricle(self, contours: SliceContours) -> None:
        """Take a slice's cavity and wall from `contours`, and keep its right ventricle."""
        labels = fill(contours.cavity, contours.epicardium, self.answer.shape[2:])
        labels[(labels == 0) & (self.labels[contours.phase, contours.slice] == RIGHT_VENTRICLE)] = RIGHT_VENTRICLE
        before = self.contours_at(contours.phase, contours.slice)
        kept = {"right_ventricle": before.right_ventricle, "other_right_ventricle": before.other_right_ventricle}
        self._replace_slice(contours.model_copy(update=kept), labels)

    def _replace_slice(self, contours: SliceContours, labels: np.ndarray) -> None:
        self.labels[contours.phase, contours.slice] = labels
        self._contours[contours.phase, contours.slice] = contours
        self._corrected[contours.phase, contours.slice] = True

    def _is_answered(self, flag: Flag) -> bool:
        if flag.withholds:  # it is about the scan, which no correction changes
            return False
        if self._is_all_the_users():
            return flag.factor == 0
        if flag.slice is None:
            return False
        phases = flag.phases or (self.ed_phase or 0, self.es_phase or 0)
        return bool(self._corrected[list(phases), flag.slice].all())

    def _is_all_the_users(self) -> bool:
        """Tell whether the model found nothing, and the user has painted the ventricle."""
        return self.status == "ok" and not any(len(one.cavity) for one in self.answer.contours)

    @property
    def model(self) -> dict[str, Any]:
        return self.answer.model

    @property
    def series(self) -> list[int]:
        return self.answer.series

    @property
    def scale(self) -> Scale:
        return self.answer.scale

    @property
    def axes(self) -> list[int]:
        return list(self.answer.axes)

    @property
    def header(self) -> nibabel.Nifti1Header:
        return self.image.header

    @property
    def mask(self) -> np.ndarray:
        """In the input's grid: 1 is the cavity, 2 the myocardium and 3 the right ventricle."""
        return in_file_order(self.labels, self.answer.axes, self.header.get_data_shape())

    @property
    def contours(self) -> list[SliceContours]:
        return [self._contours[place] for place in sorted(self._contours)]

    def contours_at(self, phase: int, index: int) -> SliceContours:
        return self._contours.get((phase, index)) or SliceContours.empty(phase, index)

    def origin_at(self, phase: int, index: int) -> str:
        return self._contours[phase, index].origin if (phase, index) in self._contours else "model"

    @property
    def withheld(self) -> dict[str, str]:
        """The cause for each figure that is withheld."""
        return withheld_figures(self, self.flags, self.scale, *self.counted.shape) if self.status == "ok" else {}

    @property
    def status(self) -> str:
        return "ok" if any(len(one.cavity) for one in self._contours.values()) else "nothing_found"

    @property
    def mask_edited(self) -> bool:
        return any(one.origin in ("edited", "put in") for one in self._contours.values())

    @property
    def edited(self) -> bool:
        return self.mask_edited or bool(self.chosen_phases or self._corrected.any())

    @property
    def confidence(self) -> float:
        start = 1.0 if self._is_all_the_users() else self.answer.confidence
        return reviewed_confidence(confidence_left(start, self.flags), self.verdict)

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            **{figure.name: getattr(self, figure.name) for figure in fields(Figures)},
            "confidence": self.confidence,
            "doubtful": self.doubtful,
            "flags": [asdict(flag) for flag in self.flags],
            "answered_flags": [asdict(flag) for flag in self.answered_flags],
            "withheld": self.withheld,
            "edited": self.edited,
            "mask_edited": self.mask_edited,
            "model": self.model,
            "series": self.series,
            "scale": asdict(self.scale),
            "axes": self.axes,
        }

    def describe(self) -> str:
        messages = [flag.message for flag in self.flags if self.doubtful or flag.withholds or flag.code in URGENT_FLAGS]
        if self.status != "ok":
            return " ".join(["nothing found.", *messages])
        figures = [
            ("EDV {:.1f} ml", self.edv_ml),
            ("ESV {:.1f} ml", self.esv_ml),
            ("EF {:.1f}%", self.ef_percent),
            ("volume {:.1f} ml", None if self.edv_ml else self.volume_ml),
            ("area {:.1f} mm2", self.area_mm2),
        ]
        parts = [form.format(value) for form, value in figures if value is not None]
        if self.series:
            parts.append(f"series {','.join(map(str, self.series))}")
        if self.edited:
            parts.append("edited")
        doubt = " (doubtful)" if self.doubtful else ""
        parts.append(self.verdict or f"confidence {self.confidence:.2f}{doubt}")
        return " ".join([", ".join(parts) + ".", *messages])


def _contours_of(labels: np.ndarray, phase: int, index: int) -> SliceContours:
    """Outline a painted slice. Every piece is counted, so every piece is drawn."""
    is_cavity = labels == CAVITY
    is_wall = labels == MYOCARDIUM
    cavity = _largest_first(is_cavity)
    epicardium = _largest_first(is_cavity | is_wall) if is_wall.any() else []
    right_ventricle = _largest_first(labels == RIGHT_VENTRICLE)
    return SliceContours(
        phase=phase,
        slice=index,
        cavity=cavity[0] if cavity else NO_CONTOUR,
        epicardium=epicardium[0] if epicardium else NO_CONTOUR,
        right_ventricle=right_ventricle[0] if right_ventricle else NO_CONTOUR,
        walk=NO_CONTOUR,
        origin="edited",
        other_cavity=tuple(cavity[1:]),
        other_epicardium=tuple(epicardium[1:]),
        other_right_ventricle=tuple(right_ventricle[1:]),
    )


def _largest_first(mask: np.ndarray) -> list[np.ndarray]:
    return sorted(all_contours(mask), key=polygon_area, reverse=True)
