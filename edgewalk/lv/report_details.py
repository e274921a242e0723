"""The lower part of a study's report: the wall's segments, the indexed figures and the volumes by slice."""

from typing import NamedTuple

from edgewalk.imaging.mri.body import RANGES
from edgewalk.lv.body import BSA_FORMULA, INDEXED
from edgewalk.lv.bulls_eye import THICKENING_SHADES, THICKNESS_SHADES, BullsEye, bulls_eye
from edgewalk.lv.result import Study

LABELS = {
    "volume_ml": "LV volume",
    "edv_ml": "LV EDV",
    "esv_ml": "LV ESV",
    "sv_ml": "LV stroke volume",
    "mass_g": "LV mass",
    "rv_volume_ml": "RV volume",
    "rv_edv_ml": "RV EDV",
    "rv_esv_ml": "RV ESV",
}
ORIGINS = {"header": "from the header", "trigger times": "from the trigger times", "Info.cfg": "from Info.cfg"}


class IndexedRow(NamedTuple):
    label: str
    value: float
    indexed: float | None
    unit: str


class SliceRow(NamedTuple):
    label: str
    volumes_ml: list[float]
    total_ml: float


class Details(NamedTuple):
    bulls_eyes: list[BullsEye]
    levels: list[str]  # which slices make each ring, a sentence a phase
    indexed: list[IndexedRow]
    body: list[str]  # what the indexed figures rest on
    body_causes: list[str]
    by_slice: list[SliceRow]


def details_of(study: Study) -> Details:
    by_slice = [SliceRow(LABELS[name], volumes, getattr(study, name)) for name, volumes in study.by_slice.items()]
    causes = [cause for name, cause in study.body_causes.items() if name != "heart_rate_bpm" or study.sv_ml]
    return Details(
        _bulls_eyes(study), _levels(study), _indexed(study), _body(study), list(dict.fromkeys(causes)), by_slice
    )


def _bulls_eyes(study: Study) -> list[BullsEye]:
    segments = study.wall.segments
    eyes = []
    if study.wall.thickest_mm is not None:
        title = "Thickness" if study.ed_phase is None else "Thickness at ED"
        eyes.append(bulls_eye(title, "mm", [one.thickness_mm for one in segments], 1, THICKNESS_SHADES))
    if study.wall.mean_thickening_percent is not None:
        thickening = [one.thickening_percent for one in segments]
        eyes.append(bulls_eye("Thickening, ED to ES", "%", thickening, 0, THICKENING_SHADES))
    return eyes


def _levels(study: Study) -> list[str]:
    sentences = []
    for phase, levels in study.wall.slices.items():
        rings = (f"{level} {', '.join(map(str, sorted(slices))) or 'none'}" for level, slices in levels.items())
        when = "" if study.ed_phase is None else f" at {phase.upper()}"
        sentences.append(f"Slices{when}: {'; '.join(rings)}.")
    return sentences


def _indexed(study: Study) -> list[IndexedRow]:
    rows = [
        IndexedRow(LABELS[plain], value, getattr(study, name), plain.rpartition("_")[2])
        for name, plain in INDEXED.items()
        if study.bsa_m2 and (value := getattr(study, plain)) is not None
    ]
    if study.cardiac_output_l_min:
        rows.append(IndexedRow("Cardiac output", study.cardiac_output_l_min, study.cardiac_index_l_min_m2, "l/min"))
    return rows


def _body(study: Study) -> list[str]:
    facts = [
        f"{RANGES[name].noun.capitalize()} {getattr(study, name):g} {RANGES[name].unit}, {ORIGINS.get(origin, origin)}."
        for name, origin in study.body_origins.items()
    ]
    if study.bsa_m2:
        facts.append(f"Body surface area {study.bsa_m2:.2f} m², by {BSA_FORMULA}'s formula.")
    return facts
