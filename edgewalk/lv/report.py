"""A study's report page and overlay picture."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.lv.answer import PARTS, Part, SliceContours
from edgewalk.lv.corrections import describe_phases
from edgewalk.lv.heart_view import TILES_A_ROW, HeartView
from edgewalk.lv.report_details import LABELS, details_of
from edgewalk.lv.result import Study
from edgewalk.results.charts import Chart, Series, line_chart
from edgewalk.results.report_page import Card, write_report_page
from edgewalk.results.source import Source

OVERLAY_TILE = 208  # pixels a side
MOST_OVERLAY_COLUMNS = 6
STEPS_A_PIXEL = 10  # the page holds points as whole numbers of these, which are quick to write
USUAL_PRINTED_COLUMNS = 7
MOST_IN_ONE_PRINTED_ROW = 10  # with a row each for ED and ES, the report is one page
PRINTED_COLUMNS_A_ROW = 1.6  # keeps any number of pictures, with their captions, within one page
FIGURES = {
    "ef_percent": ("Ejection fraction", "%"),
    "edv_ml": ("End-diastolic volume", "ml"),
    "esv_ml": ("End-systolic volume", "ml"),
    "sv_ml": ("Stroke volume", "ml"),
    "volume_ml": ("Cavity volume", "ml"),
    "area_mm2": ("Cavity area", "mm²"),
    "mass_g": ("Myocardial mass", "g"),
    "rv_ef_percent": ("RV EF", "%"),
    "rv_edv_ml": ("RV EDV", "ml"),
    "rv_esv_ml": ("RV ESV", "ml"),
    "rv_volume_ml": ("RV volume", "ml"),
}
# Beside the right ventricle's figures, these say whose they are, and are short enough for one row.
LEFT_LABELS = {name: LABELS[name] for name in ("edv_ml", "esv_ml", "sv_ml", "mass_g")}
# In the order of drawing.
COLOURS: dict[Part, drawing.Colour] = {
    "right_ventricle": drawing.THIRD,
    "epicardium": drawing.SECOND,
    "cavity": drawing.ANSWER,
}


class KeyPhase(NamedTuple):
    """A phase that the figures rest on. A single volume's has no names."""

    phase: int
    short_name: str = ""
    name: str = ""


class Still(NamedTuple):
    """One slice of a key phase, as it is printed and as it is shown without scripts."""

    jpeg: bytes
    note: str
    is_counted: bool
    cavity: str  # as an SVG path
    epicardium: str
    right_ventricle: str


def write_report(study: Study, view: HeartView, source: Source | None, path: Path) -> None:
    phases, slices = study.counted.shape
    outlines = {f"{one.phase},{one.slice}": _outlines(one, view) for one in study.contours}
    cine = {
        "phases": phases,
        "slices": slices,
        "ed": study.ed_phase,
        "es": study.es_phase,
        "tile": view.window.width,
        "columns": TILES_A_ROW,
        "steps": STEPS_A_PIXEL,
        "counted": study.counted.tolist(),
        "left_out": _left_out(study),
        "outlines": outlines,
    }
    stills = {
        key: [_still(study, view, key.phase, index, outlines.get(f"{key.phase},{index}")) for index in range(slices)]
        for key in _key_phases(study)
    }
    write_report_page(
        path,
        "study.html",
        "lv",
        study,
        source,
        cards_of(study),
        cine=cine,
        sheet=view.jpeg(),
        chart=volume_chart(study),
        notes=[_slice_note(study, index) for index in range(slices)],
        stills=stills,
        details=details_of(study),
        printed_columns=_printed_columns(len(stills), slices),
    )


def _printed_columns(phases: int, slices: int) -> int:
    if phases > 1 and slices <= MOST_IN_ONE_PRINTED_ROW:
        return MOST_IN_ONE_PRINTED_ROW
    return max(USUAL_PRINTED_COLUMNS, math.ceil(math.sqrt(PRINTED_COLUMNS_A_ROW * phases * slices)))


def _key_phases(study: Study) -> list[KeyPhase]:
    if study.ed_phase is None or study.es_phase is None:
        return [KeyPhase(0)]
    return [KeyPhase(study.ed_phase, "ED", "End-diastole"), KeyPhase(study.es_phase, "ES", "End-systole")]


