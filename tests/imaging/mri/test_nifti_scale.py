import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edgewalk.imaging.mri.nifti import read_nifti

TURN = Rotation.from_euler("xyz", [20, 50, -70], degrees=True).as_matrix()
TRUE_MM = (1.4, 1.5, 10)
STEPS = np.diag(TRUE_MM)


@pytest.fixture
def read(tmp_path):
    def run(steps, pixdim, code=1, unit="mm", shape=(40, 48, 6)):
        header = nibabel.Nifti1Header()
        header.set_data_shape(shape)
        header["pixdim"][1:4] = pixdim
        header["srow_x"][:3], header["srow_y"][:3], header["srow_z"][:3] = TURN @ steps
        header["sform_code"] = code
        header["vox_offset"] = 352
        header.set_xyzt_units(unit)
        (tmp_path / "x.nii").write_bytes(header.binaryblock + bytes(4 + 4 * np.prod(shape)))
        return read_nifti(tmp_path / "x.nii")

    return run


@pytest.mark.parametrize(
    ("steps", "code"),
    [(STEPS, 1), (STEPS * 1.004, 2), (np.eye(3), 2), (2 * STEPS, 0), (0 * STEPS, 1), (np.nan * STEPS, 1)],
)
def test_an_sform_that_agrees_or_has_no_scale_leaves_pixdim(steps, code, read):
    scan = read(steps, TRUE_MM, code)
    assert (*scan.spacing, scan.slice_spacing) == TRUE_MM
    assert (scan.spacing_conflict, scan.flags) == (None, [])


@pytest.mark.parametrize(
    ("sform_mm", "spacing", "slice_spacing"),
    [
        ((1.4, 1.5, 8), (1.4, 1.5), None),
        ((1.4, 1.5, 1), (1.4, 1.5), None),
        ((1.25, 1.5, 10), None, 10),
        ((1.5, 1.4, 10), None, 10),
        ((0.0014, 0.0015, 0.01), None, None),
    ],
)
def test_a_size_that_the_sform_contradicts_is_unknown(sform_mm, spacing, slice_spacing, read):
    scan = read(np.diag(sform_mm), TRUE_MM)
    assert (scan.spacing, scan.slice_spacing) == (spacing, slice_spacing)
    assert "1.4 x 1.5 x 10 mm in pixdim" in scan.spacing_conflict.message


def test_both_sizes_are_in_the_header_s_unit(read):
    scan = read(STEPS / 1000, np.divide(TRUE_MM, 1000), unit="meter")
    assert (*scan.spacing, scan.slice_spacing) == pytest.approx(TRUE_MM)


def test_a_single_slice_needs_no_agreement_on_its_thickness(read):
    scan = read(STEPS, (1.4, 1.5, 1), shape=(40, 48, 1))
    assert (scan.spacing, scan.spacing_conflict) == ((1.4, 1.5), None)


@pytest.mark.parametrize("pixdim_is_slanted", [False, True])
@pytest.mark.parametrize("place", [(0, 2), (1, 2), (0, 1)])
def test_a_sheared_stack_is_flagged_and_keeps_its_volume(place, pixdim_is_slanted, read):
    steps = STEPS.copy()
    steps[place] = 0.4 * TRUE_MM[place[1]]
    scan = read(steps, np.linalg.norm(steps, axis=0) if pixdim_is_slanted else TRUE_MM)
    assert (*scan.spacing, scan.slice_spacing) == pytest.approx(TRUE_MM, rel=1e-5)
    assert [flag.code for flag in scan.flags] == ["sheared_stack"]
