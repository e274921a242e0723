"""Views that cut the ventricle lengthwise are refused."""

import nibabel
import numpy as np
import pytest
from scipy import ndimage
from support.long_axis import PIXEL_MM, VIEWS, long_axis_view

import edgewalk
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import load_model


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    model = load_model(LVModel, None, "cpu")
    path = tmp_path_factory.mktemp("scan") / "view.nii"

    def run(voxels, pixel_mm):
        nibabel.save(nibabel.Nifti1Image(np.float32(voxels).T, np.diag([pixel_mm, pixel_mm, 8, 1])), path)
        return edgewalk.segment(path, model)

    return run


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("contractions", "offsets_mm"), [([0], [0]), (np.hanning(8), [0]), ([0], [-16, -8, 0, 8, 16])], ids=str
)
def test_a_drawn_long_axis_slice_cine_or_stack_is_refused(view, contractions, offsets_mm, segment):
    voxels = [[long_axis_view(view, 0, contraction, offset) for offset in offsets_mm] for contraction in contractions]
    result = segment(voxels, PIXEL_MM)
    assert (result.status, result.volume_ml, result.area_mm2) == ("nothing_found", None, None)


@pytest.mark.parametrize(("slices", "stretch"), [(slice(3, 4), 1.9), (slice(2, 6), 1.7)])
def test_a_long_ventricle_that_the_networks_trace_is_refused(slices, stretch, segment, cine):
    result = segment(ndimage.zoom(cine.voxels[0, slices], (1, stretch, 1), order=1), cine.spacing)
    assert [flag.code for flag in result.flags] == ["not_short_axis"]
    assert (result.volume_ml, result.area_mm2) == (None, None)


@pytest.mark.parametrize("patient", ["001", "002", "013", "025", "044", "065"])
@pytest.mark.parametrize("offsets", [[0], [-8, -4, 0, 4, 8]])
def test_a_real_stack_cut_lengthwise_is_refused(patient, offsets, segment, real):
    stem = real / f"acdc/training/patient{patient}/patient{patient}_frame01"
    image = nibabel.load(f"{stem}.nii.gz")
    pixel_mm, _, slice_mm = image.header.get_zooms()
    middle = round(np.argwhere(nibabel.load(f"{stem}_gt.nii.gz").get_fdata() == 3)[:, 0].mean())
    cuts = ndimage.zoom(image.get_fdata()[np.add(middle, offsets)], (1, 1, slice_mm / pixel_mm), order=1)
    assert segment(cuts, pixel_mm).status == "nothing_found"
