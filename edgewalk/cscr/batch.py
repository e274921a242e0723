"""`edgewalk measure`: examination folders and the tables over them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from edgewalk.cscr.measurement import Examination, Measurement, check_pixel_size, measure_examination
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.report import FIGURES, UNITS, diameter_chart, overlay, write_report
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import atomic_write
from edgewalk.imaging.drawing import save_picture
from edgewalk.imaging.oct.inputs import ExaminationFiles, examinations_in
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS
from edgewalk.results import folders
from edgewalk.results.charts import chart_picture
from edgewalk.results.doubt import Flag
from edgewalk.results.pages import write_index
from edgewalk.tables import read_table, write_table

TABLE = "measurements.csv"
DERIVED = ["diameter_px", "diameter_um", "height_px", "height_um", "angle_deg", "left_confidence", "right_confidence"]
DERIVED += ["confidence", "doubtful", "edited"]
COLUMNS = [
    "file",
    "status",
    *TIP_COLUMNS,
    *DERIVED,
    "flags",
    "examination",
    "scan",
    "page",
    "part",
    "source",
    "format_version",
]


def measure_all(
    inputs: Sequence[Path],
    out: Path,
    model: CscrModel,
    tell: Callable[[str, bool], None],
    *,
    pixel_size: Sequence[float] | None = None,
    radial: bool = False,
    overwrite: bool = False,
) -> bool:
    """Whether every input could be read."""
    check_pixel_size(pixel_size)

    def run(files: ExaminationFiles, folder: Path, name: str, source: dict[str, str]) -> str:
        examination = replace(measure_examination(files, model, pixel_size, radial), name=name)
        write_examination(examination, folder, source)
        return describe(examination)

    jobs = [
        folders.Job(one.name, str(one.origin[0]), (list(map(str, one.origin)), one.part), one.files, partial(run, one))
        for one in examinations_in(inputs)
    ]
    with folders.lock_output(out, "cscr"):
        earlier = read_rows(out)  # before any work, since it may hold edits and may be unreadable
        outcome = folders.run_batch(out, jobs, (model.identity["sha256"], pixel_size, radial), overwrite, tell)
        examinations = summarise(out, [row for row in earlier.values() if row["examination"] not in outcome.written])
    failed = [
        scan for name in outcome.written + outcome.kept for scan in examinations[name].scans if scan.status == "error"
    ]
    for scan in failed:
        tell(f"{scan.source}: {scan.flags[0].message}", True)
    return not outcome.errors and not failed


def describe(examination: Examination) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in examination.counts.items() if count)
    low, mean, high = (examination.summary[f"{kind}_diameter_{examination.unit}"] for kind in ("min", "mean", "max"))
    sizes = f"; diameter {low:.0f} to {high:.0f} {examination.unit}, mean {mean:.0f}" if mean else ""
    doubtful = sum(scan.doubtful and scan.status != "error" for scan in examination.scans)
    no_retina = sum(one.code == "not_oct" for scan in examination.scans for one in scan.flags)
    return (
        counts
        + sizes
        + f"; {doubtful} doubtful" * bool(doubtful)
        + f"; no retina found in {no_retina}" * bool(no_retina)
    )


def write_examination(examination: Examination, folder: Path, source: dict[str, str] | None) -> None:
    for name in ("scans", "overlays"):
        (folder / name).mkdir()
    for index, scan in enumerate(examination.scans):
        if scan.jpeg:
            (folder / "scans" / f"{index}.jpg").write_bytes(scan.jpeg)
            save_picture(overlay(scan), folder / "overlays" / f"{index:03}_{Path(scan.file).stem[:60]}.png")
    if examination.fundus_jpeg:
        (folder / "fundus.jpg").write_bytes(examination.fundus_jpeg)
    scans = [{key: value for key, value in vars(scan).items() if key != "jpeg"} for scan in examination.scans]
    stored = {key: value for key, value in vars(examination).items() if key != "fundus_jpeg"} | {"scans": scans}
    folders.write_json(
        folder / folders.RESULT, {"task": "cscr", "summary": examination.summary, **stored, "source": source}
    )
    save_picture(chart_picture(diameter_chart(examination)), folder / "diameters.png")
    write_report(examination, folder / "report.html")


def stored_examination(stored: dict[str, Any], name: str) -> Examination:
    scans = [Measurement(**scan | {"flags": [Flag(**one) for one in scan["flags"]]}) for scan in stored["scans"]]
    return Examination(name, stored["model"], scans, stored["part"], stored["eye"], stored["fundus_size"])


def read_examination(folder: Path) -> Examination:
    """With its pictures. An output folder that holds one examination stands for it."""
    inner = list(folders.results_in(folder, "cscr"))
    folder = folder / inner[0] if len(inner) == 1 else folder
    stored = folders.read_json(folder / folders.RESULT) if not inner[1:] else {}
    if stored.get("task") != "cscr":
        raise InputError(f"{folder}: not the folder of one examination that `edgewalk measure` wrote")
    examination = stored_examination(stored, folder.resolve().name)
    with prefix_errors(folder):
        for index, scan in enumerate(examination.scans):
            scan.jpeg = (folder / "scans" / f"{index}.jpg").read_bytes() if scan.box else b""
        examination.fundus_jpeg = (folder / "fundus.jpg").read_bytes() if examination.fundus_size else b""
    return examination


def read_rows(out: Path) -> dict[int, dict[str, str]]:
    return (
        read_table(out / TABLE, ["file", "status", *TIP_COLUMNS, "examination", "scan"])
        if (out / TABLE).exists()
        else {}
    )


def _row(examination: Examination, index: int) -> dict[str, Any]:
    scan = examination.scans[index]
    row = {key: getattr(scan, key) for key in ("file", "status", *DERIVED, "page", "source")}
    row |= dict(
        zip(TIP_COLUMNS, [tip and tip[axis] for tip in (scan.left, scan.right) for axis in (0, 1)], strict=True)
    )
    row |= {"flags": " ".join(one.message for one in scan.flags), "examination": examination.name, "scan": index}
    return row | {"part": examination.part or None, "format_version": folders.FORMAT_VERSION}


def summarise(
    out: Path, kept: Sequence[dict[str, Any]], notes: Sequence[dict[str, str]] = ()
) -> dict[str, Examination]:
    """Write the tables and the index. `kept` rows stay as they are; of `notes`, only users' own columns do."""
    examinations = {name: stored_examination(stored, name) for name, stored in folders.results_in(out, "cscr").items()}
    own = {(row["examination"], row["scan"]): {k: v for k, v in row.items() if k and k not in COLUMNS} for row in notes}
    rows = [{key: value for key, value in row.items() if key} for row in kept if row["examination"] in examinations]
    listed = {row["examination"] for row in rows}
    for name, one in examinations.items():
        rows += [
            _row(one, index) | own.get((name, str(index)), {}) for index in range(len(one.scans)) if name not in listed
        ]
    with atomic_write(out / TABLE) as path:
        write_table(path, list(dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)])), rows)
    totals: list[dict[str, Any]] = [
        {"examination": name, "scans": len(one.scans), **one.counts, **one.summary}
        | {key: getattr(one, key) for key in ("confidence", "doubtful", "edited")}
        | {"format_version": folders.FORMAT_VERSION}
        for name, one in sorted(examinations.items(), key=lambda item: item[1].confidence)
    ]
    figures = {"scans": "Scans"} | {
        f"{key}_{unit}": f"{label} ({UNITS[unit]})" for unit in UNITS for key, label in FIGURES.items()
    }
    shown = []
    for row in totals:
        one = examinations[row["examination"]]
        shown.append(
            {k: v for k, v in row.items() if one.unit == "px" or not k.endswith("_px")} | {"flags": describe(one)}
        )
    write_index(out, "cscr", "examination", figures, shown)
    with atomic_write(out / "examinations.csv") as path:
        write_table(path, list(totals[0]) if totals else ["examination"], totals)
    return examinations
