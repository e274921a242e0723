from typing import get_args

import pytest
import torch
from support import configure

from edgewalk.lightning_modules.ilm import lesion_boxes
from edgewalk.lv.model import LVModel
from edgewalk.models.model import Provenance
from edgewalk.networks.blocks import mixed_precision
from edgewalk.networks.ilm import AnchorIlm, decode_tips, encode_tips
from edgewalk.networks.resnets import FirstPNet
from edgewalk.settings.cscr import BackboneName


@pytest.mark.parametrize("name", ["tracer", "unet", "unetplusplus", "attention_unet", "fcn8s"])
def test_every_segmenter_takes_any_size_uses_all_its_weights_and_survives_saving(name, tmp_path):
    model, crops = LVModel(configure().lv.for_model(name, has_walls=True)), torch.randn(2, 4, 46, 46)
    region = model.network(crops).region
    assert region.shape == (2, 2, 46, 46)
    region.sum().backward()
    assert all(parameter.grad is not None for parameter in model.network.parameters())
    model.save(tmp_path, Provenance())
    loaded = LVModel.load(tmp_path)
    assert torch.allclose(loaded.network(crops).region, model.eval().network(crops).region, atol=0.01)


def test_the_published_first_p_net_gives_a_46_cell_map():
    with torch.no_grad(), mixed_precision(torch.device("cpu")):
        assert FirstPNet(64).eval()(torch.zeros(1, 4, 368, 368)).edge.shape == (1, 1, 46, 46)


@pytest.mark.parametrize("backbone", get_args(BackboneName))
def test_every_ilm_has_an_answer_for_each_anchor(backbone):
    found = AnchorIlm(backbone, 16)(torch.rand(2, 1, 64, 128) * 255)
    anchors = 4 * (8 * 16 + 4 * 8 + 2 * 4)
    assert [tuple(part.shape) for part in found] == [(2, anchors, 2), (2, anchors, 4), (2, anchors, 2, 2), (anchors, 4)]
    tips = torch.tensor([[20.0, 30], [90, 34]])
    assert torch.allclose(decode_tips(encode_tips(tips, found.anchors), found.anchors), tips, atol=1e-3)
    assert lesion_boxes(tips[None])[0, :3].tolist() == [55, 32, 78]
