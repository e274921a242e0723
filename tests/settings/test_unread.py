import pytest
from support import configure

from edgewalk.errors import InputError

# The last override of each is the one that the run would not read.
UNREAD = {
    "lv.agent.grid.rewards=[Rd]": "lv.agent.grid.rewards needs lv.agent.walk=grid",
    "lv.agent={grid:{stride:3}}": "lv.agent.grid.stride needs lv.agent.walk=grid",
    "preset=paper lv.agent.radial.features=false": "lv.agent.radial.features needs lv.agent.walk=radial",
    "model=unet lv.network.widths=[8,16]": "lv.network.widths gives way to lv.baselines.unet.widths",
    "model=mean_shape lv.network.optimiser=muon": "gives way to lv.baselines.mean_shape.optimiser",
    "model=unet lv.network.architecture=fcn8s": "lv.network.architecture is decided by model=unet",
    "model=unet lv.agent.steps=20": "lv.agent.steps needs model=tracer",
    "lv.baselines.unet.step_share=1": "needs model=unet",
    "lv.folds=2": "lv.folds needs fold=",
    "data=scans lv.phantoms=9": "lv.phantoms is for the built-in scans",
    "label=2": "label needs data=",
    "cscr.ilm.backbone=resnet18": "cscr.ilm.backbone needs task=cscr",
    "task=cscr lv.agent.double=false": "lv.agent.double needs task=lv",
    "task=cscr data=scans wall_label=2": "wall_label needs task=lv",
    "task=cscr cscr.agents=false cscr.agent.double=false": "needs cscr.agents=true",
    "task=cscr cscr.gbcm_settings.resnet18.patch=5": "needs cscr.gbcm=true",
    "task=cscr cscr.gbcm=true cscr.gbcm_settings.resnet34.patch=5": "needs cscr.ilm.backbone=resnet34",
    "task=cscr cscr.ilm.channels=8": "needs a cscr.ilm.backbone",
    "task=cscr preset=paper cscr.ilm.widths=[8,8]": "needs cscr.ilm.backbone=null",
    "task=cscr preset=paper cscr.quick_steps.resnet18=50": "budget=quick",
    "lv=paper": "choose a preset=",
    "task=cscr cscr=paper": "choose a preset=",
    "variant=unet": "study and variant go together",
}


@pytest.mark.parametrize("command", UNREAD)
def test_an_override_that_would_change_nothing_is_refused(command):
    with pytest.raises(InputError, match=UNREAD[command]):
        configure(*command.split())


@pytest.mark.parametrize(
    "command",
    [
        "lv.agent.walk=grid lv.agent.grid.rewards=[Rd]",
        "model=unet lv.baselines.unet.widths=[8,16] lv.network.steps=8",
        "fold=1 lv.folds=2",
        "task=cscr cscr.gbcm=true cscr.gbcm_settings.resnet18.patch=5",
        "task=cscr preset=paper budget=quick cscr.quick_steps.resnet18=50",
        "task=cscr data=scans label=2 cscr.lesions_aside=0.2",
    ],
)
def test_the_same_keys_are_taken_where_they_are_read(command):
    assert {override.split("=")[0] for override in command.split()} <= set(configure(*command.split()).overridden)
