"""`edgewalk train`: Hydra composes the settings, and in a sweep hands each job to its launcher."""

import os
import sys
from collections.abc import Sequence

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from edgewalk.console import one_line_errors, tell
from edgewalk.settings.composition import CONFIG_MODULE, override_errors, resolve
from edgewalk.settings.run import RunSettings
from edgewalk.settings.studies import study_plan

BUILT_IN_DATA = {"lv": "a built-in cardiac phantom", "cscr": "a built-in drawn retina"}


def launch(arguments: Sequence[str]) -> None:
    """Run the training, or with `--multirun` the sweep, that these overrides and Hydra flags describe."""
    sys.argv = ["edgewalk train", *arguments]  # Hydra reads them from nowhere else
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then raises its errors, instead of printing them at length
    with override_errors():
        hydra.main(f"pkg://{CONFIG_MODULE}", "config", version_base="1.3")(run_job)()


def run_job(composed: DictConfig) -> None:
    # A launcher sends this function to its worker by name, which imports this module and so the `by_budget` resolver.
    with one_line_errors():
        job = HydraConfig.get()
        overrides = list(job.overrides.task)
        if composed.study and composed.variant:
            overrides += study_plan(composed.study).models[composed.variant]
            composed = hydra.compose("config", overrides)
        settings = resolve(composed, overrides)
        if settings.skip_finished is None:
            settings = settings.replace(skip_finished=job.mode == RunMode.MULTIRUN)
        if not settings.parent:
            announce_data(settings)

        from edgewalk.training.procedure import train  # slow to import, and a bad setting should not wait for it

        train(settings)


def announce_data(settings: RunSettings) -> None:
    simulated = f"{BUILT_IN_DATA[settings.task]}: simulated data, not real scans (name yours with DATA= or data=)"
    tell(f"Training on {settings.data or simulated}")
