"""One rule says which pockets make a lesion: in labels, in the simulator and in a model's maps."""

import numpy as np
import pytest

from edgewalk.cscr.pockets import lesions_in
from edgewalk.datamodules.cscr.masks import tips_of_mask, with_key_points
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina
from edgewalk.imaging.oct.lesions import lesions_of

OFF = np.nan


def pockets(*spans):
    return np.array([[[x, x * 0 + 50] for x in span] for span in spans], float).reshape(-1, 2, 2)


@pytest.mark.parametrize(
    ("spans", "lesions"),
    [
        ([], []),
        ([(310, 400), (100, 200)], [(100, 400)]),
        ([(100, 200), (311, 500)], [(311, 500), (100, 200)]),
        ([(10, 40), (140, 160), (260, 300), (500, 700)], [(10, 300), (500, 700)]),
        ([(100, 400), (150, 200), (500, 520)], [(100, 520)]),
        ([(OFF, 40), (100, 200), (400, OFF)], [(400, OFF), (OFF, 200)]),
    ],
)
def test_pockets_up_to_110_pixels_apart_are_one_lesion(spans, lesions):
    np.testing.assert_array_equal(lesions_of(pockets(*spans)), pockets(*lesions))


@pytest.mark.parametrize(("gap", "count"), [(80, 1), (140, 2)])
def test_masks_the_simulator_and_maps_agree(gap, count):
    scene = simulate(drawn_retina(3), np.random.default_rng(9), [(60.0, 190.0), (190.0 + gap, 640.0)])
    from_mask = lesions_of(tips_of_mask(scene.fluid > 20))
    from_map = lesions_in((scene.fluid > 20).any(axis=0)[::4].astype(float))
    assert len(scene.pockets) == 2 and len(scene.lesions) == len(from_map) == count
    assert from_mask == pytest.approx(scene.lesions, abs=3)


def test_key_points_end_the_outer_pockets_of_their_outline():
    outlined = pockets((300, 400), (104, 200))
    (tips,) = pockets((100, 410))
    np.testing.assert_array_equal(with_key_points(outlined, tips), pockets((300, 410), (100, 200)))
    (beyond,) = pockets((100, 700))
    too_far_apart = pockets((104, 200), (600, 690))
    np.testing.assert_array_equal(with_key_points(too_far_apart, beyond), [beyond])
