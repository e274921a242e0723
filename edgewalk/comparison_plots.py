"""The plots of `edgewalk compare`."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgewalk.comparison import Comparison, training_patients
from lightning_modules.lv_scoring import ejection_fractions


def save_plots(comparison: Comparison, folder: Path) -> None:
    score = "F in the paper's crop" if comparison.is_lv else "AED (px)"
    plots = {"box_plot": _box_plot(comparison, score), "differences": _differences(comparison, score)}
    if comparison.is_lv:
        plots |= {"bland_altman": _bland_altman(comparison), "learning_curve": _learning_curve(comparison, score)}
    for name, figure in plots.items():
        if figure:
            figure.suptitle("Simulated data" * comparison.simulated)
            figure.savefig(folder / f"{name}.png", dpi=110)


def _rows(count: int) -> Figure:
    return Figure((7.5, 1.2 + 0.3 * count), layout="constrained")


def _plain(name: str) -> str:
    return name.replace("$", r"\$")


def _box_plot(comparison: Comparison, score: str) -> Figure:
    axes = (figure := _rows(len(comparison.entries))).subplots()
    by_patient = [entry.main_score.groupby(level=0).mean() for entry in comparison.entries]
    axes.boxplot(by_patient, orientation="horizontal", tick_labels=[_plain(entry.name) for entry in comparison.entries])
    axes.set(xlabel=f"{score}, by patient")
    axes.invert_yaxis()
    return figure


def _differences(comparison: Comparison, score: str) -> Figure | None:
    if "difference" not in comparison.table:
        return None
    table = comparison.table.dropna(subset="difference")
    axes, names = (figure := _rows(len(table))).subplots(), table.model.map(_plain)
    axes.hlines(names, table.difference_low, table.difference_high)
    axes.plot(table.difference, names, "o")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set(xlabel=f"{score} less the reference's, with 95% intervals")
    axes.invert_yaxis()
    return figure


def _bland_altman(comparison: Comparison) -> Figure | None:
    found = {
        entry.name: ejection_fractions(entry.cases("exams"))
        for entry in comparison.entries
        if "ef_error" in entry.scores
    }
    if not found:
        return None
    columns = min(3, len(found))
    rows = -(-len(found) // columns)
    figure = Figure((3.8 * columns, 3 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
    for axes, (name, table) in zip(grid, found.items(), strict=False):
        difference = table.ef - table.true_ef
        bias, reach = difference.mean(), 1.96 * np.nan_to_num(difference.std())
        axes.plot((table.ef + table.true_ef) / 2, difference, ".")
        for level, style in ((bias, "-"), (bias - reach, "--"), (bias + reach, "--")):
            axes.axhline(level, color="grey", linestyle=style, linewidth=1)
        axes.set(
            title=f"{_plain(name)}: {bias:+.1f} ± {reach:.1f}",
            xlabel="Mean of the two EFs (%)",
            ylabel="Model less label",
        )
    for unused in grid[len(found) :]:
        unused.remove()
    return figure


def _learning_curve(comparison: Comparison, score: str) -> Figure | None:
    curves = defaultdict(list)
    for entry in comparison.entries:
        if (patients := training_patients(entry.runs[0])) and "/" not in entry.prefix:
            curves[entry.runs[0].data.tags["model"]].append((patients, entry.scores["f_measure"]))
    if max(map(len, curves.values()), default=0) < 2:
        return None
    axes = (figure := Figure((7, 4.5), layout="constrained")).subplots()
    for name, points in curves.items():
        axes.semilogx(*zip(*sorted(points), strict=True), "o-", label=name)
    sizes = sorted({size for points in curves.values() for size, _ in points})
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.set(xlabel="Training patients", ylabel=score)
    axes.legend()
    return figure
