import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support.pages import LAPTOP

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


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))

        def keep_local(route):
            if route.request.url.startswith(("file:", "http://127.0.0.1:")):
                return route.continue_()
            page.faults.append(route.request.url)
            route.abort()

        page.route("**/*", keep_local)
        yield page
