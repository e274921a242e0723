"""Keeping a SQLite store usable after MLflow is upgraded, and after its folder is moved or copied."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import make_url

from edgewalk.errors import InputError

OTHER_SCHEMA = "out-of-date database schema"  # MLflow's words; the error has no type or code of its own
BUSY_TIMEOUT_SECONDS = 30


def sqlite_file(uri: str) -> Path | None:
    return Path(make_url(uri).database or "").resolve() if uri.startswith("sqlite:") else None


def open_upgraded(uri: str, database: Path) -> MlflowClient:
    """Open the store, after MLflow's own migration if an earlier MLflow wrote it. A copy of it as it was is kept."""
    try:
        return MlflowClient(uri)
    except MlflowException as error:
        if OTHER_SCHEMA not in str(error):
            raise
    backup = database.with_name(f"{database.name}.before-mlflow-{mlflow.__version__}")
    shutil.copyfile(database, backup)
    upgrade = subprocess.run([sys.executable, "-P", "-m", "mlflow", "db", "upgrade", uri], capture_output=True)
    if upgrade.returncode:
        backup.replace(database)
        raise InputError(
            f"{database}: MLflow {mlflow.__version__} cannot open it. If a later one wrote it: pip install -U mlflow"
        )
    return MlflowClient(uri)


def follow_folder(database: Path, artifact_root: Path, is_shared: bool) -> None:
    """Point the store at the artifacts in `artifact_root`. MLflow keeps whole paths, and has no call to change them.

    A store that `is_shared` may serve other folders too, so it follows only experiments whose files are here.
    """
    new_root = artifact_root.as_uri()
    with closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_SECONDS)) as connection, connection:
        stale = connection.execute(
            "SELECT experiment_id, artifact_location FROM experiments"
            " WHERE artifact_location LIKE ? AND artifact_location != ?",
            (f"file:%/{artifact_root.name}", new_root),
        )
        for experiment, old_root in stale.fetchall():
            old_folder = Path(url2pathname(urlparse(old_root).path))
            rows = connection.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", (experiment,))
            runs = [run_id for (run_id,) in rows]
            runs_here = {run_id for run_id in runs if (artifact_root / run_id).exists()}
            if is_shared and not runs_here:
                continue
            for run_id in runs:
                # A run whose files are only at the old place goes on using them there.
                if run_id in runs_here or not (old_folder / run_id).exists():
                    connection.execute(
                        "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE run_uuid = ?",
                        (old_root, new_root, run_id),
                    )
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new_root, experiment)
            )
