"""One MLflow run across all stages of a training, found again by its settings so that it can be continued."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import yaml
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from edgewalk.console import tell
from edgewalk.files import fingerprint
from edgewalk.settings.run import HARDWARE_KEYS, Accelerator
from edgewalk.tracking import store


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The run that a command wants. Its `params`, hardware aside, and its `data_key` tell it from any other."""

    name: str
    experiment: str
    params: dict[str, Any]  # plain, nested values
    data_key: str  # of the data's content
    listing_key: str = ""  # of its files' names and times
    tags: Mapping[str, object]
    parent: str | None = None
    headline: str | None = None  # the score that is copied to `headline/`

    @property
    def key(self) -> str:
        params = {name: value for name, value in self.params.items() if name not in HARDWARE_KEYS}
        return fingerprint(params, self.data_key)

    @property
    def data_key_by_run_key(self) -> dict[str, str]:
        """List the keys that the run may be stored under. Runs of release 0.2.0 are keyed by hardware and listing."""
        earlier = [fingerprint(self.params | {"accelerator": one}, self.listing_key) for one in get_args(Accelerator)]
        return {self.key: self.data_key} | dict.fromkeys(earlier, self.listing_key)


class TrackedRun:
    def __init__(self, client: MlflowClient, run_id: str, data_key: str, finished: bool) -> None:
        self.client = client
        self.id = run_id
        self.data_key = data_key  # the one that it was started with, which its checkpoints are kept under
        self.finished = finished  # before this command began, so there is nothing to do

    def log_metrics(self, metrics: Mapping[str, float], prefix: str = "") -> None:
        """Log those that are finite."""
        now = _now_ms()
        known = [Metric(prefix + key, float(value), now, 0) for key, value in metrics.items() if np.isfinite(value)]
        self.client.log_batch(self.id, known)

    def log_params(self, params: dict[str, Any]) -> None:
        """MLflow lets no parameter change, so a run that goes on with other hardware keeps its first."""
        flat = pd.json_normalize(params).iloc[0].to_dict()
        logged = self.client.get_run(self.id).data.params
        new = [Param(key, str(value)) for key, value in flat.items() if key not in logged]
        self.client.log_batch(self.id, params=new)
        self.client.log_text(self.id, yaml.safe_dump(params, sort_keys=False), "config.yaml")

    def log_headline(self, metric: str | None) -> None:
        """Copy the main test score, or NaN while there is none."""
        if metric:
            scores = self.client.get_run(self.id).data.metrics
            self.client.log_metric(self.id, f"headline/{metric}", scores.get(f"test/{metric}", np.nan))

    def log_picture(self, picture: np.ndarray, name: str) -> None:
        self.client.log_image(self.id, picture, f"pictures/{name}.png")

    def log_table(self, table: pd.DataFrame, name: str) -> None:
        self.client.log_text(self.id, table.to_csv(index=False, float_format="%.6g"), f"scores/{name}.csv")

    def log_file(self, path: Path, into: str) -> None:
        self.client.log_artifact(self.id, str(path), into)

    def log_folder(self, folder: Path, name: str) -> None:
        self.client.log_artifacts(self.id, str(folder), name)

    def set_tag(self, key: str, value: object) -> None:
        self.client.set_tag(self.id, key, value)


@contextmanager
def tracked_run(request: RunRequest, *, skip_finished: bool = False, reopen: bool = False) -> Iterator[TrackedRun]:
    """Continue the requested run if it is unfinished, or start it, and set its status when the block ends.

    A finished run is started afresh, unless `skip_finished` yields it as it is or `reopen` continues it.
    """
    client = store.connect()
    experiment = store.experiment_id(client, request.experiment)
    with store.lock(request.key):
        found = _find(client, experiment, request)
        run = None
        if found:
            finished = found.info.status == "FINISHED" and not reopen
            data_key = request.data_key_by_run_key[found.data.tags["config_key"]]
            run = TrackedRun(client, found.info.run_id, data_key, finished)
            run.set_tag(store.ASKED_AGAIN_TAG, _now_ms())
        if run and run.finished and skip_finished:
            yield run
            return
        if run and not run.finished:
            client.update_run(run.id, "RUNNING")
            tell(f"Continuing run {run.id}.")
        else:
            run = _start(client, experiment, request)
        try:
            run.log_params(request.params)
            run.log_headline(request.headline)  # MLflow's compare page opens on the metric that was logged first
            yield run
            run.log_headline(request.headline)
        except BaseException as error:
            client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client.set_terminated(run.id, "FINISHED")


def _find(client: MlflowClient, experiment: str, request: RunRequest) -> Run | None:
    """Find the latest run that was started for this request."""
    for key in request.data_key_by_run_key:
        if found := client.search_runs([experiment], f"tags.config_key = '{key}'", max_results=1):
            return found[0]
    return None


def _start(client: MlflowClient, experiment: str, request: RunRequest) -> TrackedRun:
    tags = {**request.tags, "config_key": request.key, "format_version": store.FORMAT_VERSION, **_source_tags()}
    if request.parent:
        tags[store.PARENT_TAG] = request.parent
    run = client.create_run(experiment, tags={key: str(value) for key, value in tags.items()}, run_name=request.name)
    return TrackedRun(client, run.info.run_id, request.data_key, finished=False)


def _source_tags() -> dict[str, str]:
    """Name the code that is running: its version and, in a checkout, its commit."""
    tags = {"edgewalk_version": version("edgewalk")}
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(describe, cwd=checkout, capture_output=True, text=True).stdout
        tags["mlflow.source.git.commit"] = commit.strip()
    return tags


def _now_ms() -> int:
    return int(time.time() * 1000)
