import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from edgewalk.cli.main import main
from edgewalk.datamodules.simulation.files import phantom_cine

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test touches the developer's own runs or server."""
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["EDGEWALK_HOME"] = str(folder := tmp_path_factory.mktemp("home"))
    return folder


@pytest.fixture(autouse=True)
def plain_environment():
    """An outer make hands its variables down, and MLflow leaves its last store's address behind."""
    for name in ("MAKEFLAGS", "MFLAGS", "ARGS", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["edgewalk", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=int(ended.value.code or 0), out=out, err=err)

    return run


@pytest.fixture(scope="session")
def cine():
    voxels, labels, spacing = phantom_cine(seed=1001, phases=8, size=160)
    return SimpleNamespace(voxels=voxels, labels=labels, spacing=spacing)


@pytest.fixture(scope="session")
def real():
    if not os.environ.get("EDGEWALK_DATA"):
        pytest.skip("EDGEWALK_DATA names no folder")
    return Path(os.environ["EDGEWALK_DATA"])
