"""A comparison's plots. Each function gives None where the runs have nothing for it to show."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgewalk.evaluation.comparison.query import Comparison
from edgewalk.evaluation.comparison.statistics import main_score_by_case, overall_scores, score_table
from edgewalk.evaluation.ef_scores import by_patient
from edgewalk.evaluation.registry import EF_ERROR, F_MEASURE, MAIN_SCORE

LIMITS_OF_AGREEMENT_SD = 1.96  # Bland and Altman's, which hold 95% of normal differences
PANELS_A_ROW = 3


def save_plots(comparison: Comparison, folder: Path) -> None:
    plots = {"box_plot": _box_plot(comparison), "differences": _differences(comparison)}
    if comparison.task == "lv":
        plots |= {"bland_altman": _bland_altman(comparison), "learning_curve": _learning_curve(comparison)}
    for name, figure in plots.items():
        if figure is None:
            continue
        if comparison.simulated:
            figure.suptitle("Simulated data")
        figure.savefig(folder / f"{name}.png", dpi=110)


def _figure_of_rows(count: int) -> Figure:
    return Figure((7.5, 1.2 + 0.3 * count), layout="constrained")


def _without_maths(name: str) -> str:
    """Escape the dollar signs between which Matplotlib would read a formula."""
    return name.replace("$", r"\$")


def _box_plot(comparison: Comparison) -> Figure:
    figure = _figure_of_rows(len(comparison.rows))
    axes = figure.subplots()
    scores = [main_score_by_case(row).groupby(level=0).mean() for row in comparison.rows]
    names = [_without_maths(row.name) for row in comparison.rows]
    axes.boxplot(scores, orientation="horizontal", tick_labels=names)
    axes.set(xlabel=f"{MAIN_SCORE[comparison.task].label}, by patient")
    axes.invert_yaxis()
    return figure


def _differences(comparison: Comparison) -> Figure | None:
    table = score_table(comparison)
    if "difference" not in table:
        return None
    table = table.dropna(subset="difference")
    figure = _figure_of_rows(len(table))
    axes = figure.subplots()
    names = table.model.map(_without_maths)
    axes.hlines(names, table.difference_low, table.difference_high)
    axes.plot(table.difference, names, "o")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set(xlabel=f"{MAIN_SCORE[comparison.task].label} less the reference's, with 95% intervals")
    axes.invert_yaxis()
    return figure


def _bland_altman(comparison: Comparison) -> Figure | None:
    rows = [row for row in comparison.rows if EF_ERROR.key in overall_scores(row)]
    if not rows:
        return None
    across = min(PANELS_A_ROW, len(rows))
    down = math.ceil(len(rows) / across)
    figure = Figure((3.8 * across, 3 * down), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False, sharey=True).ravel()
    for axes, row in zip(panels, rows, strict=False):
        table = by_patient(row.cases("exams")).dropna(subset="true_ef")
        difference = table.ef - table.true_ef
        bias = difference.mean()
        limit = LIMITS_OF_AGREEMENT_SD * np.nan_to_num(difference.std())
        axes.plot((table.ef + table.true_ef) / 2, difference, ".")
        for level, style in ((bias, "-"), (bias - limit, "--"), (bias + limit, "--")):
            axes.axhline(level, color="grey", linestyle=style, linewidth=1)
        axes.set(
            title=f"{_without_maths(row.name)}: {bias:+.1f} ± {limit:.1f}",
            xlabel="Mean of the two EFs (%)",
            ylabel="Model less label",
        )
    for unused in panels[len(rows) :]:
        unused.remove()
    return figure


def _learning_curve(comparison: Comparison) -> Figure | None:
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for row in comparison.rows:
        if row.training_patients and row.variant is None:
            curves[row.place.label(row.model)][row.training_patients] = overall_scores(row)[F_MEASURE.key]
    if all(len(curve) < 2 for curve in curves.values()):
        return None
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for model, curve in curves.items():
        sizes = sorted(curve)
        axes.semilogx(sizes, [curve[size] for size in sizes], "o-", label=_without_maths(model))
    ticks = sorted({size for curve in curves.values() for size in curve})
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel="Training patients", ylabel=f"{F_MEASURE.label} in the paper's crop")
    axes.legend()
    return figure
