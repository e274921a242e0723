"""`edgewalk train`: Hydra's launchers need a main function of their own that reads `sys.argv`."""

from contextlib import nullcontext
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from edgewalk.configuration import resolve, study_plan
from edgewalk.failures import one_line_errors, tell

BUILT_IN = {"lv": "a built-in cardiac phantom", "cscr": "a built-in drawn retina"}


def announce(config: dict[str, Any]) -> None:
    source = (
        config["data"] or f"{BUILT_IN[config['task']]}: simulated data, not real scans (name yours with DATA= or data=)"
    )
    tell(f"Training on {source}")


def train(config: dict[str, Any]) -> str:
    """Returns the run's id."""
    from edgewalk.models import model_folder
    from edgewalk.run_summary import print_summary
    from lightning_modules.cscr_training import train_cscr
    from lightning_modules.lv_training import train_lv

    with model_folder(config["init"], config["task"]) if config["init"] else nullcontext() as init:
        run = (train_lv if config["task"] == "lv" else train_cscr)(config, init)
    if run.finished:
        tell(f"Skipped {config['variant'] or 'a run'}: it finished as run {run.id}.")
    elif not config["parent"]:
        print_summary(run.id)
    return run.id


def run_job(composed: DictConfig) -> None:
    # Sent to a launcher's worker by name, this module is imported there, and with it the resolver for budgets.
    with one_line_errors():
        if composed.study:
            variant = study_plan(composed.study)["models"][composed.variant]
            composed = hydra.compose("config", [*HydraConfig.get().overrides.task, *variant])
        config = resolve(composed)
        if config["skip_finished"] is None:
            config["skip_finished"] = HydraConfig.get().mode == RunMode.MULTIRUN
        if not config["parent"]:
            announce(config)
        train(config)


if __name__ == "__main__":
    from edgewalk import train as importable

    hydra.main("pkg://conf", "config", version_base="1.3")(importable.run_job)()
