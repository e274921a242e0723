from typing import get_args

import pytest
import torch

from edgewalk.networks.ilm import AnchorIlm, decode_tips, encode_tips
from edgewalk.settings.cscr import BackboneName


@pytest.mark.parametrize("backbone", get_args(BackboneName))
def test_every_ilm_has_an_answer_for_each_anchor(backbone):
    found = AnchorIlm(backbone, channels=16)(torch.rand(2, 1, 64, 128) * 255)
    cells = 8 * 16 + 4 * 8 + 2 * 4
    anchors = 4 * cells
    assert found.classes.shape == (2, anchors, 2)
    assert found.boxes.shape == (2, anchors, 4)
    assert found.tips.shape == (2, anchors, 2, 2)
    assert found.anchors.shape == (anchors, 4)

    tips = torch.tensor([[20.0, 30], [90, 34]])
    decoded = decode_tips(encode_tips(tips, found.anchors), found.anchors)
    assert torch.allclose(decoded, tips, atol=1e-3)
