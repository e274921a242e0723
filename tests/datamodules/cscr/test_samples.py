from support import configure

from edgewalk.datamodules.cscr.samples import DenseSamples
from edgewalk.datamodules.cscr.scenes import SceneSource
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
