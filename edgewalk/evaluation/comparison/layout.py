"""A comparison as Markdown, as CSV, and as a folder of both with its plots."""

from pathlib import Path

import pandas as pd

from edgewalk.errors import InputError
from edgewalk.evaluation.comparison.plots import save_plots
from edgewalk.evaluation.comparison.query import Comparison
from edgewalk.evaluation.comparison.statistics import Difference, score_table
from edgewalk.evaluation.registry import COSTS, PAPER_SCORES, PAPER_TABLE, SHORT_TABLES, Score
from edgewalk.tables import table_text

MARKDOWN_TABLE = "table.md"
MARKDOWN_SPECIALS = r"[\\|<>`*\[\]]"
CSV_DIGITS = 6


def as_markdown(comparison: Comparison, kind: str = PAPER_TABLE) -> str:
    """Lay out the papers' table or one of `SHORT_TABLES`, without the rows that have none of its scores."""
    if kind == PAPER_TABLE:
        scores = [score for score in comparison.columns if score in PAPER_SCORES[comparison.task] + COSTS]
    elif kind in SHORT_TABLES and comparison.task == "lv":
        scores = list(SHORT_TABLES[kind])
    else:
        raise InputError(f"--table {kind} must be {PAPER_TABLE} or, for LV runs, {' or '.join(SHORT_TABLES)}")
    table = score_table(comparison)
    table = table.dropna(subset=[score.key for score in scores if score.key in table], how="all")
    if table.empty:
        raise InputError(f"these runs have none of the scores of the {kind} table; `edgewalk evaluate` gives them")
    columns = {"Model": table.model.str.replace(MARKDOWN_SPECIALS, r"\\\g<0>", regex=True)}
    if kind == PAPER_TABLE:
        columns |= _main_columns(table, scores.pop(0))
    columns |= {score.label: _formatted(table[score.key], score.digits) for score in scores if score.key in table}
    lines = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    note = "Scores on simulated data.\n\n" if comparison.simulated else ""
    return note + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _main_columns(table: pd.DataFrame, score: Score) -> dict[str, pd.Series]:
    """Format the main score, and what stands beside it alone."""
    columns = {}
    if score.key in table:
        columns[score.label] = _formatted(table[score.key], score.digits)
    if "spread" in table:
        columns["SD over folds"] = _formatted(table.spread, score.digits)
    if "difference" in table:
        mean, low, high = (_formatted(table[key], score.digits, sign="+") for key in Difference._fields)
        columns["Paired difference (95%)"] = (mean + " (" + low + ", " + high + ")").where(mean != "", "")
    if "published" in table:
        columns[f"Published {score.label}"] = _formatted(table.published, score.digits)
    return columns


def _formatted(values: pd.Series, digits: int, sign: str = "") -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else f"{value:{sign}.{digits}f}")


def as_csv(comparison: Comparison) -> str:
    table = score_table(comparison)
    table = table.round(CSV_DIGITS).astype(object).where(table.notna(), None)
    table["simulated_data"] = comparison.simulated
    return table_text(list(table), table.to_dict("records"))


def save(comparison: Comparison, folder: Path, kind: str = PAPER_TABLE) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKDOWN_TABLE).write_text(as_markdown(comparison, kind), encoding="utf-8")
    (folder / "table.csv").write_text(as_csv(comparison), encoding="utf-8")
    save_plots(comparison, folder)
