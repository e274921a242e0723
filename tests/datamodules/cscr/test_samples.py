import numpy as np
from support import configure

from edgewalk.datamodules.cscr.complications import with_hole
from edgewalk.datamodules.cscr.samples import DenseSamples
from edgewalk.datamodules.cscr.scenes import SceneSource
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina


def images_from_a_new_source(numbers):
    source = SceneSource(real=[], seeds=[drawn_retina(0)], real_share=0.4, seed=0, reuse=True)
    samples = DenseSamples(source, configure("task=cscr", "cscr.ilm.crop=[128,128]").cscr.ilm, length=0)
    return {number: samples[number]["image"].tobytes() for number in numbers}


def test_reused_scenes_do_not_depend_on_the_order_of_samples():
    numbers = [*range(20), *range(300, 310)]  # from two rounds
    forwards = images_from_a_new_source(numbers)
    backwards = images_from_a_new_source(reversed(numbers))
    assert forwards == backwards
    assert len(set(forwards.values())) > 25


def test_the_agents_views_are_aimed_at_the_tip_that_shows():
    scene = simulate(drawn_retina(3), np.random.default_rng(9), [(660.0, 900.0)])
    source = SceneSource(real=[[scene]], seeds=[], real_share=1, seed=0, reuse=False)
    windows = [window for number in range(6) for window in source.tip_windows(number, None, 145)]
    assert len(windows) >= 10, "two views each, of which a steep one may lose the tip"


def test_a_hole_opens_the_roof_and_leaves_the_floor():
    scene = simulate(drawn_retina(3), np.random.default_rng(9), [(230.0, 520.0)])
    cut, span = with_hole(scene, np.random.default_rng(0))
    column = round(np.mean(span))
    floor = np.flatnonzero(scene.fluid[:, column]).max()
    assert cut.image[: floor - 2, column].mean() < 50 < scene.image[: floor - 2, column].mean()
    np.testing.assert_array_equal(cut.image[floor + 4 :, column], scene.image[floor + 4 :, column])
