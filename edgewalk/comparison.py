"""`edgewalk compare`: runs side by side, from what they logged."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.entities import Run

from edgewalk.configuration import study_plan
from imaging.errors import InputError
from imaging.tables import table_text
from lightning_modules import store
from lightning_modules.cscr_scoring import key_point_summary
from lightning_modules.tracking import ASKED_AGAIN

LV_COLUMNS = {"f_measure": ("F", 4), "precision": ("Precision", 3), "recall": ("Recall", 3), "apd": ("APD px", 2)}
LV_COLUMNS |= {"closed": ("Closed", 3), "good_contours": ("Good", 3), "dice": ("3D Dice", 4), "dice_ed": ("ED", 4)}
LV_COLUMNS |= {
    "dice_es": ("ES", 4),
    "myocardium_dice": ("Wall", 3),
    "ef_error": ("EF error", 2),
    "hausdorff_mm": ("HD mm", 1),
}
CSCR_COLUMNS = {"aed": ("AED px", 2), "aed_median": ("Median", 2), "within_10px": ("Within 10 px", 3)}
CSCR_COLUMNS |= {
    "unanswered": ("Unanswered", 3),
    "correction_rate": ("Corrected", 3),
    "diameter_error": ("Diameter error", 1),
}
CSCR_COLUMNS |= {
    "false_alarms_normal": ("False alarms, normal", 3),
    "false_alarms_without_fluid": ("False alarms, other", 2),
}
CSCR_COLUMNS |= {"errors_flagged": ("Errors flagged", 2), "scans_flagged": ("Scans flagged", 2)}
CSCR_COLUMNS |= {"simulated/aed": ("Simulated AED", 2), "ms_per_scan": ("ms a scan", 0)}
COSTS = {"million_parameters": ("M parameters", 2), "minutes": ("Training min", 1)}
RESAMPLES = 10_000


@dataclass
class Entry:
    """One model's runs, a fold each. `prefix` says which of their scores."""

    name: str
    runs: list[Run]
    prefix: str

    def cases(self, kind: str) -> pd.DataFrame:
        tables = []
        for run in self.runs:
            with store.artifact(run.info.run_id, f"scores/{self.prefix}/{kind}.csv") as path:
                tables.append(pd.read_csv(path))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def is_lv(self) -> bool:
        return self.runs[0].data.tags["task"] == "lv"

    @cached_property
    def main_cases(self) -> pd.DataFrame:
        return self.cases("slices" if self.is_lv else "scans")

    @cached_property
    def main_score(self) -> pd.Series:
        """F of each slice, or the error of each tip, indexed by patient and case."""
        cases = self.main_cases.set_index(["patient", self.main_cases.groupby("patient").cumcount()])
        return cases.f_measure if self.is_lv else cases[["left_error", "right_error"]].stack().dropna()

    @cached_property
    def by_run(self) -> pd.DataFrame:
        rows = []
        for metrics in (run.data.metrics for run in self.runs):
            row = {key: metrics.get(f"{self.prefix}/{key}") for key in (LV_COLUMNS if self.is_lv else CSCR_COLUMNS)}
            if "/" not in self.prefix:  # the locator is common to all, so its time is left out
                own = [value for key, value in metrics.items() if key.endswith("/minutes") and "locator" not in key]
                row |= {"million_parameters": metrics.get("parameters", np.nan) / 1e6, "minutes": sum(own) or None}
            rows.append(row)
        return pd.DataFrame(rows, dtype=float)

    @cached_property
    def scores(self) -> dict[str, float]:
        """LV: means over folds, as in the paper. CSCR: over all folds' scans together, since a fold has few."""
        return self.by_run.mean().dropna().to_dict() | ({} if self.is_lv else key_point_summary(self.main_cases))


def paired_difference(scores: pd.Series, reference: pd.Series) -> tuple[float, float, float] | None:
    """The mean difference on shared cases, and its 95% interval by bootstrap over patients."""
    by_patient = (scores - reference).dropna().groupby(level=0).agg(["sum", "count"]).to_numpy()
    if len(by_patient) < 2:
        return None
    draws = np.random.default_rng(0).multinomial(len(by_patient), np.ones(len(by_patient)) / len(by_patient), RESAMPLES)
    totals, counts = (draws @ by_patient).T
    low, high = np.percentile(totals / counts, [2.5, 97.5])
    return by_patient[:, 0].sum() / by_patient[:, 1].sum(), low, high


def _finished_runs(run_id: str) -> list[Run]:
    run = store.find_run(run_id)
    if "study" not in run.data.tags:
        if run.info.status != "FINISHED":
            raise InputError(f"run {run_id} is {run.info.status.lower()}, not finished")
        return [run]
    query = f"tags.`mlflow.parentRunId` = '{run.info.run_id}'"
    children = store.connect().search_runs([run.info.experiment_id], query, max_results=5000)
    # An edited preset or study gives a second run of one name, which is no further fold: the last one asked for counts.
    children.sort(key=lambda child: int(child.data.tags.get(ASKED_AGAIN, child.info.start_time)))
    current = {child.info.run_name: child for child in children}.values()
    order = [*study_plan(run.data.tags["study"])["models"], *(child.data.tags["model"] for child in current)]
    if run.data.tags["study"] == "cscr-grid":
        order.sort(key=lambda name: name.split("-")[0])  # by backbone, each still led by its ILM alone
    return sorted(
        (child for child in current if child.info.status == "FINISHED"),
        key=lambda child: (training_patients(child), order.index(child.data.tags["model"]), child.info.run_name),
    )


