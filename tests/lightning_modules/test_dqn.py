"""Each agent learns in the one DQN loop."""

import numpy as np
import pytest
import torch
from lightning import Trainer
from support import configure
from support.scenes import misdrawn_ovals, ovals, wedges

from edgewalk.cscr.model import CscrModel
from edgewalk.imaging.contours import distance_to_contour, largest_contour
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.pin_scenes import shortfalls_removed, traced_contours, training_environment
from edgewalk.lv.pin_tracer import CAVITY_KIND, PinTracer
from edgewalk.lv.tracers import GridTracer, RadialTracer
from edgewalk.rl.key_points import KeyPointSearch


def fit(module):
    trainer = Trainer(
        accelerator="cpu",
        max_epochs=module.settings.epochs,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(module)


def learn(network, env, settings):
    settings = settings.replace(epochs=1, keep_best=False)
    fit(DQNModule(network, env, settings, seed=0, validate=lambda _: {"score": 0}))


def tracing_error(tracer):
    """Measure the mean distance in pixels from the true contours to the traces, on unseen ovals."""
    crops, maps, masks = ovals(16, seed=1)
    has_cavity = torch.ones(len(crops), dtype=torch.bool)
    traces = tracer.trace(crops, maps, has_cavity, walls=False)
    errors = []
    for trace, (cavity_mask, _) in zip(traces, masks, strict=True):
        true_contour = largest_contour(cavity_mask.numpy())
        errors.append(distance_to_contour(true_contour, trace.cavity).mean())
    return np.mean(errors)


def test_the_default_tracer_learns_to_sub_pixel_accuracy():
    torch.manual_seed(0)
    settings = configure("lv.agent.steps=700").lv.agent
    tracer = RadialTracer(settings)
    assert tracing_error(tracer) > 1
    learn(tracer.network, tracer.training_environment([ovals(64, seed=0)]), settings)
    assert tracing_error(tracer) < 0.2


def test_the_pin_agent_learns_what_geometry_cannot_know():
    """The networks draw too narrowly, and most where they are unsure, so one pin says where the whole border is."""
    torch.manual_seed(0)
    settings = configure("preset=biventricular", "lv.pins.steps=500").lv.pins
    tracer = PinTracer(settings)
    unseen = [traced_contours(misdrawn_ovals(32, seed=1), CAVITY_KIND, settings.rules.rays)]
    untrained = shortfalls_removed(tracer, unseen)
    assert untrained["agent/removed_by_1"] < untrained["control/removed_by_1"] < 0.7

    contours = traced_contours(misdrawn_ovals(128, seed=0), CAVITY_KIND, settings.rules.rays)
    learn(tracer.network, training_environment(settings.rules, [contours], torch.Generator().manual_seed(0)), settings)
    assert shortfalls_removed(tracer, unseen)["agent/removed_by_1"] > 0.8


@pytest.mark.slow
def test_the_papers_tracer_learns():
    torch.manual_seed(0)
    settings = configure("preset=paper", "budget=quick").lv.agent
    settings = settings.replace(steps=2000, width=8, prefill=2000, target_period=50, anneal=True)
    tracer = GridTracer(settings)
    untrained_error = tracing_error(tracer)
    learn(tracer.network, tracer.training_environment([ovals(32, seed=0)]), settings)
    assert tracing_error(tracer) < untrained_error / 2


@pytest.mark.parametrize(
    ("preset", "steps", "error_limit", "longest_walk"), [("default", 500, 1.5, 10), ("paper", 600, 2.5, 60)]
)
def test_key_point_agents_learn(preset, steps, error_limit, longest_walk):
    torch.manual_seed(0)
    settings = configure(
        "task=cscr",
        f"preset={preset}",
        "budget=quick",
        "cscr.ilm.backbone=null",
        f"cscr.agent.steps={steps}",
        "cscr.agent.width=8",
        "cscr.agent.batch_size=32",
        "cscr.agent.target_period=20",
    ).cscr
    model = CscrModel(settings.for_model())
    agent = next(iter(model.agents.values()))
    windows, tips = wedges(8)
    learn(agent, KeyPointSearch(settings.agent.rules, windows, tips), settings.agent)

    offsets = torch.tensor([[4, -4], [-4, 4]] * 4)
    paths, lengths = model.walk(agent, windows, torch.arange(8), offsets)
    assert (paths[:, -1] - tips).norm(dim=1).mean() < error_limit
    assert lengths.max() <= longest_walk


def test_the_best_epoch_is_kept_and_survives_a_checkpoint():
    settings = configure().lv.agent.replace(steps=15, epochs=3, keep_best=True)
    tracer = RadialTracer(settings)
    env = tracer.training_environment([ovals(4, seed=0)])
    scores = {1: 0.5, 2: 0.2, 3: 0.4}
    biases = {}

    def validate(epoch):
        biases[epoch] = tracer.network.advantage.bias.tolist()
        return {"score": scores[epoch]}

    module = DQNModule(tracer.network, env, settings, seed=0, validate=validate)
    fit(module)
    assert tracer.network.advantage.bias.tolist() == biases[2] != biases[3]

    checkpoint = {}
    module.on_save_checkpoint(checkpoint)
    assert set(checkpoint) == {"loop", "replay", "random"}
    assert set(checkpoint["loop"]) == {"state", "returns", "steps", "best"}
    assert set(checkpoint["loop"]["best"]) == {"score", "weights"}

    resumed = DQNModule(RadialTracer(settings).network, env, settings, seed=1, validate=validate)
    resumed.on_load_checkpoint(checkpoint)
    resumed.on_fit_end()
    assert (resumed.steps, resumed.best_score) == (15, 0.2)
    assert resumed.online.advantage.bias.tolist() == biases[2]
    assert torch.equal(resumed.advance(), module.advance())
