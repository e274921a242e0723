"""`edgewalk study`: a table's runs under one parent, launched as a Hydra sweep."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException

from datamodules.cache import folder_state
from edgewalk.comparison import Comparison
from edgewalk.configuration import resolve, study_plan
from edgewalk.failures import tell
from edgewalk.train import announce
from imaging.errors import InputError, first_line
from lightning_modules import cscr_training, lv_training, store
from lightning_modules.tracking import tracked_run


def run_study(name: str, overrides: Sequence[str], only: Sequence[str] | None) -> None:
    plan = study_plan(name)
    if unknown := set(only or ()) - set(plan["models"]):
        raise InputError(f"{name} has no model {min(unknown)!r}; choose from {', '.join(plan['models'])}")
    overrides = [*plan["base"], *overrides]
    swept = [one for one in overrides if one.startswith(f"{plan['sweep']}=")]  # the user's own list of folds or sizes
    overrides = [one for one in overrides if one not in swept]
    try:
        with hydra.initialize_config_module("conf", version_base="1.3"):
            config = resolve(hydra.compose("config", overrides))
    except HydraException as error:
        raise InputError(first_line(error)) from error
    announce(config)
    data = (lv_training if config["task"] == "lv" else cscr_training).load_data(
        config
    )  # once, before the jobs race to it
    swept = swept or _sweep(plan, config, data)
    tags = {"study": name, "task": config["task"], "budget": config["budget"], "dataset": data.layout}
    tags["simulated_data"] = str(not config["data"]).lower()
    state = folder_state(Path(config["data"])) if config["data"] else ""
    with tracked_run(config | {"study": name}, state, name, tags, reopen=True) as parent:
        # Each key of a sweep varies faster than the one before, so neighbouring jobs train different networks.
        sweep = [f"study={name}", f"parent='{parent.id}'", f"variant={','.join(only or plan['models'])}", *swept]
        if subprocess.run([sys.executable, "-P", "-m", "edgewalk.train", "--multirun", *overrides, *sweep]).returncode:
            raise InputError(f"a run of study {parent.id} failed; the same command continues it")
        comparison = Comparison([parent.id], "test")
        parent.log_metrics(comparison.means_and_spreads())
        comparison.save(folder := store.home() / "studies" / parent.id)
        parent.client.log_artifacts(parent.id, str(folder), "comparison")
    print(comparison.markdown())
    tell(f"Study: {parent.id}")
    tell(f"Table and plots: {folder}")


def _sweep(plan: dict[str, Any], config: dict[str, Any], data: Any) -> list[str]:
    if not plan["sweep"]:
        return []
    if plan["sweep"] != "fold":
        values = sorted({min(size, len(data.split["train"])) for size in plan["sizes"]})
    elif config["task"] == "lv":
        values = list(range(1, config["lv"]["folds"] + 1))
    else:
        values = sorted({scan.fold for scan in data.scans})
    return [f"{plan['sweep']}={','.join(map(str, values))}"]
