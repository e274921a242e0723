import pytest
import torch
from support import configure

from edgewalk.errors import InputError
from edgewalk.lv.model import NETWORKS
from edgewalk.networks.unet import CROP_PLANES
from edgewalk.settings.composition import compose_values, composing
from edgewalk.settings.lv import LVModelSettings
from edgewalk.settings.trainability import check_trainable

UNTRAINABLE = {
    "lv.network.epochs=9": "lv.network.steps=4 must be at least 9 .* or set lv.network.epochs=4",
    "budget=full lv.locator.steps=3": "or set lv.locator.epochs=3",
    "task=cscr cscr.ilm.epochs=5": "cscr.ilm.steps=4 must be at least 5",
    "lv.agent.epochs=3": "lv.agent.steps=10 must be at least 15 .* or set lv.agent.epochs=2",
    "lv.agent.update_every=1000": "must be at most lv.agent.steps=10",
    "lv.agent.replay=1": "must be at least lv.agent.prefill=2000 and lv.agent.batch_size=256",
    "task=cscr cscr.agent.replay=100 cscr.agent.prefill=0": "must be at least cscr.agent.batch_size=128$",
    "preset=paper lv.agent.grid.homing_after=1000": "must be below lv.agent.grid.max_steps=300",
    "preset=paper lv.agent.batch_size=1": "raise it or lv.agent.grid.patch",
    "lv.network.batch_size=1 lv.crop.size=16": "lv.network.batch_size=1 must be at least 2 .* lv.crop.size",
    "devices=2 lv.locator.batch_size=2 lv.locator.patch=16": "lv.locator.batch_size=2 must be at least 4",
    "task=cscr cscr.ilm.batch_size=1 cscr.ilm.crop=[32,32]": "raise it or cscr.ilm.crop",
    "model=attention_unet lv.baselines.attention_unet.widths=[1,1]": "attention_unet.widths must be at least 2",
    "task=cscr cscr.gbcm=true ~cscr.gbcm_settings.resnet18": "cscr.gbcm_settings.resnet18 is missing",
}


@pytest.mark.parametrize("command", UNTRAINABLE)
def test_settings_that_disagree_are_refused(command):
    with pytest.raises(InputError, match=UNTRAINABLE[command]):
        configure(*command.split())


def test_a_stored_model_opens_whatever_its_schedule():
    stored = configure().lv.for_model("tracer", has_walls=True).plain()
    stored["network"]["epochs"] = 9
    stored["agent"]["replay"] = 1
    assert LVModelSettings.parse(stored).agent.replay == 1


def test_steps_are_rounded_up_to_equal_epochs():
    lv = configure("budget=full", "lv.locator.steps=4000", "lv.agent.steps=6500").lv
    assert (lv.locator.steps_taken, lv.agent.steps_taken, lv.network.steps_taken) == (4004, 6520, 9000)


@pytest.mark.parametrize("model", ["tracer", "attention_unet", "fcn8s", "unet"])
def test_a_crop_is_refused_exactly_where_its_network_fails(model):
    widths = "lv.network.widths" if model == "tracer" else f"lv.baselines.{model}.widths"
    levels = 5 if model == "unet" else 6
    with composing():
        settings = compose_values([f"model={model}", f"{widths}={[8] * levels}", "lv.network.batch_size=1"])
    network = NETWORKS["compact" if model == "tracer" else model](settings.lv.for_model(model, has_walls=True), 4)
    for size in (16, 31, 32, 33, 63, 64, 65):
        sized = settings.replace(lv=settings.lv.replace(crop={"size": size, "located": True}))
        try:
            network(torch.zeros(1, CROP_PLANES, size, size))
        except ValueError, RuntimeError:
            with pytest.raises(InputError, match=r"lv\.crop\.size"):
                check_trainable(sized)
        else:
            check_trainable(sized)
