"""`edgewalk study`: a table's runs under one parent, launched as a Hydra sweep."""

import subprocess
import sys
from collections.abc import Sequence

from edgewalk.console import tell
from edgewalk.datamodules.listing import listing_key
from edgewalk.errors import InputError
from edgewalk.evaluation.comparison import layout
from edgewalk.evaluation.comparison.query import query_runs
from edgewalk.evaluation.comparison.statistics import means_and_spreads
from edgewalk.settings.composition import check_all_read, compose_job, compose_values, composing
from edgewalk.settings.overrides import jobs_of_sweep
from edgewalk.settings.studies import StudyPlan, study_plan
from edgewalk.tracking import store
from edgewalk.tracking.runs import RunRequest, tracked_run
from edgewalk.training.launch import announce_data
from edgewalk.training.procedure import TASKS, data_tags
from edgewalk.training.task import Task

STUDY_KEYS = {"study", "variant", "parent"}


def run_study(name: str, overrides: Sequence[str], only: Sequence[str] | None) -> None:
    """Train the study's rows, or `only` some, skipping those that have finished. Then print and store its table."""
    plan = study_plan(name, only or ())
    rows = list(dict.fromkeys(only or plan.models))
    users_sweep = [override for override in overrides if override.startswith(f"{plan.sweep}=")]
    shared = [*plan.base, *(override for override in overrides if override not in users_sweep)]
    with composing():
        settings = compose_values(shared)
        if reserved := STUDY_KEYS.intersection(settings.overridden):
            raise InputError(f"{min(reserved)} is set by `edgewalk study` itself; --only chooses among its models")
        _check_rows(name, rows, shared, users_sweep or _first_of_sweep(plan))
    announce_data(settings)
    task = TASKS[settings.task](settings)  # prepares the data once, before the jobs race to it
    request = RunRequest(
        name=name,
        experiment=settings.experiment,
        params=settings.replace(study=name).experiment_values(),
        data_key=task.data_key,
        listing_key="".join(listing_key(folder, left_out=[store.home()]) for folder in settings.data_folders),
        tags=data_tags(task) | {"study": name},
    )
    with tracked_run(request, reopen=True) as parent:
        # Each key of a sweep varies faster than the one before, so neighbouring jobs train different networks.
        sweep = [f"parent='{parent.id}'", *_selecting(name, rows)]
        sweep += users_sweep or _default_sweep(plan, task)
        # In a process of its own, since Hydra and its launchers take over the one that they run in.
        jobs = subprocess.run([sys.executable, "-P", "-m", "edgewalk", "train", "--multirun", *shared, *sweep])
        if jobs.returncode:
            raise InputError(f"a run of study {parent.id} failed; the same command continues it")
        comparison = query_runs([parent.id], "test")
        parent.log_metrics(means_and_spreads(comparison))
        folder = store.home() / "studies" / parent.id
        layout.save(comparison, folder)
        parent.log_folder(folder, "comparison")
    print(layout.as_markdown(comparison))
    tell(f"Study: {parent.id}")
    tell(f"Table and plots: {folder}")


def _selecting(study: str, rows: Sequence[str]) -> list[str]:
    """Give the overrides that select these rows. Quotes keep a name such as 1e-3 from being read as a number."""
    return [f"study='{study}'", "variant=" + ",".join(f"'{row}'" for row in rows)]


def _check_rows(study: str, rows: Sequence[str], shared: Sequence[str], sweep: Sequence[str]) -> None:
    """Compose every row and every value of the sweep, so that none fails after others have trained."""
    first_value, *other_values = jobs_of_sweep(sweep)
    cases = [(row, first_value) for row in rows] + [(rows[0], value) for value in other_values]
    check_all_read([compose_job([*shared, *_selecting(study, [row]), *value]) for row, value in cases])


def _first_of_sweep(plan: StudyPlan) -> list[str]:
    """Stand in for the default sweep, whose values are not known until the data is read."""
    return [f"{plan.sweep}=1"] if plan.sweep else []


def _default_sweep(plan: StudyPlan, task: Task) -> list[str]:
    if plan.sweep is None:
        return []
    if plan.sweep == "fold":
        values = task.folds()
    else:
        available = min(task.patient_count("train", data_set) for data_set in task.sets)
        values = sorted({min(size, available) for size in plan.sizes})
    return [f"{plan.sweep}={','.join(map(str, values))}"]