def cards_of(study: Study) -> list[Card]:
    if study.status != "ok":
        return [Card("Result", "Nothing found")]
    withheld = study.withheld
    texts = {name: f"{value:.1f}" for name in FIGURES if (value := getattr(study, name)) is not None}
    shown = texts.keys() | withheld.keys()
    for edv, volume in (("edv_ml", "volume_ml"), ("rv_edv_ml", "rv_volume_ml")):
        if edv in shown and (edv in texts or volume not in texts):
            shown.discard(volume)  # it would say the same
    labels = LEFT_LABELS if study.has_right_ventricle else {}
    cards = {
        name: Card(labels.get(name, label), texts.get(name, ""), unit, withheld.get(name, ""))
        for name, (label, unit) in FIGURES.items()
        if name in shown
    }
    if study.ef_range:
        ef = cards["ef_percent"]
        cards["ef_percent"] = ef._replace(label=f"{ef.label} (range)", unit=f"% ({study.ef_range})")
    return list(cards.values())


def _outlines(contours: SliceContours, view: HeartView) -> dict[str, Any]:
    def in_steps(points: np.ndarray) -> list[int]:
        on_page = view.window.from_image(points) + 0.5  # a page has pixel corners at whole numbers
        return (on_page * STEPS_A_PIXEL).round().astype(int).ravel().tolist()

    return {
        **{part: [in_steps(ring) for ring in contours.rings(part)] for part in PARTS},
        "walk": in_steps(contours.walk),
    }


def _still(study: Study, view: HeartView, phase: int, index: int, outlines: dict[str, Any] | None) -> Still:
    def path_of(part: str) -> str:
        return "".join(f"M{' '.join(map(str, ring))}Z" for ring in outlines[part]) if outlines else ""

    return Still(
        jpeg=view.tile_jpeg(phase, index),
        note=", ".join(_remarks(study, phase, index)),
        is_counted=study.counted[phase, index],
        cavity=path_of("cavity"),
        epicardium=path_of("epicardium"),
        right_ventricle=path_of("right_ventricle"),
    )


def volume_chart(study: Study) -> Chart | None:
    if not study.relative_curve:
        return None
    phases = range(len(study.relative_curve))
    marks = {key.short_name: key.phase for key in _key_phases(study)}
    if study.volume_curve_ml:
        curves = [Series(phases, curve) for curve in (study.volume_curve_ml, study.rv_volume_curve_ml) if curve]
        return line_chart(curves, "Phase", "Cavity volume (ml)", marks)
    percentages = [100 * share for share in study.relative_curve]
    return line_chart([Series(phases, percentages)], "Phase", "Cavity size (% of largest)", marks)


def _remarks(study: Study, phase: int, index: int) -> list[str]:
    """List how one image's contours came about, unless the model traced them and they count."""
    remarks: list[str] = []
    if (origin := study.origin_at(phase, index)) != "model":
        remarks.append(origin)
    if not study.counted[phase, index]:
        remarks.append(_left_out(study))
    return remarks


def _left_out(study: Study) -> str:
    return "LV left out" if study.has_right_ventricle else "left out"


def _slice_note(study: Study, index: int) -> str:
    """Sum up a slice's remarks over the beat, naming the phases of those that do not hold in all."""
    phase_count = len(study.counted)
    phases_by_remark = defaultdict(list)
    for phase in range(phase_count):
        for remark in _remarks(study, phase, index):
            phases_by_remark[remark].append(phase)
    return "; ".join(
        remark if len(phases) == phase_count else f"{remark} in {describe_phases(phases)}"
        for remark, phases in phases_by_remark.items()
    )


def overlay(study: Study, view: HeartView) -> np.ndarray:
    """Draw every slice; of a cine, at end-diastole and end-systole."""
    slices = study.counted.shape[1]
    rows_a_phase = math.ceil(slices / MOST_OVERLAY_COLUMNS)
    columns = math.ceil(slices / rows_a_phase)
    phases = [[_overlay_tile(study, view, key, index) for index in range(slices)] for key in _key_phases(study)]
    return np.vstack([drawing.tile(pictures, columns) for pictures in phases])


def _overlay_tile(study: Study, view: HeartView, key: KeyPhase, index: int) -> np.ndarray:
    grey = cv2.resize(view.tiles[key.phase, index], (OVERLAY_TILE, OVERLAY_TILE))
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    is_counted = study.counted[key.phase, index]
    if not is_counted:
        picture //= 2
    zoom = OVERLAY_TILE / view.window.width
    for part, colour in COLOURS.items():
        if is_counted or part == "right_ventricle":
            for ring in study.contours_at(key.phase, index).rings(part):
                drawing.draw_line(picture, rescale(view.window.from_image(ring), zoom), colour)
    words = [key.short_name, f"slice {index}", *_remarks(study, key.phase, index)]
    return drawing.caption(picture, ", ".join(filter(None, words)))
