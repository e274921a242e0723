import numpy as np
from support import configure
from support.datasets import load_lv

from edgewalk.datamodules.lv.samples import CropSamples


def test_augmentation_keeps_image_and_label_together_and_is_repeatable(acdc):
    settings = configure().lv.for_model("tracer", has_walls=True)
    samples = CropSamples(load_lv(acdc).exams, settings, augment=True, seed=0)
    for number in range(0, 200, 10):
        image, masks, _ = samples[number]
        middle_slice = image[..., 1]
        cavity, within_outer = np.moveaxis(masks, -1, 0)
        wall = within_outer - cavity
        assert middle_slice[cavity > 0.9].mean() > middle_slice[wall > 0.9].mean()

        again, _, _ = samples[number]
        assert (again == image).all()
