import pytest
import torch
from support import configure
from support.scenes import ovals, wedges

from edgewalk.cscr.model import CscrModel
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.tracers import Examples, GridTracer, RadialTracer
from edgewalk.networks.unet import Maps
from edgewalk.rl.key_points import KeyPointSearch
from edgewalk.rl.q_learning import td_loss

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("task", ["lv", "cscr"])
def test_steps_and_updates_do_not_wait_for_the_gpu(task, preset):
    config = getattr(configure(f"task={task}", f"preset={preset}"), task)
    if task == "lv":
        tracer, (crops, maps, masks) = (GridTracer if preset == "paper" else RadialTracer)(config.agent), ovals(8, 0)
        network = tracer.network.cuda()
        world = tracer.training_environment([Examples(crops.cuda(), Maps(*(one.cuda() for one in maps)), masks.cuda())])
    else:
        model = CscrModel(config.for_model()).cuda()
        network, world = (
            next(iter(model.agents.values())),
            KeyPointSearch(model.rules, *(one.cuda() for one in wedges(4))),
        )
    module = DQNModule(network, world, config.agent, 0, dict).eval()
    torch.cuda.set_sync_debug_mode("error")
    try:
        module.advance()
        loss, _ = td_loss(network, module.target, world, module.replay.sample(16, module.generator), 0.9, True)
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite() and module.replay.rows.is_cuda
