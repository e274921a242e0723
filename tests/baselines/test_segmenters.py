import pytest
import torch
from support import configure

from edgewalk.lv.model import LVModel
from edgewalk.models.model import Provenance


@pytest.mark.parametrize("name", ["tracer", "unet", "unetplusplus", "attention_unet", "fcn8s"])
def test_every_segmenter_takes_any_size_uses_all_its_weights_and_survives_saving(name, tmp_path):
    model = LVModel(configure().lv.for_model(name, has_walls=True))
    crops = torch.randn(2, 4, 46, 46)
    region = model.network(crops).region
    assert region.shape == (2, 2, 46, 46)

    region.sum().backward()
    assert all(parameter.grad is not None for parameter in model.network.parameters())

    model.save(tmp_path, Provenance())
    loaded = LVModel.load(tmp_path)
    assert torch.allclose(loaded.network(crops).region, model.eval().network(crops).region, atol=0.01)
