"""From a wheel and from a git URL, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT, result_of

pytestmark = pytest.mark.slow

SCRIPT = """
import edgewalk
print(round(edgewalk.segment("edgewalk-demo/scans/simulated-heart.nii.gz").ef_percent))
"""


def run(*command, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ran = subprocess.run(list(map(str, command)), cwd=cwd, env=inherited | environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def install_wheel(pip, folder):
    """`build` makes the wheel from a source archive, so that is tried too."""
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    copy = shutil.copytree(ROOT, folder / "copy", symlinks=True, ignore=ignored)
    run(sys.executable, "-m", "build", "-o", folder, copy, cwd=folder)
    run(pip, "install", "--no-deps", *folder.glob("*.whl"), cwd=folder)


def install_from_git(pip, folder):
    """Clone without symbolic links, as git does on Windows."""
    no_links = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.symlinks", "GIT_CONFIG_VALUE_0": "false"}
    run(pip, "install", "--no-deps", f"git+{ROOT.as_uri()}", cwd=folder, **no_links)


@pytest.mark.parametrize(("install", "task"), [(install_wheel, "lv"), (install_from_git, "cscr")])
def test_an_installed_copy_works(install, task, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    before = set(site.iterdir())
    install(tmp_path / "env/bin/pip", tmp_path)
    assert {path.name for path in set(site.iterdir()) - before if path.suffix != ".dist-info"} == {"edgewalk"}
    # The dependencies are gigabytes, so they are borrowed. A path in a .pth file does not bring the editable install along.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/edgewalk"
    assert str(site) in run(python, "-c", "import edgewalk.rl; print(edgewalk.rl.__file__)", cwd=tmp_path)

    run(command, "demo", cwd=tmp_path)
    ef = result_of(tmp_path / "edgewalk-demo/lv/simulated-heart")["ef_percent"]
    assert 20 < ef < 70
    run(command, "measure", "edgewalk-demo/scans/simulated-visit-1", "-o", "measured", cwd=tmp_path)
    summary = result_of(tmp_path / "measured/simulated-visit-1")["summary"]
    assert summary["mean_diameter_px"] == pytest.approx(380, abs=10)
    assert "Run:" in run(command, "train", "budget=smoke", f"task={task}", cwd=tmp_path)

    for own in ("networks", "rl", "baselines", "conf", "imaging", "datamodules"):
        (tmp_path / f"{own}.py").write_text("raise SystemExit('the module of the user was imported')")
    (tmp_path / "script.py").write_text(SCRIPT)
    assert int(run(python, "script.py", cwd=tmp_path)) == round(ef)
