"""The pin agent's stage."""

import pytest
import torch
from support import configure

from edgewalk.errors import InputError
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import load_model
from edgewalk.models.model import Provenance
from edgewalk.tracking import store
from edgewalk.training.procedure import train


def test_only_the_biventricular_tracer_has_one():
    assert configure().lv.for_model("tracer", has_walls=True).pins is None
    lv = configure("preset=biventricular").lv
    assert lv.for_model("tracer", has_walls=True).pins == lv.pins is not None
    assert lv.for_model("unet", has_walls=True).pins is None


def test_it_is_trained_alone_onto_a_model_that_has_none(tmp_path):
    overrides = ["preset=biventricular", "lv.pins.alone=true"]
    with pytest.raises(InputError, match="needs init="):
        configure(*overrides)
    without = configure("preset=biventricular", "lv.pins=null").lv.for_model("tracer", has_walls=True)
    LVModel(without).save(tmp_path, Provenance())

    with pytest.raises(InputError, match="other conventions or contours"):
        train(configure(*overrides, f"init={tmp_path}", "lv.right_ventricle=null"))

    run = train(configure(*overrides, f"init={tmp_path}"))
    first, trained = (load_model(LVModel, model, "cpu") for model in (tmp_path, run))
    assert trained.pin_tracer is not None
    assert all(torch.equal(trained.state_dict()[name], tensor) for name, tensor in first.state_dict().items())
    stages = {key.split("/")[1] for key in store.find_run(run).data.metrics if key.startswith("training/")}
    assert stages == {"pin_agent"}
