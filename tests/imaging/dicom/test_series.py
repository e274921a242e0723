import pytest
from pydicom.uid import generate_uid
from support.dicom_studies import VOXELS, cine_series, write_and_read

from edgewalk.errors import InputError


@pytest.mark.parametrize(("number", "aliases"), [(None, [1, 2]), (5, [5001, 5002])])
def test_two_cines_of_one_number_are_told_apart_and_can_be_chosen(number, aliases, tmp_path):
    images = cine_series(number, SeriesTime="0900") + cine_series(number, voxels=VOXELS + 1, SeriesTime="0930")
    with pytest.raises(InputError, match=rf"--series {aliases[0]} \(7 slices x 6 phases\) or --series {aliases[1]} "):
        write_and_read(tmp_path, images)
    for brighter_by, alias in enumerate(aliases):
        scan = write_and_read(tmp_path, images, series=[alias])
        assert (scan.voxels == VOXELS + brighter_by).all()
        assert scan.series == [alias]


def test_stills_without_a_number_stay_out_of_the_cine(tmp_path):
    images = cine_series(None) + cine_series(None, voxels=VOXELS[:1] + 1)
    scan = write_and_read(tmp_path, images)
    assert (scan.voxels == VOXELS).all()
    assert scan.flags == []
    assert (write_and_read(tmp_path, images, scan.series).voxels == VOXELS).all()


def test_a_series_a_slice_all_of_one_number_goes_by_that_number(tmp_path):
    images = [image for index in range(7) for image in cine_series(3, [index])]
    for series in (None, [3]):
        scan = write_and_read(tmp_path, images, series)
        assert (scan.voxels == VOXELS).all()
        assert scan.series == [3]


def test_a_series_uid_for_each_image_is_ignored(tmp_path):
    images = cine_series()
    for image in images:
        image.SeriesInstanceUID = generate_uid()
    assert (write_and_read(tmp_path, images).voxels == VOXELS).all()


def test_a_series_exported_twice_with_new_uids_is_one_stack(tmp_path):
    scan = write_and_read(tmp_path, cine_series() + cine_series())
    assert (scan.voxels == VOXELS).all()
    assert [flag.code for flag in scan.flags] == ["left_out"]


def test_a_series_uid_for_each_phase_is_ignored(tmp_path):
    images = [image for phase in range(len(VOXELS)) for image in cine_series(phases=[phase])]
    assert (write_and_read(tmp_path, images).voxels == VOXELS).all()


def test_the_original_is_taken_before_a_derived_copy(tmp_path):
    derived = cine_series(4, voxels=VOXELS + 1, ImageType=["DERIVED", "SECONDARY", "M"])
    scan = write_and_read(tmp_path, derived + cine_series())
    assert scan.series == [5]
    assert "series 4" in scan.flags[0].message
