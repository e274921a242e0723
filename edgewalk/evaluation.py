"""`edgewalk evaluate`: any model on any labelled set, as a run of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datamodules.lv_data import load_lv_data
from datamodules.oct_data import load_oct_data
from edgewalk.doubt_check import check_flags
from edgewalk.failures import tell
from edgewalk.models import model_folder
from edgewalk.run_summary import print_summary
from imaging.errors import InputError
from lightning_modules import cscr_training, lv_training, runs, store
from lightning_modules.tracking import tracked_run
from pipelines.cscr import CscrModel
from pipelines.lv_model import LVModel
from pipelines.model_files import read_description

SIMULATED_LESIONS = 100


def evaluate(
    model: str, root: Path, split: str | None, task: str, label: int | None, wall_label: int | None, degraded: bool
) -> str:
    with model_folder(model, task) as folder:
        description = read_description(folder)
        loaded = (LVModel if description["task"] == "lv" else CscrModel).load(folder)
    if split not in (None, "all", *(("train", "val", "test") if loaded.task == "lv" else ())):
        raise InputError(f"--split {split}: choose train, val, test or all for LV data, and all for OCT")
    data: Any
    if isinstance(loaded, LVModel):
        data = load_lv_data(root, store.home() / "cache", label, wall_label, 0)
        listed = any(path.name.lower() == "splits.csv" for path in root.iterdir())
        cases = data.part(split or ("test" if listed else "all"))
    else:
        data = load_oct_data(root, store.home() / "cache", label, loaded.settings["denoise"], 0)
        cases = data.scans
    cases = _unseen(cases, set(description.get("seen", [])), keep_all=split is not None)
    runs.note_pseudonyms(data.key, {case.pseudonym: case.patient for case in cases})

    name = str(description.get("name")).removeprefix(f"{loaded.task}-")
    tags = {
        "task": loaded.task,
        "model": name,
        "dataset": data.layout,
        "simulated_data": "false",
        "evaluates": description.get("run_id"),
    }
    config = {
        "experiment": f"edgewalk-{loaded.task}",
        "weights": loaded.identity["sha256"],
        "split": split,
        "degraded": degraded,
    }
    with tracked_run(
        config | {"parent": None, "skip_finished": False}, data.key, f"{name}-on-{data.layout}", tags
    ) as run:
        if isinstance(loaded, LVModel):
            lv_training.report(run, loaded, cases, "test")
            if degraded:
                table, rates = check_flags(loaded, cases)
                run.log_table(table, "doubt")
                run.log_metrics(rates, "doubt/")
                tell("Doubt flags: " + ", ".join(f"{key} {value:.3g}" for key, value in rates.items()))
        else:
            cscr_training.report(run, loaded, cases, "test", SIMULATED_LESIONS)  # type: ignore[arg-type]
    print_summary(run.id)
    return run.id


def _unseen(cases: Sequence[Any], seen: set[str], keep_all: bool) -> list[Any]:
    overlap = {case.pseudonym for case in cases} & seen
    if overlap:
        fate = "scored too" if keep_all else "left out"
        tell(f"{len(overlap)} patients were in this model's training or validation data; they are {fate}.")
    if not (kept := [case for case in cases if keep_all or case.pseudonym not in seen]):
        raise InputError("the model has seen every patient here; --split all scores them anyway")
    return kept
