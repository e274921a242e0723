"""One patient's study: the mask, contours, figures and flags that follow from the answer and the corrections."""

from dataclasses import asdict, fields
from functools import cached_property
from typing import Any, Self

import nibabel
import numpy as np

from edgewalk.flags import DOUBTFUL_BELOW, Flag, confidence_left
from edgewalk.imaging.contours import NO_CONTOUR, all_contours, polygon_area
from edgewalk.imaging.mri.scan import in_file_order, patient_directions
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from edgewalk.lv.answer import PARTS, Answer, SliceContours, StudyImage, fill
from edgewalk.lv.body import BSA_FORMULA, BodyFigures, body_figures
from edgewalk.lv.body_edits import given_in
from edgewalk.lv.corrections import ChoosePhase, Draw, LeaveOut, Paint, Pin, PutIn, SliceCorrection, StudyRecord
from edgewalk.lv.details import NO_RIGHT_VENTRICLE, NO_VENTRICLE, slice_volumes, wall_of
from edgewalk.lv.ef_range import Leeway, ReaderEF, range_flags, reader_ef
from edgewalk.lv.pins import LEFT_PARTS, PinsInForce
from edgewalk.lv.right_volumes import with_right_ventricle
from edgewalk.lv.volumes import (
    NOTHING_COUNTED,
    Figures,
    Scale,
    figure_flags,
    figures_of,
    jumps_at,
    lost_phase_flags,
    pixels_by_slice,
    stray_phases,
    without,
)
from edgewalk.lv.wall_segments import Wall
from edgewalk.lv.withheld import withheld_figures
from edgewalk.results.record import Correction, Record, Undo
from edgewalk.results.result import Result, reviewed_confidence

URGENT_FLAGS = ("no_spacing", "conflicting_spacing", "left_out")  # printed even where the result is not doubtful


