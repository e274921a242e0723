"""The crop in which a radial agent can draw a crescent."""

import numpy as np
import pytest
import shapely
import torch

from edgewalk.imaging.contours import rasterise
from edgewalk.imaging.windows import rotation
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.right_ventricle import CROP_SIZE, right_window
from edgewalk.rl.radial_tracing import RADII, directions, true_radii


@pytest.mark.parametrize("angle", [0, 1, 2.5])
@pytest.mark.parametrize("bulge", [12, 18, 25])
def test_a_crescent_is_seen_nearly_whole_from_the_crops_middle(angle, bulge):
    crescent = shapely.Point(bulge, 0).buffer(22) - shapely.Point(0, 0).buffer(19)
    outline = np.array(crescent.buffer(-1.5).buffer(1.5).exterior.coords)[:-1] @ rotation(angle).T + 48
    mask = rasterise(outline, (96, 96))
    window = right_window(outline)
    middle = torch.full((1, 2), (CROP_SIZE - 1) / 2)
    radii = true_radii(torch.from_numpy(window.cut(mask.astype(np.float32)))[None], middle, 96)[0]
    lap = middle + radii[:, None] * (CROP_SIZE / 2 / RADII) * directions(96, radii.device)
    assert dice(rasterise(window.to_image(lap.numpy()), mask.shape), mask) > 0.9
