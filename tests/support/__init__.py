"""What several test modules share. Test modules never import each other."""

import json
import sys
from pathlib import Path

from edgewalk.settings.composition import compose

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored"
EDGEWALK = [sys.executable, "-m", "edgewalk"]


def configure(*overrides):
    return compose(["budget=smoke", "accelerator=cpu", *overrides])


def result_of(folder):
    return json.loads((folder / "result.json").read_text())
