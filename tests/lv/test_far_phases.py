"""The phase that the locator is shown beside each, and how a few phases are made to agree."""

import numpy as np
import pytest
from support import configure

from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.lv.samples import LocatorSamples
from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.imaging.windows import Window
from edgewalk.lv.cine import steady
from edgewalk.lv.far_phases import with_far_phases
from edgewalk.lv.locating import CoarseContours


def far_phases(cine, voxels):
    stacks = [Stack.from_voxels(volume, (cine.spacing, cine.spacing)) for volume in voxels]
    centre = np.argwhere(cine.labels[0] == 1).mean(axis=0)[:0:-1] * cine.spacing
    paired = with_far_phases(stacks, Window.around(centre, 1.75, (96, 96), stacks[0].frame))
    return [next((n for n, stack in enumerate(stacks) if stack is one.far_phase), None) for one in paired]


def test_diastole_and_systole_are_shown_each_other(cine):
    sizes = (cine.labels == 1).sum(axis=(1, 2, 3))
    far = far_phases(cine, cine.voxels)
    assert sizes[far[sizes.argmax()]] < 1.1 * sizes.min() and sizes[far[sizes.argmin()]] > 0.9 * sizes.max()


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda volume: np.random.default_rng(0).random(volume.shape)])
def test_a_spoiled_phase_is_shown_to_no_other(cine, spoil):
    far = far_phases(cine, [cine.voxels[0], spoil(cine.voxels[1]), cine.voxels[3]])
    assert (far[0], far[2]) == (2, 0) and far[1] in (None, 1)


def test_the_locator_trains_on_the_other_phase_and_without_it():
    settings = configure("preset=biventricular").lv.for_model("tracer", has_walls=True)
    samples = LocatorSamples(phantom_exams(1, right_ventricle=True), settings, augment=True, seed=0)
    images = [samples[number][0] for number in range(60)]
    alone = np.mean([np.array_equal(image[..., :3], image[..., 3:]) for image in images])
    assert {image.shape[-1] for image in images} == {6} and 0.15 < alone < 0.5


def coarse(radius, presence):
    outline = radius * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) if presence > 0.5 else NO_CONTOUR
    return CoarseContours(outline, outline * 1.2, doubt=0, presence=presence)


@pytest.mark.parametrize("es_first", [False, True])
@pytest.mark.parametrize(("at_ed", "at_es", "counted"), [(0.4, 0.95, [1, 1]), (0.05, 0.6, [0, 0]), (0.9, 0.1, [1, 0])])
def test_no_slice_of_a_pair_holds_cavity_at_es_alone(at_ed, at_es, counted, es_first):
    order = -1 if es_first else 1
    pair = [[coarse(20, at_ed), coarse(30, 1)], [coarse(15, at_es), coarse(18, 1)]]
    assert [len(phase[0].cavity) > 0 for phase in steady(pair[::order])[::order]] == counted
