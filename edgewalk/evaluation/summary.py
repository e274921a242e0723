"""What a training or an evaluation prints when it ends."""

from pathlib import Path

from rich.console import Console
from rich.table import Table

from edgewalk.console import tell
from edgewalk.evaluation.registry import MEAN_SHAPE, SCORES, SIMULATED, WITHOUT_AGENT, simulated_lesions_tag
from edgewalk.tracking import store

# By metric prefix.
HEADINGS = {"val": "val", "test": "test"} | {
    f"test/{variant.key}": f"test, {variant.label}" for variant in (WITHOUT_AGENT, MEAN_SHAPE, SIMULATED)
}
PICTURES = {"lv": "traces", "cscr": "paths"}


def print_summary(run_id: str) -> None:
    data = store.find_run(run_id).data
    task = data.tags["task"]
    scores = [score for score in SCORES[task] if score.in_summary]
    prefixes = [prefix for prefix in HEADINGS if any(f"{prefix}/{score.key}" in data.metrics for score in scores)]

    if not prefixes:
        tell("No scores: the data has too few patients to set any aside for validation or testing.")
        tell(f"Run:     {run_id}")
        return

    table = Table("", title="Scores on simulated data" if data.tags["simulated_data"] == "true" else "Scores")
    for prefix in prefixes:
        part = prefix.split("/")[0]
        note = " (simulated)" if simulated_lesions_tag(part) in data.tags else ""
        table.add_column(HEADINGS[prefix] + note)
    for score in scores:
        values = [data.metrics.get(f"{prefix}/{score.key}") for prefix in prefixes]
        if any(value is not None for value in values):
            table.add_row(score.label, *("" if value is None else f"{value:.{score.digits}f}" for value in values))
    Console().print(table)

    part = "test" if "test" in prefixes else "val"
    tell(f"Run:     {run_id}")
    tell(f"Picture: {_local_picture(run_id, f'{part}_{PICTURES[task]}.png')}")
    tell("MLflow:  run `make ui` (or `edgewalk ui`), then open http://127.0.0.1:5000")


def _local_picture(run_id: str, name: str) -> Path:
    """Copy one of a run's pictures to this computer, since the store may be a server."""
    path = store.home() / "pictures" / run_id / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with store.artifact(run_id, f"pictures/{name}") as picture:
        path.write_bytes(picture.read_bytes())
    return path
