"""A study's report page and overlay picture."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.lv.answer import SliceContours
from edgewalk.lv.heart_view import TILES_A_ROW, HeartView
from edgewalk.lv.result import Study
from edgewalk.results.charts import Chart, Series, line_chart
from edgewalk.results.pages import write_page
from edgewalk.results.source import Source

OVERLAY_TILE = 208  # pixels a side
MOST_OVERLAY_COLUMNS = 6


def write_report(study: Study, view: HeartView, source: Source | None, path: Path) -> None:
    phases, slices = study.counted.shape
    cine = {
        "phases": phases,
        "slices": slices,
        "ed": study.ed_phase,
        "es": study.es_phase,
        "tile": view.window.width,
        "columns": TILES_A_ROW,
        "counted": study.counted.tolist(),
        "outlines": {f"{one.phase},{one.slice}": _outlines(one, view) for one in study.contours},
    }
    write_page(
        path,
        "study.html",
        task="lv",
        result=study,
        source=source,
        cine=cine,
        sheet=view.jpeg(),
        chart=_volume_chart(study),
        notes=_slice_notes(study),
    )


def _outlines(contours: SliceContours, view: HeartView) -> dict[str, Any]:
    def on_canvas(points: np.ndarray) -> list[list[float]]:
        return (view.window.from_image(points) + 0.5).round(1).tolist()  # a canvas has pixel corners at whole numbers

    return {
        "cavity": [on_canvas(ring) for ring in (contours.cavity, *contours.other_cavity) if len(ring)],
        "epicardium": [on_canvas(ring) for ring in (contours.epicardium, *contours.other_epicardium) if len(ring)],
        "walk": on_canvas(contours.walk),
    }


def _volume_chart(study: Study) -> Chart | None:
    if not study.relative_curve:
        return None
    phases = range(len(study.relative_curve))
    if study.volume_curve_ml:
        return line_chart([Series(phases, study.volume_curve_ml)], "Phase", "Cavity volume (ml)")
    percentages = [100 * share for share in study.relative_curve]
    return line_chart([Series(phases, percentages)], "Phase", "Cavity size (% of largest)")


def _slice_notes(study: Study) -> dict[int, str]:
    notes: dict[int, str] = {one.slice: one.origin for one in study.contours if one.origin != "model"}
    for index, counted in enumerate(study.counted.T):
        if not counted.all():
            notes[index] = "left out in some phases" if counted.any() else "left out"
    return notes


def overlay(study: Study, view: HeartView) -> np.ndarray:
    """Draw every slice; of a cine, at end-diastole and end-systole."""
    slices = study.counted.shape[1]
    shown = {"": 0}
    if study.ed_phase is not None and study.es_phase is not None:
        shown = {"ED, ": study.ed_phase, "ES, ": study.es_phase}
    pictures = [
        drawing.caption(_overlay_tile(study, view, phase, index), f"{label}slice {index}")
        for label, phase in shown.items()
        for index in range(slices)
    ]
    rows_a_phase = math.ceil(slices / MOST_OVERLAY_COLUMNS)
    return drawing.tile(pictures, math.ceil(slices / rows_a_phase))


def _overlay_tile(study: Study, view: HeartView, phase: int, index: int) -> np.ndarray:
    picture = cv2.cvtColor(cv2.resize(view.tiles[phase, index], (OVERLAY_TILE, OVERLAY_TILE)), cv2.COLOR_GRAY2RGB)
    if not study.counted[phase, index]:
        return picture
    contours = study.contours_at(phase, index)
    rings_by_colour = {
        drawing.SECOND: (contours.epicardium, *contours.other_epicardium),
        drawing.ANSWER: (contours.cavity, *contours.other_cavity),
    }
    for colour, rings in rings_by_colour.items():
        for ring in rings:
            drawing.draw_line(picture, rescale(view.window.from_image(ring), OVERLAY_TILE / view.window.width), colour)
    return picture
