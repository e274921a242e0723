"""One MLflow run across all stages of a training."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from lightning.pytorch.loggers import MLFlowLogger
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from datamodules.cache import digest
from lightning_modules import store

Config = dict[str, Any]
# These say where or how fast a run happens, not what it computes.
RUNTIME_KEYS = ("data", "workers", "skip_finished", "stage_scope")
HEADLINE_SCORES = {"lv": "f_measure", "cscr": "aed"}
ASKED_AGAIN = "asked_again_ms"  # a tag: when a command last wanted this run's configuration


class StageLogger(MLFlowLogger):
    LOGGER_JOIN_CHAR = "/"

    def finalize(self, status: str = "success") -> None:
        """The end of a stage is not the end of the run; `tracked_run` alone sets the status."""


class TrackedRun:
    def __init__(self, client: MlflowClient, run_id: str, finished: bool) -> None:
        self.client, self.id, self.finished = client, run_id, finished

    def logger(self, stage: str) -> StageLogger:
        # MLflow lists metrics by name, and with this prefix the test scores come before the curves.
        return StageLogger(tracking_uri=store.tracking_uri(), run_id=self.id, prefix=f"training/{stage}")

    def log_metrics(self, metrics: Mapping[str, float], prefix: str = "", step: int = 0) -> None:
        now = int(time.time() * 1000)
        known = [Metric(prefix + key, float(value), now, step) for key, value in metrics.items() if np.isfinite(value)]
        self.client.log_batch(self.id, known)

    def log_headline(self, metric: str) -> None:
        """A copy of the main test score, or NaN while there is none."""
        scores = self.client.get_run(self.id).data.metrics
        self.client.log_metric(self.id, f"headline/{metric}", scores.get(f"test/{metric}", np.nan))

    def log_picture(self, picture: np.ndarray, name: str) -> None:
        self.client.log_image(self.id, picture, f"pictures/{name}.png")

    def log_table(self, table: pd.DataFrame, name: str) -> None:
        self.client.log_text(self.id, table.to_csv(index=False, float_format="%.6g"), f"scores/{name}.csv")


@contextmanager
def tracked_run(
    config: Config, data_key: str, name: str, tags: Mapping[str, object], reopen: bool = False
) -> Iterator[TrackedRun]:
    """Continue the run with this configuration and data if it is unfinished or `reopen` is set; else start one."""
    shared = {key: value for key, value in config.items() if key not in RUNTIME_KEYS}
    key, client = digest(shared, data_key), store.connect()
    experiment = store.experiment_id(client, config["experiment"])
    with store.lock(key):
        earlier = client.search_runs([experiment], f"tags.config_key = '{key}'", max_results=1)
        finished = bool(earlier) and earlier[0].info.status == "FINISHED" and not reopen
        if earlier:
            client.set_tag(earlier[0].info.run_id, ASKED_AGAIN, int(time.time() * 1000))
        if finished and config["skip_finished"]:
            yield TrackedRun(client, earlier[0].info.run_id, finished=True)
            return
        if earlier and not finished:
            run_id = earlier[0].info.run_id
            client.update_run(run_id, "RUNNING")
            print(f"Continuing run {run_id}.", flush=True)
        else:
            parent = {"mlflow.parentRunId": config["parent"]} if config["parent"] else {}
            common = {"config_key": key, "format_version": store.FORMAT_VERSION, **_source(), **parent}
            run_id = client.create_run(
                experiment, None, {k: str(v) for k, v in {**tags, **common}.items()}, name
            ).info.run_id
        try:
            flat = pd.json_normalize(shared).iloc[0].to_dict()
            client.log_batch(run_id, params=[Param(key, str(value)) for key, value in flat.items()])
            client.log_text(run_id, yaml.safe_dump(shared, sort_keys=False), "config.yaml")
            run = TrackedRun(client, run_id, finished=False)
            headline = None if "study" in tags else HEADLINE_SCORES[str(tags["task"])]
            if headline:  # MLflow's compare page opens on the metric that was logged first
                run.log_headline(headline)
            yield run
            if headline:
                run.log_headline(headline)
        except BaseException as error:
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client.set_terminated(run_id, "FINISHED")


def _source() -> dict[str, str]:
    root, source = Path(__file__).parents[1], {"edgewalk_version": version("edgewalk")}
    if (root / ".git").exists() and shutil.which("git"):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        source["mlflow.source.git.commit"] = subprocess.run(
            describe, cwd=root, capture_output=True, text=True
        ).stdout.strip()
    return source
