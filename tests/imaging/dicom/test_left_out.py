import numpy as np
import pytest
from support.dicom_studies import VOXELS, cine_series, flags_of, write_and_read

from edgewalk.datamodules.simulation.files import SHORT_AXIS, dicom_images, write_dicom
from edgewalk.flags import DOUBTFUL_BELOW


def tilted(degrees):
    along_x, along_y = np.reshape(SHORT_AXIS, (2, 3))
    turned = np.cos(np.radians(degrees)) * along_y + np.sin(np.radians(degrees)) * np.cross(along_x, along_y)
    return [*along_x, *turned.round(5)]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"ImageOrientationPatient": tilted(7)}, "is tilted"),
        ({"ImagePositionPatient": None}, "no usable position"),
        ({"ImageOrientationPatient": [0] * 6}, "no usable position"),
        ({"PixelSpacing": [4, 4]}, "another pixel size"),
        ({"InversionTime": 300}, "inversion recovery"),
        ({"phases": [0]}, "other phases"),
    ],
)
def test_slices_that_cannot_be_joined_are_named_and_raise_doubt(values, cause, tmp_path):
    named = {"SeriesDescription": "SA of Mrs Phantom"}
    scan = write_and_read(tmp_path, cine_series(5, range(5), **named) + cine_series(6, [5, 6], **named, **values))
    assert scan.series == [5]
    flag = flags_of(scan)["left_out_slices"]
    assert "series 6" in flag.message
    assert cause in flag.message
    assert "phantom" not in flag.message.lower()
    assert flag.factor < DOUBTFUL_BELOW


def test_a_slight_tilt_is_joined(tmp_path):
    images = cine_series(5, range(5)) + cine_series(6, [5, 6], ImageOrientationPatient=tilted(2))
    assert write_and_read(tmp_path, images).series == [5, 6]


def test_a_shorter_second_stack_is_named_without_doubt(tmp_path):
    scan = write_and_read(tmp_path, cine_series() + cine_series(9, range(2, 6), VOXELS + 1))
    assert (scan.voxels == VOXELS).all()
    assert [(flag.message, flag.factor) for flag in scan.flags] == [
        ("Left out: series 9 (4 slices x 6 phases), of the same view.", 1)
    ]


def test_a_block_that_series_leaves_out_is_named(tmp_path):
    scan = write_and_read(tmp_path, cine_series(5, range(5)) + cine_series(6, [5, 6]), series=[5])
    assert "series 6 (2 slices x 6 phases), which --series does not name" in flags_of(scan)["left_out"].message


def test_one_image_without_a_place_is_named_only_if_it_is_of_the_stacks_series(tmp_path):
    images = cine_series()
    images[8].ImagePositionPatient = None
    stray = cine_series(99, [0], phases=[0], ImagePositionPatient=None)
    message = flags_of(write_and_read(tmp_path, images + stray))["left_out"].message
    assert message == "Left out: 1 of the images of series 5, with no usable position or orientation."


def test_the_command_prints_what_is_left_out_of_a_sure_result(cine, cli, tmp_path):
    voxels = cine.voxels[[0, 3]]
    second_stack = dicom_images(voxels[:, :4], cine.spacing, series=9)
    study = write_dicom(tmp_path / "study", dicom_images(voxels, cine.spacing) + second_stack)
    printed = cli("segment", study, "-o", tmp_path / "out").out
    assert "Left out: series 9" in printed
    assert "doubtful" not in printed
