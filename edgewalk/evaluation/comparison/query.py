"""From run ids to the rows of a comparison, with what their runs logged."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from edgewalk.errors import InputError
from edgewalk.evaluation.registry import (
    COSTS,
    DEFAULT_CONVENTION,
    F_MEASURE,
    MEAN_SHAPE,
    SCORES,
    WITHOUT_AGENT,
    Score,
    Variant,
    simulated_lesions_tag,
)
from edgewalk.evaluation.sets import ALL_SETS, ONLY_SET, SetPlace, set_places
from edgewalk.settings.lv import TRACER
from edgewalk.settings.studies import StudyPlan, study_plans
from edgewalk.tracking import store
from edgewalk.tracking.store import Run

# For runs outside any study, and for those of a study that `studies.yaml` no longer has.
NO_PLAN = StudyPlan(without_agent=(TRACER,))
SHORT_ID_LENGTH = 6


@dataclass
class Row:
    """One model's runs, a fold each, scored on one split of one data set."""

    name: str
    runs: list[Run]
    split: str
    variant: Variant | None = None
    place: SetPlace = ONLY_SET
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def task(self) -> str:
        return self.runs[0].data.tags["task"]

    @property
    def model(self) -> str:
        return self.runs[0].data.tags["model"]

    @property
    def prefix(self) -> str:
        """Of its metrics and tables."""
        own = self.place.prefix(self.split)
        return f"{own}/{self.variant.key}" if self.variant else own

    @property
    def is_scored(self) -> bool:
        metrics = self.runs[0].data.metrics
        return any(f"{self.prefix}/{score.key}" in metrics for score in SCORES[self.task])

    @property
    def training_patients(self) -> int:
        return _training_patients(self.runs[0])

    @property
    def group(self) -> tuple[int, str, str]:
        """Rows are compared only with rows of the same group."""
        return *_group(self.runs[0]), self.place.folder

    @property
    def published(self) -> float | None:
        """The paper's figure for this model on this data set."""
        data_set = self.runs[0].data.tags["dataset"].split("-")[0]  # sunnybrook-png is sunnybrook
        return _plan(self.runs[0]).published.get(data_set, {}).get(self.name)

    def cases(self, kind: str) -> pd.DataFrame:
        """Fetch the scores of all folds' `slices`, `exams` or `scans`."""
        if kind not in self._tables:
            tables = []
            for run in self.runs:
                with store.artifact(run.info.run_id, f"scores/{self.prefix}/{kind}.csv") as path:
                    tables.append(pd.read_csv(path))
            self._tables[kind] = pd.concat(tables, ignore_index=True)
        return self._tables[kind]


@dataclass(frozen=True)
class Comparison:
    task: str
    rows: list[Row]
    simulated: bool
    pooled: Sequence[Row] = ()  # of the models that were scored on several sets; these have no cases of their own

    @property
    def columns(self) -> list[Score]:
        return [score for score in SCORES[self.task] + COSTS if score.in_comparison]

    def reference_for(self, row: Row) -> Row:
        return next(other for other in self.rows if other.group == row.group)


def query_runs(run_ids: Sequence[str], split: str) -> Comparison:
    """Gather finished runs into rows. A study's id stands for its runs, and folds of one model share a row."""
    if split not in ("test", "val"):
        raise InputError(f"--split {split} must be test or val")
    runs = [run for run_id in dict.fromkeys(run_ids) for run in _finished_runs(run_id)]
    tasks = {run.data.tags["task"] for run in runs}
    if len(tasks) != 1:
        raise InputError("compare needs finished runs, all of one task")

    folds: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        name = re.sub(r"-fold\d+$", "", run.info.run_name)
        owner = run.data.tags.get(store.PARENT_TAG, run.info.run_id)
        folds[name, owner].append(run)
    name_counts = Counter(name for name, _ in folds)
    rows, pooled = [], []
    for (name, owner), own_runs in folds.items():
        if name_counts[name] > 1:
            name += f" {owner[:SHORT_ID_LENGTH]}"
        for place in set_places(own_runs[0].data.tags):
            row = Row(place.label(name), own_runs, split, place=place)
            if place == ONLY_SET or row.is_scored:
                rows += [row, *_variant_rows(row, is_alone=len(folds) == 1)]
        pooled.append(Row(ALL_SETS.label(name), own_runs, split, place=ALL_SETS))
    if not rows:
        raise InputError(f"these runs have no scores on the {split} split")
    simulated = any(_is_simulated(run, split) for run in runs)
    return Comparison(tasks.pop(), rows, simulated, [row for row in pooled if row.is_scored])


def _variant_rows(row: Row, is_alone: bool) -> list[Row]:
    """Give the further rows that an LV run's own scores provide."""
    variants = [DEFAULT_CONVENTION]
    if row.model in _plan(row.runs[0]).without_agent:
        variants.append(WITHOUT_AGENT)
    if is_alone:  # then there is nothing else to set it beside
        variants.append(MEAN_SHAPE)
    rows = [Row(f"{row.name}, {variant.label}", row.runs, row.split, variant, row.place) for variant in variants]
    return [one for one in rows if f"{one.prefix}/{F_MEASURE.key}" in row.runs[0].data.metrics]


def _finished_runs(run_id: str) -> list[Run]:
    run = store.find_run(run_id)
    if "study" in run.data.tags:
        return _runs_of_study(run)
    if run.info.status != "FINISHED":
        raise InputError(f"run {run_id} is {run.info.status.lower()}, not finished")
    return [run]


def _runs_of_study(parent: Run) -> list[Run]:
    """List a study's finished runs in the order of its table."""
    # An edited preset or study gives a second run of one name, which is no further fold: the last one asked for counts.
    children = sorted(store.children_of(parent), key=_last_asked_for)
    current = list({child.info.run_name: child for child in children}.values())
    models = [*_plan(parent).models, *(child.data.tags["model"] for child in current)]

    def place(child: Run) -> tuple[object, ...]:
        return _group(child), models.index(child.data.tags["model"]), child.info.run_name

    return sorted((child for child in current if child.info.status == "FINISHED"), key=place)


def _last_asked_for(run: Run) -> int:
    return int(run.data.tags.get(store.ASKED_AGAIN_TAG, run.info.start_time))


def _plan(run: Run) -> StudyPlan:
    return study_plans().get(run.data.params.get("study", ""), NO_PLAN)


def _training_patients(run: Run) -> int:
    """Give the number that the run was limited to, or 0."""
    patients = run.data.params.get("lv.train_patients", "")
    return int(patients) if patients.isdecimal() else 0


def _group(run: Run) -> tuple[int, str]:
    return _training_patients(run), run.data.params.get(_plan(run).group_by, "")


def _is_simulated(run: Run, split: str) -> bool:
    return run.data.tags["simulated_data"] == "true" or simulated_lesions_tag(split) in run.data.tags
