import subprocess

import pytest
from pydantic import ValidationError
from support import EDGEWALK, configure

from edgewalk.errors import InputError

BAD = {
    "lv.agent.dueling=no": "must be true or false",
    "lv.agent.dueling=1": "must be true or false",
    "lv.network.optimiser=sgd": "must be adam or muon",
    "lv.network.optimiser=Muon": "must be adam or muon",
    "lv.agent.discount=7": "must be a number from 0 to 1",
    "lv.agent.discount=true": "must be a number from 0 to 1",
    "lv.agent.walk=radail": "must be radial or grid",
    "lv.agent.grid.rewards=[Rd,Rx]": "must be a list of some of Rd, Re, Rp, each once",
    "lv.agent.grid.rewards=[Rd,Rd]": "must be a list of some of Rd, Re, Rp, each once",
    "lv.agent.grid.layers=scgp": "must be some of the letters SCGP, each once",
    "lv.agent.grid.patch=9": "must be a whole number of at least 17",
    "lv.agent.grid.iou_span=6": "must be a whole number from 1 to 5",
    "lv.agent.grid.signed_iou=1": "must be true or false",
    "lv.agent.epsilon=0.2": "must be two numbers from 0 to 1, such as [1.0,0.3]",
    "lv.network.steps=0": "must be a whole number of at least 1",
    "lv.network.steps=2.5": "must be a whole number of at least 1",
    "lv.network.learning_rate=nan": "must be a number above 0",
    "lv.network.architecture=unet": "must be compact for agent.walk=radial",
    "lv.baselines.mean_shape.optimiser=sgd": "must be adam or muon",
    "cscr.ilm.backbone=resnet19": "must be resnet18, resnet34, resnet50, mobilenet_v1 or mobilenet_v2",
    "cscr.agent.rules.view=contxt": "must be history or context",
    "cscr.drawn_retinas=1": "must be a whole number of at least 2",
    "model=vnet": "must be one of tracer, unet, unetplusplus, attention_unet, fcn8s, mean_shape",
    "preset=papr": "must be one of biventricular, default, paper",
    "budget=long": "must be smoke, quick or full",
    "task=brain": "must be lv or cscr",
    "seed=x": "must be a whole number from 0 to 2**63 - 1",
}


@pytest.mark.parametrize("override", BAD)
def test_a_bad_value_gets_its_key_and_what_is_allowed(override):
    with pytest.raises(InputError) as raised:
        configure(override)
    assert str(raised.value) == f"{override} {BAD[override]}"


@pytest.mark.parametrize("override", ["lv.agent.duelling=false", "+lv.agent.duelling=false", "lv.agent.duelling"])
def test_a_key_that_does_not_exist_is_named(override):
    with pytest.raises(InputError, match=r"lv\.agent\.duelling"):
        configure(override)


@pytest.mark.parametrize("override", ["lv.agent.walk=radail", "preset=papr", "sede=1"])
def test_the_command_says_it_in_one_line(override):
    ran = subprocess.run([*EDGEWALK, "train", override], capture_output=True, text=True)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1) and override.split("=")[0] in ran.stderr


def test_settings_cannot_be_changed():
    with pytest.raises(ValidationError, match="frozen"):
        configure().lv.agent.discount = 0.5


def test_numbers_are_hashed_as_they_were_written():
    agent = configure("lv.agent.radial.moves=[-1.6,0,1.0]", "lv.agent.discount=1").experiment_values()["lv"]["agent"]
    assert repr([agent["radial"]["moves"], agent["discount"]]) == "[[-1.6, 0, 1.0], 1]"


@pytest.mark.parametrize(("backbone", "steps"), [("resnet34", 900), ("null", 2500)])
def test_the_papers_quick_budget_follows_the_backbone(backbone, steps):
    settings = configure("task=cscr", "preset=paper", "budget=quick", f"cscr.ilm.backbone={backbone}")
    assert settings.cscr.ilm.steps == steps
