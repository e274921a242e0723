"""An examination's folder, and the cohort's two tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewalk.cscr import version1
from edgewalk.cscr.answer import Answer, Measurement
from edgewalk.cscr.corrections import ExaminationRecord
from edgewalk.cscr.edits import tip_edits
from edgewalk.cscr.figures import FRONT_AREA, LENGTHS, UNITS, VOLUME
from edgewalk.cscr.report import diameter_chart, overlay, write_report
from edgewalk.cscr.result import Examination
from edgewalk.files import atomic_write
from edgewalk.imaging.drawing import save_picture
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS
from edgewalk.results.charts import chart_picture
from edgewalk.results.folder import ResultFolder, replacing_folder
from edgewalk.results.job import REVIEW_COLUMNS, Job, Row, Table
from edgewalk.results.record import Record
from edgewalk.results.source import Source
from edgewalk.results.stored import ANSWER, REPORT, write_json

SCANS = "scans"
FUNDUS = "fundus.jpg"
OVERLAYS = "overlays"
CHART = "diameters.png"
LONGEST_OVERLAY_STEM = 60


class ExaminationFolder(ResultFolder[Examination]):
    task = "cscr"
    record_type = ExaminationRecord
    own_files = (SCANS, FUNDUS, OVERLAYS, CHART)

    def _read_answer(self, record: Record) -> Examination:
        return self._with_pictures(Answer.read(self.path / ANSWER), record)

    def _read_version_1(self) -> Examination:
        return self._with_pictures(*version1.read_answer_and_record(self.path))

    def _with_pictures(self, answer: Answer, record: Record) -> Examination:
        scans = [replace(scan, jpeg=_picture(self._scan_path(index))) for index, scan in enumerate(answer.scans)]
        source = self.read_source()
        if source and source.path:
            scans = _moved_to(Path(source.path), scans)
        pictures = {"scans": scans, "fundus_jpeg": _picture(self.path / FUNDUS)}
        return Examination(self.path.name, answer.model_copy(update=pictures), record)

    def _scan_path(self, index: int) -> Path:
        return self.path / SCANS / f"{index}.jpg"

    def _write_answer(self, result: Examination) -> None:
        answer = result.answer
        (self.path / SCANS).mkdir(exist_ok=True)
        pictures = {self._scan_path(index): scan.jpeg for index, scan in enumerate(answer.scans)}
        for path, jpeg in (pictures | {self.path / FUNDUS: answer.fundus_jpeg}).items():
            if jpeg and not path.exists():
                path.write_bytes(jpeg)
        write_json(self.path / ANSWER, answer.model_dump(exclude={"fundus_jpeg": True, "scans": {"__all__": {"jpeg"}}}))

    def _write_derived(self, result: Examination, source: Source | None) -> dict[str, Any]:
        with replacing_folder(self.path / OVERLAYS) as folder:
            for index, scan in enumerate(result.scans):
                if scan.jpeg:
                    save_picture(
                        overlay(scan), folder / f"{index:03}_{Path(scan.file).stem[:LONGEST_OVERLAY_STEM]}.png"
                    )
        with atomic_write(self.path / CHART) as path:
            save_picture(chart_picture(diameter_chart(result)), path)
        write_report(result, source, self.path / REPORT)
        return {}


def _moved_to(path: Path, scans: list[Measurement]) -> list[Measurement]:
    """Give each scan its file's path now that the input, a folder or one file, lies at `path`."""
    files = {Path(scan.source) for scan in scans}
    if len({file.parent for file in files}) > 1:  # pictures that were named one by one, from several folders
        return scans
    is_one_file = len(files) == 1 and path.suffix == Path(scans[0].source).suffix and not path.is_dir()
    return [replace(scan, source=str(path if is_one_file else path / Path(scan.source).name)) for scan in scans]


def _picture(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


SCAN_FIGURES = (
    *("diameter_px", "diameter_um", "height_px", "height_um", "angle_deg"),
    *("left_confidence", "right_confidence", "confidence", "doubtful", "edited"),
)
SCAN_AREAS = ("area_px", "area_mm2")
SUMMARY_FIGURES = tuple(
    f"{figure}_{unit}" for unit in UNITS for figure in ("max_diameter", "min_diameter", "mean_diameter", "max_height")
)


def _examination_rows(summary: dict[str, Any]) -> list[Row]:
    row = {column: summary[column] for column in ("unit", "confidence", "doubtful", "edited", *REVIEW_COLUMNS)}
    row |= {"status": "ok", "scans": len(summary["scans"]), "flags": summary["description"]}
    row["volume_note"] = summary.get("volume_note")
    # These three are for the index and the review's queue alone.
    least_sure = min(summary["scans"], key=lambda scan: scan["confidence"], default={"flags": ()})
    row["reasons"] = " ".join(flag["message"] for flag in least_sure["flags"])
    row["answered"] = " ".join(f"Scan {flag['scan']}: {flag['message']}" for flag in summary.get("answered_flags", ()))
    row["withheld"] = summary.get("withheld", {})
    return [row | summary["counts"] | summary["summary"]]


def _scan_rows(summary: dict[str, Any]) -> list[Row]:
    rows = []
    for index, scan in enumerate(summary["scans"]):
        row = {column: scan[column] for column in ("file", "status", *SCAN_FIGURES, "page", "source", *REVIEW_COLUMNS)}
        row |= {column: scan.get(column) for column in SCAN_AREAS}  # an earlier `result.json` has none
        for side in ("left", "right"):
            row[f"{side}_x"], row[f"{side}_y"] = scan[side] or (None, None)
        row["flags"] = " ".join(flag["message"] for flag in scan["flags"])
        rows.append(row | {"scan": index, "part": summary["part"] or None})
    return rows


EXAMINATIONS = Table(
    file="examinations.csv",
    columns=(
        *("examination", "scans", "lesion", "partial", "none", "error"),
        *(*SUMMARY_FIGURES, "confidence", "doubtful", "edited", "format_version"),
    ),
    added_columns=("status", "flags", "source", *REVIEW_COLUMNS),
    name_column="examination",
    rows=_examination_rows,
    later_columns=("max_area_px", "max_area_mm2", FRONT_AREA, VOLUME, "volume_note"),
)
MEASUREMENTS = Table(
    file="measurements.csv",
    columns=(
        *("file", "status", *TIP_COLUMNS, *SCAN_FIGURES, "flags"),
        *("examination", "scan", "page", "part", "source", "format_version"),
    ),
    added_columns=REVIEW_COLUMNS,
    name_column="examination",
    rows=_scan_rows,
    later_columns=SCAN_AREAS,
    editable=("status", *TIP_COLUMNS, *REVIEW_COLUMNS),
    row_columns=("file", "page", "part"),
    edits=tip_edits,
)
INDEX_FIGURES = {"scans": "Scans"} | {
    f"{figure}_{unit}": f"{label} ({symbol})" for unit, symbol in UNITS.items() for figure, label in LENGTHS.items()
}
INDEX_FIGURES[VOLUME] = "Volume (mm³)"
CSCR_JOB = Job(ExaminationFolder, "CSCR lesions", (EXAMINATIONS, MEASUREMENTS), INDEX_FIGURES, decimals={VOLUME: 3})
