import nibabel
import numpy as np
import pytest
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from support.datasets import ED

from edgewalk.datamodules.lv.volumes import labels_on_image, read_volume
from edgewalk.errors import InputError

AFFINE = np.array([[-1.2, 0.9, 0, 80], [-0.9, -1.2, 0, 60], [0, 0, 10, -30], [0, 0, 0, 1]])


@pytest.fixture
def labels(cine):
    return cine.labels[ED, :, :150]  # not square


@pytest.fixture
def mask(labels):
    return nibabel.Nifti1Image(labels.T.astype(np.uint8), AFFINE)


@pytest.fixture
def placed(tmp_path, cine):
    nibabel.save(nibabel.Nifti1Image(cine.voxels[ED, :, :150].T.astype(np.int16), AFFINE), tmp_path / "image.nii")

    def place(mask):
        nibabel.save(mask, tmp_path / "mask.nii")
        return labels_on_image(read_volume(tmp_path / "mask.nii", True), read_volume(tmp_path / "image.nii", False))

    return place


def reoriented(image, codes):
    return image.as_reoriented(ornt_transform(io_orientation(image.affine), axcodes2ornt(codes)))


@pytest.mark.parametrize("codes", ["LPS", "RAS", "LPI", "PLS", "ALI", "SRA", "PIL"])
def test_a_mask_in_another_orientation_is_turned(codes, mask, placed, labels):
    np.testing.assert_array_equal(placed(reoriented(mask, codes)), labels)


def test_a_qform_alone_will_do(mask, placed, labels):
    turned = reoriented(mask, "RAS")
    turned.set_qform(turned.affine, code=1)
    turned.set_sform(None, code=0)
    np.testing.assert_array_equal(placed(turned), labels)


def test_a_cropped_and_turned_mask_is_put_in_its_place(mask, placed, labels):
    np.testing.assert_array_equal(placed(reoriented(mask.slicer[10:-7, 12:-5], "ARS")), labels)


def test_a_finer_mask_is_resampled(placed, labels):
    finer = labels.repeat(3, axis=1).repeat(3, axis=2)
    to_coarse = nibabel.affines.from_matvec(np.diag([1 / 3, 1 / 3, 1]), [-1 / 3, -1 / 3, 0])
    np.testing.assert_array_equal(placed(nibabel.Nifti1Image(finer.T.astype(np.uint8), AFFINE @ to_coarse)), labels)


def test_a_shifted_grid_of_the_same_size_is_followed(placed, labels):
    shifted = np.roll(labels, -9, axis=2).T.astype(np.uint8)
    affine = AFFINE @ nibabel.affines.from_matvec(np.eye(3), [9, 0, 0])
    np.testing.assert_array_equal(placed(nibabel.Nifti1Image(shifted, affine)), labels)


@pytest.mark.parametrize("affine", [None, np.eye(4), np.diag([1.5, 1.5, 10, 1])])
def test_a_placeholder_affine_moves_nothing(affine, placed, labels):
    np.testing.assert_array_equal(placed(nibabel.Nifti1Image(labels.T.astype(np.uint8), affine)), labels)


def test_a_mask_that_lies_elsewhere_is_refused(mask, placed):
    elsewhere = AFFINE @ nibabel.affines.from_matvec(np.eye(3), [500, 0, 0])
    with pytest.raises(InputError, match="does not place it on the image"):
        placed(nibabel.Nifti1Image(np.asarray(mask.dataobj)[5:], elsewhere))
