import json
import pickle

import pytest
import torch
from conftest import configure

from edgewalk.models import SHIPPED
from imaging.errors import InputError
from lightning_modules.ilm import lesion_boxes
from lightning_modules.lv_training import model_settings
from networks.backbones import SHORT_NAMES
from networks.blocks import mixed_precision
from networks.ilm import AnchorIlm, decode_tips, encode_tips
from networks.resnets import FirstPNet
from pipelines.lv_model import LVModel


@pytest.mark.parametrize("name", ["tracer", "unet", "unetplusplus", "attention_unet", "fcn8s"])
def test_every_segmenter_takes_any_size_uses_all_its_weights_and_survives_saving(name, tmp_path):
    model, crops = LVModel(model_settings(configure(f"model={name}"), True)), torch.randn(2, 4, 46, 46)
    region = model.network(crops).region
    assert region.shape == (2, 2, 46, 46)
    region.sum().backward()
    assert all(parameter.grad is not None for parameter in model.network.parameters())
    model.save(tmp_path, {})
    loaded = LVModel.load(tmp_path)
    assert torch.allclose(loaded.network(crops).region, model.eval().network(crops).region, atol=0.01)


def test_the_published_first_p_net_gives_a_46_cell_map():
    with torch.no_grad(), mixed_precision(torch.device("cpu")):
        assert FirstPNet(64).eval()(torch.zeros(1, 4, 368, 368)).edge.shape == (1, 1, 46, 46)


@pytest.mark.parametrize("backbone", SHORT_NAMES)
def test_every_ilm_has_an_answer_for_each_anchor(backbone):
    found = AnchorIlm(backbone, 16)(torch.rand(2, 1, 64, 128) * 255)
    anchors = 4 * (8 * 16 + 4 * 8 + 2 * 4)
    assert [tuple(part.shape) for part in found] == [(2, anchors, 2), (2, anchors, 4), (2, anchors, 2, 2), (anchors, 4)]
    tips = torch.tensor([[20.0, 30], [90, 34]])
    assert torch.allclose(decode_tips(encode_tips(tips, found.anchors), found.anchors), tips, atol=1e-3)
    assert lesion_boxes(tips[None])[0, :3].tolist() == [55, 32, 78]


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
