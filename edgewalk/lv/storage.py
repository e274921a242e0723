"""A study's folder, and the cohort's table of studies."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from edgewalk.errors import InputError
from edgewalk.files import atomic_write, file_sha256, sha256
from edgewalk.imaging import drawing
from edgewalk.imaging.mri.body import RANGES
from edgewalk.imaging.mri.scan import Scan
from edgewalk.lv import version1
from edgewalk.lv.answer import Answer
from edgewalk.lv.body import INDEXED
from edgewalk.lv.body_edits import body_edits
from edgewalk.lv.corrections import Paint, PaintedSlice, StudyRecord
from edgewalk.lv.heart_view import heart_view
from edgewalk.lv.report import overlay, write_report
from edgewalk.lv.result import Study
from edgewalk.lv.volume_files import IMAGE, MASK, orientation_of, read_image, read_mask, write_volume
from edgewalk.results.folder import ResultFolder, replacing_folder
from edgewalk.results.job import REVIEW_COLUMNS, Job, Row, Table
from edgewalk.results.record import Correction, Record
from edgewalk.results.source import Source
from edgewalk.results.stored import ANSWER, REPORT, RESULT, read_json, write_json

CONTOURS = "contours.json"
OVERLAY = "overlay.png"
DICOM_SEG = "dicom-seg"


class StudyFolder(ResultFolder[Study]):
    task = "lv"
    record_type = StudyRecord
    own_files = (IMAGE, MASK, CONTOURS, OVERLAY, DICOM_SEG, version1.VIEW)
    editable_files = (MASK,)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.wants_dicom_seg = False  # write DICOM Segmentations even if the folder has none, or has them up to date
        self.dicom_source: Callable[[Study], Scan] = self._recorded_dicom  # the images that they refer to
        self._segmentations: dict[str, bytes] = {}  # by file name, where they are to be written

    def _read_answer(self, record: Record) -> Study:
        answer = Answer.read(self.path / ANSWER)
        return Study(self.path.name, answer, read_image(self.path, answer), record)

    def _read_version_1(self) -> Study:
        return version1.read_study(self.path)

    def _lists_version_1_as_it_is(self) -> bool:
        return not (self.path / ANSWER).exists()

    def _write_answer(self, result: Study) -> None:
        write_volume(self.path / IMAGE, result.image.pixels, result.answer, result.header)
        result.answer.write(self.path / ANSWER, indent=None)
        (self.path / version1.VIEW).unlink(missing_ok=True)

    def _write_derived(self, result: Study, source: Source | None) -> dict[str, Any]:
        if self._segmentations:
            self._write_dicom_seg()
        write_volume(self.path / MASK, result.labels, result.answer, result.header)
        contours = [one.model_dump() for one in result.contours]
        about = {"axes": result.axes, "convention": result.convention}
        write_json(self.path / CONTOURS, {**about, "contours": contours}, indent=None)
        view = heart_view(result)
        with atomic_write(self.path / OVERLAY) as path:
            drawing.save_picture(overlay(result, view), path)
        write_report(result, view, source, self.path / REPORT)
        return {"mask_sha256": file_sha256(self.path / MASK), "labels_sha256": _labels_sha256(result)}

    def _written_summary(self) -> dict[str, Any]:
        return read_json(self.path / RESULT) if (self.path / RESULT).exists() else {}

    def _editable_files_changed(self, summary: dict[str, Any]) -> bool:
        return not (self.path / MASK).exists() or file_sha256(self.path / MASK) != summary.get("mask_sha256")

    def _file_edits(self, result: Study) -> list[Correction]:
        summary = self._written_summary()
        if not (self.path / MASK).exists() or not self._editable_files_changed(summary):
            return []
        header = result.header
        try:
            on_disk = read_mask(self.path, result.answer.axes, header.get_data_shape(), orientation_of(header))
        except InputError as error:
            raise InputError(f"{error}. Mend it, or move it away to have the last good mask written again") from error
        # After a kill, or during a review, the mask may be of any revision since that of `result.json`.
        # A slice that is as one of them has it is no new edit.
        record = result.record
        since = min(max(summary.get("revision", record.first_revision), record.first_revision), record.revision)
        earlier = (result.with_record(record.at(revision)) for revision in range(since, record.revision))
        changed = np.all([(study.labels != on_disk).any(axis=(2, 3)) for study in chain([result], earlier)], axis=0)
        painted = [
            PaintedSlice.of(phase, index, on_disk[phase, index]) for phase, index in np.argwhere(changed).tolist()
        ]
        return [Paint(slices=painted)] if painted else []

    def _check_writable(self, result: Study, is_new: bool) -> None:
        """Make DICOM Segmentations, if they are asked for or those in the folder would be out of date."""
        self._segmentations = {}
        has_them = (self.path / DICOM_SEG).exists() and not is_new
        if self.wants_dicom_seg or (
            has_them and self._written_summary().get("labels_sha256") != _labels_sha256(result)
        ):
            from edgewalk.imaging.mri.dicom_seg import encode_segmentations  # highdicom is slow to import

            scan = self.dicom_source(result)
            self._segmentations = encode_segmentations(scan, result.labels, result.mask_edited, result.convention)

    def _recorded_dicom(self, study: Study) -> Scan:
        from edgewalk.lv.dicom_source import recorded_dicom  # pydicom is slow to import

        source = self.read_source()
        return recorded_dicom(source.path if source else None, study)

    def _write_dicom_seg(self) -> None:
        with replacing_folder(self.path / DICOM_SEG) as folder:
            for name, content in self._segmentations.items():
                (folder / name).write_bytes(content)


def _labels_sha256(study: Study) -> str:
    return sha256(study.labels.tobytes())


FIGURES = {
    "volume_ml": "Volume (ml)",
    "edv_ml": "EDV (ml)",
    "esv_ml": "ESV (ml)",
    "sv_ml": "SV (ml)",
    "ef_percent": "EF (%)",
    "mass_g": "Mass (g)",
    "area_mm2": "Area (mm²)",
}
COPIED_COLUMNS = ("status", *FIGURES, "ed_phase", "es_phase", "confidence", "doubtful", "edited")
# A `result.json` may lack these. New columns go here, so that none of the others moves.
LATER_COLUMNS = (
    "ef_low_percent",
    "ef_high_percent",
    "rv_volume_ml",
    "rv_edv_ml",
    "rv_esv_ml",
    "rv_ef_percent",
    "convention",
    *RANGES,
    "bsa_m2",
    *INDEXED,
    "cardiac_output_l_min",
    "cardiac_index_l_min_m2",
    "thickest_segment_mm",
    "wall_thickening_percent",
)
RV_FIGURES = {
    "rv_lone_volume_ml": "RV volume (ml)",
    "rv_edv_ml": "RV EDV (ml)",
    "rv_esv_ml": "RV ESV (ml)",
    "rv_ef_percent": "RV EF (%)",
}


def _summary_rows(summary: dict[str, Any]) -> list[Row]:
    row = {column: summary[column] for column in COPIED_COLUMNS}
    row |= {column: summary.get(column) for column in LATER_COLUMNS}
    row["flags"] = " ".join(flag["message"] for flag in summary["flags"])
    # These three are for the index alone.
    row["rv_lone_volume_ml"] = None if row["rv_edv_ml"] else row["rv_volume_ml"]
    row["answered"] = " ".join(flag["message"] for flag in summary.get("answered_flags", ()))
    row["withheld"] = summary.get("withheld", {})
    return [row | {"verdict": summary.get("verdict"), "verdict_note": summary.get("verdict_note", "")}]


SUMMARY = Table(
    file="summary.csv",
    columns=("study", *COPIED_COLUMNS, "flags", "format_version"),
    added_columns=("source", *REVIEW_COLUMNS),
    later_columns=LATER_COLUMNS,
    name_column="study",
    rows=_summary_rows,
    editable=(*REVIEW_COLUMNS, *RANGES),
    edits=lambda typed, shown, _: body_edits(typed, shown),
)
LV_JOB = Job(
    StudyFolder,
    "Cardiac function",
    (SUMMARY,),
    FIGURES | RV_FIGURES,
    {"ef_percent": ("ef_low_percent", "ef_high_percent")},
)
