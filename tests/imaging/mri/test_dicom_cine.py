import numpy as np
import pytest
from support.dicom_studies import PIXEL_MM, VOXELS, write_and_read

import edgewalk
from edgewalk.datamodules.simulation.files import SHORT_AXIS, dicom_images, write_dicom
from edgewalk.errors import InputError


def test_the_affine_leads_to_the_patients_coordinates(tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM)
    for image in images:
        image.PixelSpacing = [2.0, 1.5]  # y first
    scan = write_and_read(tmp_path, images)
    assert scan.spacing == (1.5, 2.0)
    assert scan.header.get_data_shape() == (48, 40, 7, 6)

    along_x, along_y = np.reshape(SHORT_AXIS, (2, 3))
    expected = images[-1].ImagePositionPatient + 10 * 1.5 * along_x + 20 * 2.0 * along_y
    right, forwards, up, _ = scan.header.get_best_affine() @ [10, 20, 6, 1]
    assert [-right, -forwards, up] == pytest.approx(expected, abs=0.01)


def test_a_missing_image_takes_its_neighbour(tmp_path):
    voxels = np.concatenate([VOXELS, VOXELS + 1])
    images = dicom_images(voxels, PIXEL_MM)
    del images[8]
    scan = write_and_read(tmp_path, images)
    is_own_image = (scan.voxels == voxels).all(axis=(2, 3))
    assert is_own_image.sum() == len(images)
    assert [flag.code for flag in scan.flags] == ["uneven_phases"]


def test_a_missing_slice_is_filled_in_and_flagged(tmp_path, cine):
    images = dicom_images(cine.voxels[[0, 3]], cine.spacing)
    whole = edgewalk.segment(write_dicom(tmp_path / "whole", images))
    del images[8:10]  # both phases of slice 4
    with_gap = edgewalk.segment(write_dicom(tmp_path / "gap", images))

    assert with_gap.mask.shape == whole.mask.shape
    assert with_gap.edv_ml == pytest.approx(whole.edv_ml, rel=0.04)
    assert with_gap.doubtful
    assert {contour.slice for contour in with_gap.contours if contour.origin == "interpolated"} == {4}


def test_a_header_that_lies_about_size_is_refused(tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM)
    for image in images:
        image.Rows = image.Columns = 60000
    with pytest.raises(InputError, match="past the limit"):
        write_and_read(tmp_path, images)