def training_patients(run: Run) -> int:
    return int(run.data.params.get("lv.train_patients", "None").replace("None", "0"))


class Comparison:
    def __init__(self, run_ids: Sequence[str], split: str) -> None:
        runs = [run for run_id in dict.fromkeys(run_ids) for run in _finished_runs(run_id)]
        if len({run.data.tags["task"] for run in runs}) != 1:
            raise InputError("compare needs finished runs, all of one task")
        groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in runs:
            groups[
                re.sub(r"-fold\d+$", "", run.info.run_name), run.data.tags.get("mlflow.parentRunId", run.info.run_id)
            ].append(run)
        names = [name for name, _ in groups]
        self.entries = []
        for (name, owner), own in groups.items():
            name += f" {owner[:6]}" * (names.count(name) > 1)
            self.entries.append(Entry(name, own, split))
            for part, label in (("without_agent", "without agent"), ("mean_shape", "mean shape")):
                wanted = (
                    own[0].data.tags["model"] in ("tracer", "paper-SCGP")
                    if part == "without_agent"
                    else len(groups) == 1
                )
                if wanted and f"{split}/{part}/f_measure" in own[0].data.metrics:
                    self.entries.append(Entry(f"{name}, {label}", own, f"{split}/{part}"))
        self.is_lv = self.entries[0].is_lv
        self.columns = (LV_COLUMNS if self.is_lv else CSCR_COLUMNS) | COSTS
        self.simulated = any(
            run.data.tags["simulated_data"] == "true" or f"{split}_lesions" in run.data.tags for run in runs
        )

    def reference_for(self, entry: Entry) -> Entry:
        """The first entry with as many training patients and, in the grid, the same backbone."""

        def family(one: Entry) -> tuple[int, str | None]:
            params = one.runs[0].data.params
            return training_patients(one.runs[0]), params.get("cscr.ilm.backbone") if params.get(
                "study"
            ) == "cscr-grid" else None

        return next(other for other in self.entries if family(other) == family(entry))

    @cached_property
    def table(self) -> pd.DataFrame:
        rows, main = [], next(iter(self.columns))
        for entry in self.entries:
            row: dict[str, Any] = {"model": entry.name, **{key: entry.scores.get(key) for key in self.columns}}
            reference, run = self.reference_for(entry), entry.runs[0].data
            difference = None if reference is entry else paired_difference(entry.main_score, reference.main_score)
            row |= dict(zip(("difference", "difference_low", "difference_high"), difference or [None] * 3, strict=True))
            study = run.params.get("study", "None")
            published = (
                {} if study == "None" else study_plan(study)["published"].get(run.tags["dataset"].split("-")[0], {})
            )
            rows.append(row | {"spread": entry.by_run[main].std(), "published": published.get(entry.name)})
        return pd.DataFrame(rows).dropna(axis=1, how="all")

    def means_and_spreads(self) -> dict[str, float]:
        return {
            f"{entry.name.replace(',', '').replace(' ', '_')}/test/{key}_{kind}": value
            for entry in self.entries
            for kind, values in (("mean", entry.by_run.mean()), ("std", entry.by_run.std()))
            for key, value in values.dropna().items()
        }

    def markdown(self) -> str:
        table, (main, (label, digits)) = self.table, next(iter(self.columns.items()))

        def text(key: str, form: str) -> pd.Series:
            return table[key].map(lambda value: "" if pd.isna(value) else format(value, form))

        shown = {"Model": table.model.str.replace(r"[\\|<>`*\[\]]", r"\\\g<0>", regex=True)}
        for key, (heading, places) in self.columns.items():
            if key in table:
                shown[heading] = text(key, f".{places}f")
            if key == main and "spread" in table:
                shown["SD over folds"] = text("spread", f".{digits}f")
            if key == main and "difference" in table:
                mean, low, high = (text(f"difference{end}", f"+.{digits}f") for end in ("", "_low", "_high"))
                shown["Paired difference (95%)"] = (mean + " (" + low + ", " + high + ")").where(mean != "", "")
            if key == main and "published" in table:
                shown[f"Published {label}"] = text("published", ".4f")
        lines = [list(shown), ["---"] * len(shown), *zip(*shown.values(), strict=True)]
        return "Scores on simulated data.\n\n" * self.simulated + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def csv(self) -> str:
        table = self.table.round(6).astype(object).where(self.table.notna(), None).assign(simulated_data=self.simulated)
        return table_text(list(table), table.to_dict("records"))

    def save(self, folder: Path) -> None:
        from edgewalk.comparison_plots import save_plots

        folder.mkdir(parents=True, exist_ok=True)
        (folder / "table.md").write_text(self.markdown(), encoding="utf-8")
        (folder / "table.csv").write_text(self.csv(), encoding="utf-8")
        save_plots(self, folder)


def compare(run_ids: Sequence[str], out: Path | None, as_csv: bool, split: str, overwrite: bool) -> str:
    if out and (out / "table.md").exists() and not overwrite:
        raise InputError(f"{out}: already holds a comparison; pass --overwrite to replace it")
    comparison = Comparison(run_ids, split)
    if out:
        comparison.save(out)
    return comparison.csv() if as_csv else comparison.markdown()
