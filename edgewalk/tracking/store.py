"""Where runs are kept, and how to get things back out."""

import logging
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, Run
from mlflow.exceptions import MlflowException

from edgewalk.errors import InputError, first_line
from edgewalk.files import check_format_version
from edgewalk.tracking import migration

FORMAT_VERSION = 1  # of a run's tags, metric keys and artifacts
PARENT_TAG = "mlflow.parentRunId"
ASKED_AGAIN_TAG = "asked_again_ms"  # when a command last wanted this run's settings
MOST_RUNS_IN_A_STUDY = 5000


def home() -> Path:
    """Give the folder that holds the default store, its artifacts, checkpoints of unfinished runs and the cache."""
    return Path(os.environ.get("EDGEWALK_HOME") or "runs").resolve()


def database() -> Path:
    return home() / "mlflow.db"


def artifact_root() -> Path:
    return home() / "artifacts"


def _default_uri() -> str:
    return f"sqlite:///{quote(str(database()))}?timeout=30"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _default_uri()


def is_server() -> bool:
    return tracking_uri().startswith("http")


def lock(name: str) -> FileLock:
    """Make a lock that all runs in `home` share. The system releases it when its process dies."""
    folder = home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / name)


def connect() -> MlflowClient:
    """Open the store. The default one is first brought up to date with MLflow, and any in SQLite with a move."""
    logging.getLogger("mlflow.store.db.utils").disabled = True  # it prints tracebacks of errors that it also raises
    uri = tracking_uri()
    with lock("store"):  # two processes creating the tables at once would break them
        file = migration.sqlite_file(uri)
        is_default = file == database()
        client = migration.open_upgraded(uri, database()) if is_default else MlflowClient(uri)
        if file and file.is_file():
            migration.follow_folder(file, artifact_root(), is_shared=not is_default)
        return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """Find the experiment, or create it."""
    with lock("store"):
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            return client.create_experiment(name, None if is_server() else artifact_root().as_uri())
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        raise InputError(
            f"the experiment {name!r} was deleted, and MLflow keeps its name; train with another experiment=NAME, "
            f"or restore it: {_restore_command(experiment.experiment_id)}"
        )
    return experiment.experiment_id


def _restore_command(experiment: str) -> str:
    command = f"{shlex.quote(sys.executable)} -m mlflow experiments restore -x {experiment}"
    if tracking_uri() != _default_uri():
        return command  # the user's own address is set already, and may hold a password
    return f"MLFLOW_TRACKING_URI={shlex.quote(_default_uri())} {command}"


def find_run(run_id: str) -> Run:
    if tracking_uri() == _default_uri() and not database().exists():
        raise InputError(f"{run_id}: not a folder, and there is no tracking store in {home()} to look for such a run")
    client = connect()
    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        raise InputError(f"{run_id}: neither a folder nor a run in the tracking store ({first_line(error)})") from error
    version = run.data.tags.get("format_version", "")
    check_format_version(f"run {run_id}", int(version) if version.isdecimal() else None, FORMAT_VERSION)
    return run


def children_of(parent: Run) -> list[Run]:
    query = f"tags.`{PARENT_TAG}` = '{parent.info.run_id}'"
    return connect().search_runs([parent.info.experiment_id], query, max_results=MOST_RUNS_IN_A_STUDY)


@contextmanager
def artifact(run_id: str, name: str) -> Iterator[Path]:
    """Yield a temporary copy of a run's file or folder."""
    status = find_run(run_id).info.status
    with TemporaryDirectory() as folder:
        try:
            path = Path(connect().download_artifacts(run_id, name, folder))
        except (MlflowException, OSError) as error:
            raise InputError(f"run {run_id} is {status.lower()} and has no {name}") from error
        yield path
