"""From `conf/` and a user's overrides to a run's settings, by way of Hydra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, get_args

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from edgewalk.errors import InputError, first_line, prefix_errors
from edgewalk.settings.overrides import named_values
from edgewalk.settings.rows import check_agreement, check_row, naming_keys
from edgewalk.settings.run import Budget, RunSettings, TaskName
from edgewalk.settings.sets import folders_in_variable
from edgewalk.settings.studies import StudyPlan, study_plan
from edgewalk.settings.trainability import check_trainable
from edgewalk.settings.unread import why_unread

CONFIG_MODULE = "edgewalk.conf"
CONFIG_NAME = "config"
BUDGETS = get_args(Budget)
TASK_GROUPS = get_args(TaskName)  # the folders of `conf/` that a preset chooses from


def _by_budget(*values: object, _root_: DictConfig) -> object:
    return values[BUDGETS.index(_root_.budget)]


OmegaConf.register_new_resolver("by_budget", _by_budget, replace=True)
OmegaConf.register_new_resolver("folders_in", folders_in_variable, replace=True)


class Job(NamedTuple):
    """One run of a command."""

    settings: RunSettings
    unread: dict[str, str]  # the user's keys that this run does not read, each with the reason


def compose(overrides: Sequence[str]) -> RunSettings:
    """Apply overrides such as `budget=full` to the files in `conf/`, and check them as `edgewalk train` does."""
    with composing():
        job = compose_job(overrides)
    check_all_read([job])
    return job.settings


@contextmanager
def composing() -> Iterator[None]:
    """Initialise Hydra outside `hydra.main`, as `compose_job` and `compose_values` need."""
    with override_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        yield


def compose_values(overrides: Sequence[str]) -> RunSettings:
    """Compose the settings and validate their values, without asking whether a run can follow them."""
    with override_errors():
        named = named_values(overrides)
        for group in TASK_GROUPS:
            if group in named:
                raise _not_a_group(group)
        composed = hydra.compose(CONFIG_NAME, list(overrides))
        if composed.budget not in BUDGETS:  # most other values depend on it
            raise InputError(f"budget={composed.budget} must be smoke, quick or full")
        settings = RunSettings.parse(OmegaConf.to_container(composed, resolve=True))
    return settings.replace(overridden=list(named))


def compose_job(overrides: Sequence[str]) -> Job:
    """Compose and check one run, which is a study's row if the overrides name a `study` and its `variant`."""
    named = named_values(overrides)
    study, variant = named.get("study"), named.get("variant")
    if study is None and variant is None:
        settings = compose_values(overrides)
        check_trainable(settings)
        return Job(settings, _unread(list(named), settings))
    if study is None or variant is None:
        raise InputError("study and variant go together, and `edgewalk study NAME --only MODEL` sets them")
    plan = study_plan(str(study), [str(variant)])
    with prefix_errors(f"study {study}, row {variant}"):
        return _compose_row(plan, str(variant), overrides)


def _compose_row(plan: StudyPlan, name: str, overrides: Sequence[str]) -> Job:
    """Apply the study's base, then the user's overrides, then the row's."""
    row = plan.models[name]
    with override_errors():
        base = named_values(plan.base)
        naming = naming_keys(plan)
    users = [override for override in overrides if not named_values([override]).items() <= base.items()]
    named = named_values(users)
    if asked := {key: value for key, value in named.items() if key in naming}:
        others = [override for override in users if naming.isdisjoint(named_values([override]))]
        check_agreement(asked, compose_values([*plan.base, *others, *row]))
    settings = compose_values([*plan.base, *users, *row])
    check_row(plan, settings)
    check_trainable(settings)
    replaced = set(plan.tuned) & set(named_values(row)) & set(named)
    return Job(settings, _unread(list(named), settings) | {key: f"{key} is set by the row {name}" for key in replaced})


def _unread(keys: Sequence[str], settings: RunSettings) -> dict[str, str]:
    return {key: reason for key in keys if (reason := why_unread(key, settings))}


def check_all_read(jobs: Sequence[Job]) -> None:
    """Refuse a key of the user's that none of a command's runs reads."""
    first, *others = jobs
    for key, reason in first.unread.items():
        if all(key in job.unread for job in others):
            raise InputError(f"none of these runs reads {key}: {reason}" if others else reason)


def _not_a_group(group: str) -> InputError:
    return InputError(f"{group} cannot be set as a whole; choose a preset=, or set its keys as {group}.KEY=VALUE")


@contextmanager
def override_errors() -> Iterator[None]:
    """Put Hydra's complaints, which run to many lines, into one."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group in TASK_GROUPS:
            raise _not_a_group(group) from error
        raise InputError(f"{group}={name} must be one of {', '.join(error.options or ())}") from error
    except OverrideParseException as error:
        raise InputError(f"{error.override} cannot be read as KEY=VALUE ({first_line(error)})") from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = first_line(error).rstrip(".")
        raise InputError(f"{cause}; `edgewalk train --cfg job` lists the settings") from error