class Study(Result, Figures, BodyFigures):
    def __init__(
        self, name: str, answer: Answer, image: StudyImage, record: Record | None = None, earlier: Study | None = None
    ) -> None:
        """`earlier` is the same study before the record's last entries, if those undo nothing. It saves time."""
        self.name = name
        self.answer = answer
        self.image = image
        self.problems: list[str] = []  # files that were asked for and could not be written
        self.record = record or StudyRecord()
        self.labels: np.ndarray = (earlier or answer).labels.copy()  # (phase, slice, y, x)
        self.counted = np.ones(answer.shape[:2], bool)  # (phase, slice): False where it is left out
        self.chosen_phases: dict[str, int] = {}  # by "ed" and "es"
        self._contours = {(one.phase, one.slice): one for one in answer.contours}
        self._replaced = np.zeros(answer.shape[:2], bool)  # (phase, slice): left out, put in or painted
        self.pins = PinsInForce()
        if earlier:
            self._go_on_from(earlier)
        added = self.record.entries[len(earlier.record.entries) :] if earlier else self.record.in_force(Correction)
        for correction in added:
            self._apply(correction)
        self._corrected = self._replaced | self.pins.settled(self._replaced.shape)

        phases = ({"ed": 0, "es": 1} if answer.is_ed_and_es else {}) | self.chosen_phases
        strays = self._strays()
        figures = figures_of(self.labels, answer.scale, self.counted, phases.get("ed"), phases.get("es"), strays)
        lost = lost_phase_flags(self.labels, figures)
        is_counted = [self.counted[one.phase, one.slice] for one in self.contours if len(one.cavity)]
        if is_counted and not any(is_counted):
            lost.append(NOTHING_COUNTED.flag())
        self.has_right_ventricle = answer.has_right_ventricle or any(len(one.right_ventricle) for one in self.contours)
        withheld = {flag.withholds for flag in answer.flags + lost}
        right_flags: list[Flag] = []
        if self.has_right_ventricle:
            figures, right_flags = with_right_ventricle(without(figures, withheld), self.labels, answer.scale)
        figures = without(figures, withheld)
        Figures.__init__(self, **vars(figures))
        BodyFigures.__init__(self, **vars(body_figures(figures, answer.body | given_in(self.record))))
        self.answered_flags = [flag for flag in answer.flags if self._is_answered(flag)]
        self.flags = [flag for flag in answer.flags if flag not in self.answered_flags] + lost
        self.flags += figure_flags(figures, self._meant_to_jump()) + right_flags
        self._chance_of_agreeing = 1.0
        if answer.leeway and self.ef_percent is not None and not self._is_all_the_users():
            self._take_range(self.reader_ef(answer.leeway))

    def _strays(self) -> list[int]:
        """List the model's stray phases that are not corrected. Pins must also bring one back to the volume curve."""
        strays = [phase for phase in self.answer.stray_phases if not self._replaced[phase].any()]
        if moved := self.pins.phases_with_moved_cavity().intersection(strays):
            mended = moved.difference(stray_phases(self._cavity_sizes().sum(axis=1)))
            return [phase for phase in strays if phase not in mended]
        return strays

    def _meant_to_jump(self) -> list[int]:
        """List the phases in which the volume curve is smooth but for the slices that the user left out or put in."""
        is_decided = ~self.counted
        for place, one in self._contours.items():
            is_decided[place] |= one.origin == "put in"
        if not is_decided.any():
            return []
        sizes = self._cavity_sizes()
        phases = np.flatnonzero(is_decided.any(axis=1)).tolist()
        return [phase for phase in phases if not jumps_at(sizes @ ~is_decided[phase], phase)]

    def _cavity_sizes(self) -> np.ndarray:
        """Give what each (phase, slice) adds to the volume curve, in no particular unit."""
        return pixels_by_slice(self.labels, CAVITY) * self.counted * self.scale.slabs(self.answer.shape[1])

    def reader_ef(self, leeway: Leeway) -> ReaderEF:
        """Give the distribution of a reader's EF, for a study that has an EF."""
        assert self.ed_phase is not None and self.es_phase is not None
        phases = [self.ed_phase, self.es_phase]
        pixels = np.zeros(self.counted.shape)
        pixels[phases] = pixels_by_slice(self.labels[phases], CAVITY) * self.counted[phases]
        slabs = self.scale.slabs(self.answer.shape[1])
        return reader_ef(leeway, pixels, slabs, self._corrected, self.ed_phase, self.es_phase)

    def _take_range(self, reader: ReaderEF) -> None:
        self.ef_low_percent, self.ef_high_percent = reader.range()
        self._chance_of_agreeing = reader.chance_of_agreeing()
        self.flags += range_flags(reader)

    def with_record(self, record: Record) -> Self:
        added = record.added_to(self.record)
        goes_on = added is not None and not any(isinstance(entry, Undo) for entry in added)
        return type(self)(self.name, self.answer, self.image, record, earlier=self if goes_on else None)

    def _go_on_from(self, earlier: Study) -> None:
        """Copy all that `_apply` changes, besides the labels."""
        self.counted = earlier.counted.copy()
        self.chosen_phases = earlier.chosen_phases.copy()
        self._contours = earlier._contours.copy()
        self._replaced = earlier._replaced.copy()
        self.pins = earlier.pins.copy()

    def errors(self) -> list[str]:
        return self.problems

    def _apply(self, correction: Correction) -> None:
        if isinstance(correction, ChoosePhase):
            self.chosen_phases[correction.which] = correction.phase
        if isinstance(correction, SliceCorrection):
            phases = slice(None) if correction.phases is None else correction.phases
            self.counted[phases, correction.slice] = not isinstance(correction, LeaveOut)
            self._replaced[phases, correction.slice] = True
        if isinstance(correction, PutIn):
            for one in correction.contours:
                self._replace_left_ventricle(one)
        if isinstance(correction, Paint):
            for painted in correction.slices:
                self._paint(painted.phase, painted.slice, painted.labels(self.answer.shape[2:]))
        if isinstance(correction, Pin):
            for phase in correction.phases:
                self._take_pinned(self.pins.apply(correction, phase, self.contours_at(phase, correction.slice)))
        if isinstance(correction, Draw):
            self._draw(correction)

    def _draw(self, drawn: Draw) -> None:
        """Take a drawn contour. As with pins, only the cavity's answers the doubts about its slice."""
        place = drawn.phase, drawn.slice
        contours = self.contours_at(*place)
        for part, rings in drawn.outlines.items():
            contours = contours.with_rings(part, rings)
        has_new_cavity = "cavity" in drawn.outlines
        walk = NO_CONTOUR if has_new_cavity else contours.walk
        self.pins.release(*place, tuple(drawn.outlines))
        self.labels[place] = contours.labels(self.answer.shape[2:])
        self._contours[place] = contours.model_copy(update={"origin": "edited", "walk": walk})
        self._replaced[place] |= has_new_cavity

    def _take_pinned(self, contours: SliceContours) -> None:
        place = contours.phase, contours.slice
        self.labels[place] = contours.labels(self.answer.shape[2:])
        self._contours[place] = contours
        if contours.origin == "model" and not any(map(contours.rings, PARTS)):  # its pins had started it
            del self._contours[place]

    def _paint(self, phase: int, index: int, labels: np.ndarray) -> None:
        """Take a painted slice. Painting only the right ventricle keeps the left one's contours, and its doubts."""
        outlined = _contours_of(labels, phase, index)
        before = self.labels[phase, index]
        is_changed = labels != before
        if not is_changed.any() or np.isin([labels[is_changed], before[is_changed]], (CAVITY, MYOCARDIUM)).any():
            self.pins.release(phase, index, PARTS)
            self._replace_slice(outlined, labels)
            return
        self.pins.release(phase, index, ("right_ventricle",))
        self.labels[phase, index] = labels
        edited = self.contours_at(phase, index).model_copy(update={"origin": "edited"})
        self._contours[phase, index] = edited.with_right_ventricle_of(outlined)

    def _replace_left_ventricle(self, contours: SliceContours) -> None:
        """Take a slice's cavity and wall from `contours`, and keep its right ventricle."""
        labels = fill(contours.cavity, contours.epicardium, self.answer.shape[2:])
        labels[(labels == 0) & (self.labels[contours.phase, contours.slice] == RIGHT_VENTRICLE)] = RIGHT_VENTRICLE
        before = self.contours_at(contours.phase, contours.slice)
        self.pins.release(contours.phase, contours.slice, LEFT_PARTS)
        self._replace_slice(contours.with_right_ventricle_of(before), labels)

    def _replace_slice(self, contours: SliceContours, labels: np.ndarray) -> None:
        self.labels[contours.phase, contours.slice] = labels
        self._contours[contours.phase, contours.slice] = contours
        self._replaced[contours.phase, contours.slice] = True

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
    def convention(self) -> str | None:
        return self.answer.convention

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

    @cached_property
    def by_slice(self) -> dict[str, list[float]]:
        """Each volume's millilitres in every slice, by that volume's name."""
        return slice_volumes(self, self.labels, self.counted, self.scale)

    @cached_property
    def wall(self) -> Wall:
        """Thickness and thickening on the 16 AHA segments."""
        if self.status != "ok":
            return Wall(cause=NO_VENTRICLE)
        if causes := [flag.message for flag in self.flags if flag.withholds == "volumes"]:
            return Wall(cause=causes[0])
        if not self.has_right_ventricle:
            return Wall(cause=NO_RIGHT_VENTRICLE)
        directions = patient_directions(self.header, self.answer.axes)
        return wall_of(self, self.labels, self.counted, self.answer, directions)

    @property
    def withheld(self) -> dict[str, str]:
        """The cause for each figure that is withheld."""
        if self.status != "ok":
            return {}
        phases, slices = self.counted.shape
        return withheld_figures(self, self.flags, self.scale, phases, slices, self.has_right_ventricle)

    @property
    def ef_range(self) -> str | None:
        """The EF's range in words, in whole percentages."""
        if self.ef_low_percent is None or self.ef_high_percent is None:
            return None
        return f"{self.ef_low_percent:.0f} to {self.ef_high_percent:.0f}"

    @property
    def status(self) -> str:
        return "ok" if any(len(one.cavity) for one in self._contours.values()) else "nothing_found"

    @property
    def mask_edited(self) -> bool:
        return any(one.origin in ("edited", "put in", "pinned", "carried") for one in self._contours.values())

    @property
    def edited(self) -> bool:
        return self.mask_edited or bool(self.chosen_phases or self._corrected.any())

    @property
    def confidence(self) -> float:
        start = 1.0 if self._is_all_the_users() else min(self.answer.confidence, self._chance_of_agreeing)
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
            "convention": self.convention,
            "series": self.series,
            "scale": asdict(self.scale),
            "axes": self.axes,
            **{figure.name: getattr(self, figure.name) for figure in fields(BodyFigures)},
            "bsa_formula": BSA_FORMULA,
            "by_slice": self.by_slice,
            "thickest_segment_mm": self.wall.thickest_mm,
            "wall_thickening_percent": self.wall.mean_thickening_percent,
            "wall": asdict(self.wall),
        }

    def describe(self) -> str:
        messages = [flag.message for flag in self.flags if self.doubtful or flag.withholds or flag.code in URGENT_FLAGS]
        if self.status != "ok":
            return " ".join(["nothing found.", *messages])
        figures = [
            ("EDV {:.1f} ml", self.edv_ml),
            ("ESV {:.1f} ml", self.esv_ml),
            ("EF {:.1f}%" + (f" ({self.ef_range})" if self.ef_range else ""), self.ef_percent),
            ("volume {:.1f} ml", None if self.edv_ml else self.volume_ml),
            ("area {:.1f} mm2", self.area_mm2),
            ("RV EDV {:.1f} ml", self.rv_edv_ml),
            ("RV EF {:.1f}%", self.rv_ef_percent),
            ("RV volume {:.1f} ml", None if self.rv_edv_ml else self.rv_volume_ml),
            ("BSA {:.2f} m2", self.bsa_m2),
            ("cardiac output {:.1f} l/min", self.cardiac_output_l_min),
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
