import json
import pickle
import shutil

import pytest

from edgewalk.errors import InputError
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import SHIPPED


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_strangers_model_runs_no_code(tmp_path):
    (tmp_path / "model.json").write_bytes((SHIPPED / "lv" / "model.json").read_bytes())
    (tmp_path / "weights.safetensors").write_bytes(pickle.dumps(Payload(tmp_path / "ran")))
    with pytest.raises(InputError, match="damaged"):
        LVModel.load(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "newer edgewalk"), ({"task": "cscr"}, "cscr task")]
)
def test_the_wrong_model_is_named_as_such(change, message, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(json.loads((SHIPPED / "lv" / "model.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        LVModel.load(tmp_path)


def test_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 20e6


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("dueling", "no", "agent.dueling=no must be true or false"),
        ("walk", "radail", "agent.walk=radail must be radial or grid"),
    ],
)
def test_a_bad_setting_in_a_model_is_named(key, value, message, tmp_path):
    description = json.loads((SHIPPED / "lv" / "model.json").read_text())
    description["settings"]["agent"][key] = value
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match=f"model.json: {message}"):
        LVModel.load(tmp_path)


@pytest.mark.parametrize(("part", "widths"), [("locator", [16, 32]), ("network", [16, 48, 64, 96, 64])])
def test_settings_that_do_not_match_the_weights_are_named(tmp_path, part, widths):
    folder = shutil.copytree(SHIPPED / "lv", tmp_path / "model")
    description = json.loads((folder / "model.json").read_text())
    description["settings"][part]["widths"] = widths
    (folder / "model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match=f"describe other networks than weights.safetensors holds .{part}"):
        LVModel.load(folder)
