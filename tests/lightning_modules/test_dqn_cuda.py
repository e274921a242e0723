import pytest
import torch
from support import configure
from support.scenes import misdrawn_ovals, ovals, wedges

from edgewalk.cscr.model import CscrModel
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.pin_scenes import traced_contours, training_environment
from edgewalk.lv.pin_tracer import CAVITY_KIND, PinTracer
from edgewalk.lv.tracers import Examples, GridTracer, RadialTracer
from edgewalk.networks.unet import Maps
from edgewalk.rl.key_points import KeyPointSearch
from edgewalk.rl.q_learning import td_loss

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def tracer_module(preset):
    settings = configure(f"preset={preset}").lv.agent
    tracer = GridTracer(settings) if preset == "paper" else RadialTracer(settings)
    crops, maps, masks = ovals(8, seed=0)
    maps = Maps(maps.region.cuda(), maps.edge.cuda(), maps.features.cuda())
    env = tracer.training_environment([Examples(crops.cuda(), maps, masks.cuda())])
    return DQNModule(tracer.network.cuda(), env, settings, seed=0, validate=lambda _: {})


def pin_module(_preset):
    settings = configure("preset=biventricular").lv.pins
    crops, maps, masks = misdrawn_ovals(8, seed=0)
    examples = Examples(crops.cuda(), Maps(maps.region.cuda(), maps.edge.cuda()), masks.cuda())
    contours = traced_contours(examples, CAVITY_KIND, settings.rules.rays)
    env = training_environment(settings.rules, [contours], torch.Generator("cuda").manual_seed(0))
    return DQNModule(PinTracer(settings).network.cuda(), env, settings, seed=0, validate=lambda _: {})


def key_point_module(preset):
    settings = configure("task=cscr", f"preset={preset}").cscr
    agent = next(iter(CscrModel(settings.for_model()).agents.values()))
    windows, tips = wedges(4)
    env = KeyPointSearch(settings.agent.rules, windows.cuda(), tips.cuda())
    return DQNModule(agent.cuda(), env, settings.agent, seed=0, validate=lambda _: {})


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("build_module", [tracer_module, pin_module, key_point_module])
def test_steps_and_updates_do_not_wait_for_the_gpu(build_module, preset):
    module = build_module(preset).eval()
    torch.cuda.set_sync_debug_mode("error")
    try:
        module.advance()
        batch = module.replay.sample(16, module.generator)
        loss, _ = td_loss(module.online, module.target, module.env, batch, discount=0.9, double=True)
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
    assert module.replay.rows.is_cuda
