"""The schedule of a run that has first weights."""

from support import configure

from edgewalk.training.fine_tuning import for_fine_tuning
from edgewalk.training.first_weights import load_first_model


def tuned(*overrides, **first_has):
    settings = configure("init=shipped", "budget=quick", *overrides)
    first = load_first_model(settings)
    first.settings = first.settings.model_copy(update=first_has)
    return for_fine_tuning(first, settings)


def test_first_weights_get_a_gentler_and_shorter_schedule():
    lv = tuned().lv
    assert (lv.locator.learning_rate, lv.locator.steps, lv.agent.steps) == (0.001, 300, 1500)
    assert (lv.locator.small_hearts, lv.network.basal_repeats) == (0.12, 2)
    assert tuned("task=cscr").cscr.ilm.learning_rate == 0.0008
    assert tuned("budget=full").lv.network.steps == configure("budget=full").lv.network.steps


def test_what_is_named_stays_and_what_is_new_gets_the_whole_schedule():
    network = tuned("lv.network.learning_rate=0.005", "lv.network.steps=900").lv.network
    assert (network.learning_rate, network.steps) == (0.005, 900)
    whole = configure("budget=quick", "preset=biventricular").lv
    assert tuned("preset=biventricular").lv.pins == whole.pins
    assert tuned("preset=biventricular", right_ventricle=None).lv == whole
