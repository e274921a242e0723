"""From `conf/` and a user's overrides to a run's settings, by way of Hydra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from edgewalk.errors import InputError, first_line
from edgewalk.settings.run import Budget, RunSettings

CONFIG_MODULE = "edgewalk.conf"
BUDGETS = get_args(Budget)


def _by_budget(*values: object, _root_: DictConfig) -> object:
    return values[BUDGETS.index(_root_.budget)]


OmegaConf.register_new_resolver("by_budget", _by_budget, replace=True)


def compose(overrides: Sequence[str]) -> RunSettings:
    """Apply overrides such as `budget=full` to the files in `conf/`."""
    with override_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        return resolve(hydra.compose("config", list(overrides)), overrides)


def resolve(composed: DictConfig, overrides: Sequence[str]) -> RunSettings:
    """Fill in the interpolations of what Hydra composed from these overrides, and validate it."""
    if composed.budget not in BUDGETS:  # most other values depend on it
        raise InputError(f"budget={composed.budget} must be smoke, quick or full")
    with override_errors():
        settings = RunSettings.parse(OmegaConf.to_container(composed, resolve=True))
    return settings.replace(overridden=[override.partition("=")[0].lstrip("+~") for override in overrides])


@contextmanager
def override_errors() -> Iterator[None]:
    """Put Hydra's complaints, which run to many lines, into one."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        raise InputError(f"{group}={name} must be one of {', '.join(error.options or ())}") from error
    except OverrideParseException as error:
        raise InputError(f"{error.override} cannot be read as KEY=VALUE ({first_line(error)})") from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = first_line(error).rstrip(".")
        raise InputError(f"{cause}; `edgewalk train --cfg job` lists the settings") from error
