"""`edgewalk train`: Hydra composes the settings, and in a sweep hands each job to its launcher."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import cast
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from edgewalk.console import one_line_errors, tell
from edgewalk.errors import InputError
from edgewalk.settings.composition import CONFIG_MODULE, CONFIG_NAME, check_all_read, compose_job, override_errors
from edgewalk.settings.overrides import jobs_of_sweep
from edgewalk.settings.run import RunSettings

BUILT_IN_DATA = {"lv": "a built-in cardiac phantom", "cscr": "a built-in drawn retina"}


def launch(arguments: Sequence[str]) -> None:
    """Run the training, or with `--multirun` the sweep, that these overrides and Hydra flags describe."""
    sys.argv = ["edgewalk train", *arguments]  # Hydra reads them from nowhere else
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then raises its errors, instead of printing them at length
    # Hydra 1.3 gives argparse a help text that is no string, which argparse refuses when it checks it.
    with override_errors(), patch.object(ArgumentParser, "_check_help"):
        hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(run_job)()


class CheckSweep(Callback):
    """Checks all the jobs of a sweep before the first starts. `conf/config.yaml` hands it to Hydra."""

    def on_multirun_start(self, config: DictConfig, **_: object) -> None:
        if config.parent:  # `edgewalk study` has checked its own
            return
        with one_line_errors(), override_errors():  # Hydra would turn an exception into a warning, and go on
            overrides = OmegaConf.to_container(config.hydra.overrides.task)  # with their interpolations as typed
            check_all_read([compose_job(job) for job in jobs_of_sweep(cast(list[str], overrides))])


def run_job(_composed: DictConfig) -> None:
    """Train one job. Its settings are composed again, as a study's row adds overrides of its own."""
    # A launcher sends this function to its worker by name, which imports this module and so the `by_budget` resolver.
    with one_line_errors():
        launched = HydraConfig.get()
        if launched.job.config_name != CONFIG_NAME:
            raise InputError("--config-name is not read; choose a preset= and give overrides")
        in_sweep = launched.mode == RunMode.MULTIRUN
        job = compose_job(cast(list[str], OmegaConf.to_container(launched.overrides.task)))
        if not in_sweep:  # there, it is enough that some job reads a key
            check_all_read([job])
        settings = job.settings
        if settings.skip_finished is None:
            settings = settings.replace(skip_finished=in_sweep)
        if not settings.parent:
            announce_data(settings)

        from edgewalk.training.procedure import train  # slow to import, and a bad setting should not wait for it

        train(settings)


def announce_data(settings: RunSettings) -> None:
    simulated = f"{BUILT_IN_DATA[settings.task]}: simulated data, not real scans (name yours with DATA= or data=)"
    tell(f"Training on {' and '.join(map(str, settings.data_folders)) or simulated}")
