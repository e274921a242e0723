import numpy as np
import pytest
import shapely
import torch
from lightning import Trainer
from support import configure
from support.scenes import ovals, wedges
from torch import nn

from edgewalk.baselines.gbcm import correct_tip
from edgewalk.cscr.model import CscrModel
from edgewalk.imaging.contours import distance_to_contour, largest_contour
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.tracers import GridTracer, RadialTracer
from edgewalk.rl.key_points import PAPER_OFFSETS, KeyPointSearch, settled
from edgewalk.rl.q_learning import td_loss
from edgewalk.rl.replay import Batch, Replay


def learn(network, environment, settings):
    module = DQNModule(network, environment, settings.replace(epochs=1, keep_best=False), 0, lambda _: {"score": 0})
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    Trainer(accelerator="cpu", max_epochs=1, **quiet).fit(module)


def tracing_error(tracer, examples):
    traces = tracer.trace(examples.crops, examples.maps, torch.ones(len(examples.crops), dtype=torch.bool), False)
    truths = [largest_contour(mask[0].numpy()) for mask in examples.masks]
    return np.mean([distance_to_contour(true, trace.cavity).mean() for trace, true in zip(traces, truths, strict=True)])


def test_the_default_tracer_learns_to_sub_pixel_accuracy():
    torch.manual_seed(0)
    tracer = RadialTracer(settings := configure("lv.agent.steps=700").lv.agent)
    assert tracing_error(tracer, ovals(16, 1)) > 1
    learn(tracer.network, tracer.training_environment([ovals(64, 0)]), settings)
    assert tracing_error(tracer, ovals(16, 1)) < 0.2


@pytest.mark.slow
def test_the_papers_tracer_learns():
    torch.manual_seed(0)
    overrides = ("lv.agent.steps=2000", "lv.agent.width=8", "lv.agent.prefill=2000", "lv.agent.target_period=50")
    tracer = GridTracer(settings := configure("preset=paper", "budget=quick", *overrides).lv.agent)
    untrained = tracing_error(tracer, ovals(16, 1))
    learn(tracer.network, tracer.training_environment([ovals(32, 0)]), settings.replace(anneal=True))
    assert tracing_error(tracer, ovals(16, 1)) < untrained / 2


def test_even_a_random_walk_is_a_simple_polygon_inside_the_outer_one():
    tracer, examples = RadialTracer(configure("lv.agent.test_epsilon=1.0").lv.agent), ovals(32, 2)
    for trace in tracer.trace(examples.crops, examples.maps, torch.ones(32, dtype=torch.bool), True):
        assert shapely.LinearRing(trace.cavity).is_simple
        assert shapely.Polygon(trace.outer).contains(shapely.Polygon(trace.cavity))
        assert (trace.cavity == trace.walk[-len(trace.cavity) :]).all()


@pytest.mark.parametrize(("preset", "steps", "limit"), [("default", 500, 1.5), ("paper", 600, 2.5)])
def test_key_point_agents_learn(preset, steps, limit):
    torch.manual_seed(0)
    overrides = [
        f"cscr.agent.{change}" for change in (f"steps={steps}", "width=8", "batch_size=32", "target_period=20")
    ]
    cscr = configure("task=cscr", f"preset={preset}", "budget=quick", "cscr.ilm.backbone=null", *overrides).cscr
    model, (windows, tips) = CscrModel(cscr.for_model()), wedges(8)
    agent = next(iter(model.agents.values()))
    learn(agent, KeyPointSearch(model.rules, windows, tips), cscr.agent)
    paths, lengths = model.walk(agent, windows, torch.arange(8), torch.tensor([[4, -4], [-4, 4]] * 4))
    assert (paths[:, -1] - tips).norm(dim=1).mean() < limit
    assert lengths.max() <= (10 if preset == "default" else 60)


def test_the_papers_key_point_rules():
    rules = configure("task=cscr", "preset=paper").cscr.agent.rules
    world = KeyPointSearch(rules, *wedges(1))
    offsets = world.position(world.training_start(500, torch.Generator())) - 72
    assert set(offsets.abs().flatten().tolist()) == set(PAPER_OFFSETS)
    state, left = (
        world.start(torch.zeros(2), torch.tensor([[2, 0], [4, 3]])),
        torch.tensor([rules.moves.index((-1, 0))] * 2),
    )
    moved = world.step(state, left)
    assert moved.terminal.tolist() == [True, False]
    assert world.rewards(state, moved.state).sum(1).tolist() == pytest.approx([1, 5 - 18**0.5])
    assert world.observe(state).shape == (2, 4, 32, 32)
    for _ in range(60):
        state = world.step(state, left).state
    assert (world.position(state)[:, 0] - 72).tolist() == [2 - 40, 4 - 40]


def test_the_q_value_stop_needs_two_level_windows():
    falling, level = -torch.arange(30.0) / 10, torch.ones(30)
    values = torch.stack([falling, level])
    assert [settled(values[:, :steps]).tolist() for steps in (15, 16, 17, 30)] == [[False, False]] * 2 + [
        [False, True]
    ] * 2


class Lookup(nn.Module):
    def __init__(self, values):
        super().__init__()
        self.values = torch.tensor([values])

    def forward(self, state):
        return self.values.expand(len(state), -1)

    observe = staticmethod(lambda state: state)


@pytest.mark.parametrize(
    ("double", "terminal", "wanted"), [(False, False, 1 + 0.5 * 8), (True, False, 1 + 0.5 * 2), (True, True, 1)]
)
def test_the_update_on_a_worked_case(double, terminal, wanted):
    batch = Batch(torch.zeros(1, 1), torch.tensor([0]), torch.ones(1), torch.zeros(1, 1), torch.tensor([terminal]))
    online = Lookup([-3.0, 4.0])
    loss, mean_q = td_loss(online, Lookup([8.0, 2.0]), online, batch, 0.5, double)
    assert (loss.item(), mean_q.item(), online.training) == ((wanted + 3) ** 2, -3, False)


def test_replay_keeps_the_newest_whole_transitions():
    replay = Replay(5, 1, torch.device("cpu"))
    for numbers in torch.arange(9.0).view(3, 3):
        replay.add(Batch(numbers[:, None], numbers.long(), -numbers, numbers[:, None] + 1, numbers > 7))
    batch = replay.sample(200, torch.Generator())
    assert set(batch.action.tolist()) == {4, 5, 6, 7, 8}
    assert (batch.following[:, 0] == 1 - batch.reward).all() and (batch.terminal == (batch.state[:, 0] == 8)).all()


@pytest.mark.parametrize("side", [0, 1])
def test_gbcm_moves_to_where_the_floor_begins(side):
    image = np.full((145, 145), 200, np.uint8)
    image[50:73, 72:] = 30
    image = np.ascontiguousarray(image[:, ::-1]) if side else image
    assert correct_tip(image, np.array([75.0, 70]), side, 30, 9) == pytest.approx([72, 72], abs=2)
    assert correct_tip(image, np.array([20.0, 20]), side, 30, 9).tolist() == [20, 20]
