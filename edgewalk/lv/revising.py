"""The options of `edgewalk revise` that are about hearts: ED and ES, which slices count, and pins."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from edgewalk.console import tell
from edgewalk.errors import InputError
from edgewalk.imaging.mri.body import Body
from edgewalk.imaging.mri.stacks import RIGHT_VENTRICLE
from edgewalk.lv.answer import SliceContours
from edgewalk.lv.body_edits import body_corrections
from edgewalk.lv.corrections import ChoosePhase, LeaveOut, PutIn
from edgewalk.lv.pin_options import phase_named, pin_corrections
from edgewalk.lv.pin_undoing import check_undone_pins
from edgewalk.lv.pins import existing
from edgewalk.lv.result import Study
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.results.record import Correction
from edgewalk.results.revising import Review, revise_result

SLICE_AND_PHASES = re.compile(r"(?P<slice>\d+)(?:@(?P<first>\d+|ed|es)(?:-(?P<last>\d+|ed|es))?)?")
RV_FIGURES = {
    "rv_volume_ml": "volume (ml)",
    "rv_edv_ml": "EDV (ml)",
    "rv_esv_ml": "ESV (ml)",
    "rv_ef_percent": "EF (%)",
}


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    ed: int | None = None
    es: int | None = None
    leave_out: str | None = None
    put_in: str | None = None
    pin: tuple[str, ...] = ()
    unpin: tuple[str, ...] = ()
    model: str | None = None  # traces the slices that are put in or pinned
    dicom_seg: Path | None = None
    body: Body = field(default_factory=dict)

    def corrections(self, study: Study) -> list[Correction]:
        """Choose the phases first, so that `@ed` and `@es` mean the new ones."""
        corrections: list[Correction] = []
        if self.ed is not None:
            corrections.append(ChoosePhase(which="ed", phase=existing("phase", self.ed, len(study.counted))))
        if self.es is not None:
            corrections.append(ChoosePhase(which="es", phase=existing("phase", self.es, len(study.counted))))
        chosen = study.corrected(corrections)
        if corrections:
            _check_phases(chosen)
        for index, phases in _slices(self.leave_out, "--leave-out", chosen):
            corrections.append(LeaveOut(slice=index, phases=phases))
        for index, phases in _slices(self.put_in, "--put-in", chosen):
            contours = self._missing_contours(study.corrected(corrections), index, phases)
            corrections.append(PutIn(slice=index, phases=phases, contours=contours))
        if self.leave_out or self.put_in:
            corrections += _hold_named_phases(chosen, study.corrected(corrections), f"{self.leave_out},{self.put_in}")
            _tell_about_right_ventricle(chosen, study.corrected(corrections))
        if self.pin or self.unpin:
            unpinned = study.corrected(corrections)
            corrections += pin_corrections(unpinned, self.pin, self.unpin, self.model)
            for move in _moved_phases(unpinned, study.corrected(corrections)):
                _tell_phase_moves(*move)
        return corrections + body_corrections(self.body, study.record)

    def _missing_contours(self, study: Study, index: int, phases: list[int] | None) -> list[SliceContours]:
        asked_for = range(len(study.counted)) if phases is None else phases
        empty = [phase for phase in asked_for if not len(study.contours_at(phase, index).cavity)]
        if not empty:
            return []
        from edgewalk.lv.putting_in import trace_slice  # torch is slow to import, and only this needs it

        return trace_slice(study, index, empty, self.model)


def revise_study(path: Path, review: Review, options: StudyOptions) -> None:
    folder = StudyFolder(path)
    if options.dicom_seg:
        from edgewalk.lv.dicom_source import find_dicom

        folder.wants_dicom_seg = True
        folder.dicom_source = partial(find_dicom, options.dicom_seg)

    def corrections(study: Study) -> list[Correction]:
        if review.undo and not review.reset:
            check_undone_pins(study.record)
        return options.corrections(study)

    revise_result(LV_JOB, folder, review, corrections)
    if review.reset and (kept := {one.slice for one in folder.read().answer.contours if one.origin == "edited"}):
        tell(
            f"The edits to slice {', '.join(map(str, sorted(kept)))} stay: format version 1 did not keep the model's"
            " own contours there. Segment the scan into another folder to get them."
        )


def _hold_named_phases(before: Study, after: Study, named: str) -> list[Correction]:
    """Keep ED or ES where it was, if it was corrected by name: the next phase may share the fault."""
    held: list[Correction] = []
    for which, was, now in _moved_phases(before, after):
        if which in named.lower():
            held.append(ChoosePhase(which=which, phase=was))
        else:
            _tell_phase_moves(which, was, now)
    return held


def _moved_phases(before: Study, after: Study) -> list[tuple[Literal["ed", "es"], int, int]]:
    phases: dict[Literal["ed", "es"], tuple[int | None, int | None]] = {
        "ed": (before.ed_phase, after.ed_phase),
        "es": (before.es_phase, after.es_phase),
    }
    return [
        (which, was, now) for which, (was, now) in phases.items() if was is not None and now is not None and was != now
    ]


def _tell_phase_moves(which: str, was: int, now: int) -> None:
    tell(f"{which.upper()} moves from phase {was} to {now}. Check that one too, or give --{which} {was}.")


def _tell_about_right_ventricle(before: Study, after: Study) -> None:
    """Say what leaving out or putting in the left ventricle's slices does to the right one, and what it does not."""
    if not after.has_right_ventricle:
        return
    left_out = np.argwhere(before.counted & ~after.counted).tolist()
    if kept := sorted({index for phase, index in left_out if len(after.contours_at(phase, index).right_ventricle)}):
        tell(
            f"The right ventricle still counts in slice {', '.join(map(str, kept))}."
            " To take it out too, erase label 3 there in the mask."
        )
    changes = [
        f"{label} from {_shown(getattr(before, name))} to {_shown(getattr(after, name))}"
        for name, label in RV_FIGURES.items()
        if getattr(before, name) != getattr(after, name) and (name != "rv_volume_ml" or after.ed_phase is None)
    ]
    if changes:
        same_phases = (before.ed_phase, before.es_phase) == (after.ed_phase, after.es_phase)
        is_covered = same_phases and ((before.labels == RIGHT_VENTRICLE) & (after.labels != RIGHT_VENTRICLE)).any()
        cause = "the slice put in covers part of it" if is_covered else "it is measured at the left one's ED and ES"
        tell(f"The right ventricle's figures change, as {cause}: {', '.join(changes)}.")


