"""What a training or an evaluation prints when it ends."""

from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from edgewalk.console import tell
from edgewalk.evaluation.registry import (
    DEFAULT_CONVENTION,
    MEAN_SHAPE,
    SCORES,
    SIMULATED,
    WITHOUT_AGENT,
    Score,
    simulated_lesions_tag,
)
from edgewalk.evaluation.sets import ALL_SETS, SetPlace, set_places
from edgewalk.tracking import store
from edgewalk.tracking.store import Run

PICTURES = {"lv": "traces", "cscr": "paths"}
VARIANTS = {"val": (), "test": (DEFAULT_CONVENTION, WITHOUT_AGENT, MEAN_SHAPE, SIMULATED)}


def print_summary(run_id: str) -> None:
    """Print a table for each of the run's data sets."""
    run = store.find_run(run_id)
    task = run.data.tags["task"]
    tables = [table for place in [*set_places(run.data.tags), ALL_SETS] if (table := _table(run, place))]
    if not tables:
        tell("No scores: the data has too few patients to set any aside for validation or testing.")
        tell(f"Run:     {run_id}")
        return
    for table in tables:
        Console().print(table)

    prefixes = [place.prefix(part) for part in ("test", "val") for place in set_places(run.data.tags)]
    scored = next(prefix for prefix in prefixes if _has_scores(run, prefix))
    picture = f"{scored.replace('/', '_')}_{PICTURES[task]}.png"
    tell(f"Run:     {run_id}")
    tell(f"Picture: {_local_picture(run_id, picture)}")
    tell("MLflow:  run `make ui` (or `edgewalk ui`), then open http://127.0.0.1:5000")


def _scores(run: Run) -> list[Score]:
    return [score for score in SCORES[run.data.tags["task"]] if score.in_summary]


def _has_scores(run: Run, prefix: str) -> bool:
    return any(f"{prefix}/{score.key}" in run.data.metrics for score in _scores(run))


def _table(run: Run, place: SetPlace) -> Table | None:
    headings = {}  # by metric prefix
    asked_for = run.data.params.get("split", "None")  # `evaluate` logs any split under `test/`
    for part, variants in VARIANTS.items():
        name = part if asked_for == "None" else asked_for
        note = " (simulated)" if simulated_lesions_tag(place.prefix(part)) in run.data.tags else ""
        headings[place.prefix(part)] = name + note
        for variant in variants:
            headings[f"{place.prefix(part)}/{variant.key}"] = f"{name}, {variant.label}{note}"
    prefixes = [prefix for prefix in headings if _has_scores(run, prefix)]
    if not prefixes:
        return None
    title = "Scores on simulated data" if run.data.tags["simulated_data"] == "true" else "Scores"
    table = Table(Column(no_wrap=True), *(headings[prefix] for prefix in prefixes), title=place.label(title))
    for score in _scores(run):
        values = [run.data.metrics.get(f"{prefix}/{score.key}") for prefix in prefixes]
        if any(value is not None for value in values):
            table.add_row(score.label, *("" if value is None else f"{value:.{score.digits}f}" for value in values))
    return table


def _local_picture(run_id: str, name: str) -> Path:
    """Copy one of a run's pictures to this computer, since the store may be a server."""
    path = store.home() / "pictures" / run_id / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with store.artifact(run_id, f"pictures/{name}") as picture:
        path.write_bytes(picture.read_bytes())
    return path
