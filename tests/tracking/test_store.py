import shutil
import socket
from contextlib import closing
from pathlib import Path

import pytest

from edgewalk.errors import InputError
from edgewalk.tracking import store
from edgewalk.tracking.runs import RunRequest, tracked_run


def log_run(name):
    with tracked_run(RunRequest(name=name, experiment="e", params={"name": name}, data_key="", tags={})) as run:
        return run.id


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    store.connect()
    (folder / "runs").mkdir()
    shutil.copy(store.database(), folder / "runs")  # making a store takes seconds
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEWALK_HOME", str(folder / "runs"))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return folder, log_run("first")


@pytest.mark.parametrize("database", [None, "own.db"])
def test_a_copied_and_then_renamed_folder_keeps_to_itself(project, database, tmp_path, monkeypatch):
    original, first = project
    before = sorted(original.rglob("*"))

    def work_in(folder):
        monkeypatch.setenv("EDGEWALK_HOME", str(folder / "runs"))
        monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
        if database:
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / database}")
        new = log_run(folder.name)
        for run in (first, new):
            assert store.find_run(run).info.artifact_uri.startswith(folder.as_uri())
            with store.artifact(run, "config.yaml") as path:
                assert path.read_text().startswith("name:")

    copy = Path(shutil.copytree(original, tmp_path / "a copy"))
    if database:
        (copy / "runs/mlflow.db").rename(copy / database)
    work_in(copy)
    work_in(copy.rename(tmp_path / "renamed é"))
    assert sorted(original.rglob("*")) == before and not copy.exists()


def test_a_deleted_experiment():
    client = store.connect()
    deleted = store.experiment_id(client, "deleted")
    client.delete_experiment(deleted)
    with pytest.raises(InputError, match=f"'deleted' was deleted.*experiment=NAME.*restore -x {deleted}"):
        store.experiment_id(client, "deleted")


def test_a_busy_port(cli):
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        ran = cli("ui", "--port", taken.getsockname()[1])
    (line,) = ran.err.splitlines()
    assert ran.code == 1 and "in use" in line and "--port N" in line
