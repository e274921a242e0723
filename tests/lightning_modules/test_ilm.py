import pytest
import torch

from edgewalk.lightning_modules.ilm import lesion_boxes


def test_a_lesions_box_follows_from_its_width_and_tilt():
    ends = torch.tensor([[[20.0, 30], [90, 34]]])
    x, y, width, height = lesion_boxes(ends)[0].tolist()
    assert (x, y, width) == (55, 32, 78)
    assert height == pytest.approx(0.4 * 78 + 4 / 2)