def _shown(figure: float | None) -> str:
    return "none" if figure is None else f"{figure:.1f}"


def _slices(text: str | None, option: str, study: Study) -> list[tuple[int, list[int] | None]]:
    """Read `10,0@es,1@5-12` as slices, each with its phases or None for all."""
    phase_count, slice_count = study.counted.shape
    slices: list[tuple[int, list[int] | None]] = []
    for item in text.lower().replace(" ", "").split(",") if text is not None else []:
        found = SLICE_AND_PHASES.fullmatch(item)
        if not found:
            raise InputError(
                f"{option} takes slices such as 10,11, each with any phases as in 0@es or 0@5-12, not {item!r}"
            )
        index = existing("slice", int(found["slice"]), slice_count)
        if not found["first"]:
            slices.append((index, None))
            continue
        first = phase_named(found["first"], study)
        length = (phase_named(found["last"] or found["first"], study) - first) % phase_count + 1  # a run may wrap round
        slices.append((index, [(first + step) % phase_count for step in range(length)]))
    return slices


def _check_phases(study: Study) -> None:
    curve = study.relative_curve
    if (
        curve
        and study.ed_phase is not None
        and study.es_phase is not None
        and curve[study.es_phase] >= curve[study.ed_phase]
    ):
        raise InputError(f"the cavity is no smaller in phase {study.es_phase} (ES) than in phase {study.ed_phase} (ED)")
