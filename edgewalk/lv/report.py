"""A study's report page."""

from pathlib import Path

from edgewalk.lv.heart_view import COLUMNS
from edgewalk.lv.segmentation import Segmentation
from edgewalk.results.charts import Series, line_chart
from edgewalk.results.pages import write_page


def write_report(result: Segmentation, path: Path) -> None:
    (phases, slices), window = result.labels.shape[:2], result.view.window
    outlines = {
        f"{one.phase},{one.slice}": {
            name: (window.from_image(getattr(one, name)) + 0.5).round(1).tolist()
            for name in ("cavity", "epicardium", "walk")
        }
        for one in result.contours
    }
    cine = {"phases": phases, "slices": slices, "tile": window.width, "columns": COLUMNS, "outlines": outlines}
    cine |= {"ed": result.ed_phase, "es": result.es_phase}
    chart = None
    if result.relative_curve:
        values = result.volume_curve_ml or [100 * share for share in result.relative_curve]
        label = "Cavity volume (ml)" if result.volume_curve_ml else "Cavity size (% of largest)"
        chart = line_chart([Series(range(phases), values)], "Phase", label)
    notes = {one.slice: one.origin for one in result.contours if one.origin != "model"}
    notes |= dict.fromkeys(result.choices.left_out, "left out")
    write_page(path, "study.html", task="lv", result=result, cine=cine, chart=chart, notes=notes)
