"""`edgewalk segment` and its corrections, over a folder of results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import atomic_write
from edgewalk.imaging.mri.inputs import read_scan, studies_in, study_name
from edgewalk.imaging.mri.scan import Scan
from edgewalk.lv.model import LVModel
from edgewalk.lv.segmentation import Segmentation, segment_scan
from edgewalk.lv.storage import read_study, write_study
from edgewalk.lv.volumes import Choices
from edgewalk.results import folders
from edgewalk.results.pages import write_index
from edgewalk.tables import write_table

FIGURES = {"volume_ml": "Volume (ml)", "edv_ml": "EDV (ml)", "esv_ml": "ESV (ml)", "sv_ml": "SV (ml)"}
FIGURES |= {"ef_percent": "EF (%)", "mass_g": "Mass (g)", "area_mm2": "Area (mm²)"}
SUMMARY = [
    "study",
    "status",
    *FIGURES,
    "ed_phase",
    "es_phase",
    "confidence",
    "doubtful",
    "edited",
    "flags",
    "format_version",
]


def segment_all(
    inputs: Sequence[Path],
    out: Path,
    model: LVModel,
    tell: Callable[[str, bool], None],
    *,
    spacing: Sequence[float] | None = None,
    series: Sequence[int] | None = None,
    dicom_seg: bool = False,
    overwrite: bool = False,
) -> bool:
    """Whether every input could be read."""

    def run(path: Path, folder: Path, name: str, source: dict[str, str]) -> str:
        scan = read_scan(path, series)
        result = segment_scan(scan, name, model, spacing)
        if dicom_seg and result.status == "ok":
            _write_dicom_seg(scan, result, folder)
        write_study(result, folder, source)
        return describe(result)

    studies = [study for path in inputs for study in studies_in(path)]
    jobs = [
        folders.Job(study_name(path), str(path), str(path.resolve()), [path], partial(run, path)) for path in studies
    ]
    with folders.lock_output(out, "lv"):
        outcome = folders.run_batch(out, jobs, (model.identity["sha256"], spacing, series, dicom_seg), overwrite, tell)
        summarise(out, outcome.errors)
    return not outcome.errors


def _write_dicom_seg(scan: Scan, result: Segmentation, folder: Path) -> None:
    from edgewalk.imaging.mri.dicom_seg import write_segmentations

    if not scan.frames or not scan.frames[0][0].frame.spacing:
        raise InputError("--dicom-seg needs DICOM input that states its pixel spacing")
    if scan.voxels.shape != result.labels.shape:
        raise InputError("those DICOM images are not the ones that this result was made from")
    write_segmentations(scan, result.labels, folder / "dicom-seg", result.mask_edited)


def describe(result: Segmentation) -> str:
    if result.status != "ok":
        return " ".join(["nothing found.", *(one.message for one in result.flags)])
    shown = [("EDV", result.edv_ml, " ml"), ("ESV", result.esv_ml, " ml"), ("EF", result.ef_percent, "%")]
    shown += [("volume", None if result.edv_ml else result.volume_ml, " ml"), ("area", result.area_mm2, " mm2")]
    parts = [f"{label} {value:.1f}{unit}" for label, value, unit in shown if value is not None]
    parts += [f"series {','.join(map(str, result.series))}"] * bool(result.series) + ["edited"] * result.edited
    parts.append(f"confidence {result.confidence:.2f}" + " (doubtful)" * result.doubtful)
    urgent = [one.message for one in result.flags if result.doubtful or one.code == "no_spacing"]
    return " ".join([", ".join(parts) + ".", *urgent])


def summarise(out: Path, errors: dict[str, str]) -> None:
    """The table and index page of all results in `out`, the most doubtful first."""
    rows = [
        {"study": name, "status": "error", "confidence": 0.0, "doubtful": True, "flags": why}
        for name, why in errors.items()
    ]
    for name, result in folders.results_in(out, "lv").items():
        rows.append(result | {"study": name, "flags": " ".join(one["message"] for one in result["flags"])})
    rows = [{key: row.get(key) for key in SUMMARY} | {"format_version": folders.FORMAT_VERSION} for row in rows]
    rows.sort(key=lambda row: row["confidence"])  # type: ignore[arg-type, return-value]
    write_index(out, "lv", "study", FIGURES, rows)
    with atomic_write(out / "summary.csv") as path:
        write_table(path, SUMMARY, rows)


def revise_study(folder: Path, choices: Choices, reset: bool = False, dicom: Path | None = None) -> Segmentation:
    """Make the figures and the report again, from the mask as it now is and from the choices."""
    folder = folder.resolve()
    result, source = read_study(folder)
    given = {key: value for key, value in vars(choices).items() if value not in (None, [])}
    with prefix_errors(folder):
        result = replace(result, choices=replace(Choices() if reset else result.choices, **given)).measured()
        if (folder / "dicom-seg").exists() and not dicom:
            raise InputError("holds DICOM Segmentations, which must be made again too: add --dicom-seg DICOM_FOLDER")
        with folders.replacing(folder, overwrite=True) as partial:
            if dicom:
                _write_dicom_seg(read_scan(dicom, result.series), result, partial)
            write_study(result, partial, source)
    if source:  # it is one of a batch
        with folders.lock_output(folder.parent, "lv"):
            summarise(folder.parent, {})
    return result
