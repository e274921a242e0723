"""From a wheel and from a git URL, in a new environment outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT, result_of

pytestmark = pytest.mark.slow


def run(*command, cwd):
    ran = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works(source, tmp_path):
    if source == "wheel":
        ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
        run(
            sys.executable,
            "-m",
            "build",
            "--wheel",
            "-o",
            tmp_path,
            shutil.copytree(ROOT, tmp_path / "copy", ignore=ignored),
            cwd=tmp_path,
        )
    package = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    # The dependencies are gigabytes, so they are borrowed. A path in a .pth file does not bring the editable install along.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    run(tmp_path / "env/bin/pip", "install", "--no-deps", package, cwd=tmp_path)
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in run(
        tmp_path / "env/bin/python", "-c", "import edgewalk.rl; print(edgewalk.rl.__file__)", cwd=tmp_path
    )

    command = tmp_path / "env/bin/edgewalk"
    run(command, "demo", cwd=tmp_path)
    assert 20 < result_of(tmp_path / "edgewalk-demo/lv/simulated-heart")["ef_percent"] < 70
    run(command, "measure", "edgewalk-demo/scans/simulated-visit-1", "-o", "measured", cwd=tmp_path)
    assert result_of(tmp_path / "measured/simulated-visit-1")["summary"]["mean_diameter_px"] == pytest.approx(
        380, abs=10
    )
    assert "Run:" in run(
        command, "train", "budget=smoke", f"task={'lv' if source == 'wheel' else 'cscr'}", cwd=tmp_path
    )
