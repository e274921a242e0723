"""The geometric control, and the pin agent's environment."""

import pytest
import torch
from support import configure
from support.scenes import misdrawn_ovals

from edgewalk.lv.pin_scenes import shortfalls_removed, traced_contours, training_environment
from edgewalk.lv.pin_tracer import CAVITY_KIND, RIGHT_KIND, PinTracer
from edgewalk.rl.pin_curves import Pins, through_pins


@pytest.fixture(scope="module")
def settings():
    return configure("preset=biventricular").lv.pins


def test_the_control_meets_its_pins_and_fades_away_from_them():
    pins = Pins(
        torch.tensor([[0.0, 0.125, 0.5]]), torch.tensor([[26.0, 20.0, 50.0]]), torch.tensor([[True, True, False]])
    )
    (radii,) = through_pins(torch.full((1, 64), 20.0), pins)
    assert radii[[0, 8]].tolist() == pytest.approx([26, 20], abs=0.01)
    assert 26 > radii[-4] > radii[-8] > radii[32] > 20  # the third pin is not in use
    assert radii[32] < 21


def test_an_agent_that_never_moves_traces_the_control(settings):
    tracer = PinTracer(settings.replace(rules=settings.rules.replace(moves=[0.0]).plain()))
    scores = shortfalls_removed(tracer, [traced_contours(misdrawn_ovals(8, seed=0), CAVITY_KIND, 64)])
    assert scores["agent/removed_by_3"] == pytest.approx(scores["control/removed_by_3"], abs=1e-3)
    assert 0 < scores["control/removed_by_1"] < scores["control/removed_by_3"] < 1


@pytest.mark.parametrize("kind", [CAVITY_KIND, RIGHT_KIND])
def test_every_tensor_is_made_on_the_scenes_device(settings, kind):
    """Stands in for a GPU: a tensor that names no device lands on `meta`, and cannot be mixed with the rest."""
    examples = misdrawn_ovals(8, seed=0)
    tracer = PinTracer(settings)
    generator = torch.Generator().manual_seed(0)
    with torch.device("meta"):
        contours = traced_contours(examples, kind, settings.rules.rays)
        env = training_environment(settings.rules, [contours], generator)
        state = env.training_start(4, generator)
        next_state = env.step(state, tracer.network(env.observe(state)).argmax(dim=1)).next_state
        assert env.rewards(state, next_state).isfinite().all()
        assert shortfalls_removed(tracer, [contours])["control/removed_by_1"] > 0
