"""Where runs are kept, and how to get things back out."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from imaging.errors import InputError, first_line

FORMAT_VERSION = 1  # of a run's tags, metric keys and artifacts


def home() -> Path:
    """Holds the default store, its artifacts, checkpoints of unfinished runs and the cache."""
    return Path(os.environ.get("EDGEWALK_HOME") or "runs").resolve()


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{quote(str(home() / 'mlflow.db'))}?timeout=30"


def lock(name: str) -> FileLock:
    """Released by the system when its process dies."""
    (home() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "locks" / name)


def connect() -> MlflowClient:
    logging.getLogger("mlflow.store.db.utils").disabled = True  # it prints tracebacks of errors that it also raises
    with lock("store"):  # two processes creating the tables at once would break them
        return MlflowClient(tracking_uri())


def experiment_id(client: MlflowClient, name: str) -> str:
    with lock("store"):
        if experiment := client.get_experiment_by_name(name):
            return experiment.experiment_id
        served = tracking_uri().startswith("http")
        return client.create_experiment(name, None if served else (home() / "artifacts").as_uri())


def find_run(run_id: str) -> Run:
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (home() / "mlflow.db").exists():
        raise InputError(f"{run_id}: not a folder, and there is no tracking store in {home()} to look for such a run")
    try:
        return connect().get_run(run_id)
    except MlflowException as error:
        raise InputError(f"{run_id}: neither a folder nor a run in the tracking store ({first_line(error)})") from error


@contextmanager
def artifact(run_id: str, name: str) -> Iterator[Path]:
    """A temporary copy of a run's file or folder."""
    status = find_run(run_id).info.status
    with TemporaryDirectory() as folder:
        try:
            path = Path(connect().download_artifacts(run_id, name, folder))
        except (MlflowException, OSError) as error:
            raise InputError(f"run {run_id} is {status.lower()} and has no {name}") from error
        yield path
