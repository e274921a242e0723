import pytest
from pydicom.fileset import FileSet
from pydicom.uid import generate_uid
from support.dicom_studies import PHASES, PIXEL_MM, VOXELS, images_of_slice, write_and_read

from edgewalk.datamodules.simulation.files import dicom_images
from edgewalk.errors import InputError

LONG_AXIS = (0.66, -0.58, -0.4775, 0.3606, -0.3168, 0.8773)
AXIAL = (1, 0, 0, 0, 1, 0)


def long_axis_cine():
    return dicom_images(VOXELS[:, :1], PIXEL_MM, series=2, orientation=LONG_AXIS)


def test_the_stack_is_found_among_other_views_and_strays(tmp_path):
    localiser = dicom_images(VOXELS[:1], 2, series=1, orientation=AXIAL)
    stills_of_same_slices = dicom_images(VOXELS[:1] // 2, PIXEL_MM, series=9)
    (tmp_path / "study").mkdir()
    (tmp_path / "study/readme.txt").write_text("hello")
    FileSet().write(tmp_path / "study")  # a DICOMDIR

    images = dicom_images(VOXELS, PIXEL_MM) + long_axis_cine() + localiser + stills_of_same_slices
    scan = write_and_read(tmp_path, images)
    assert (scan.voxels == VOXELS).all()
    assert scan.series == [5]
    assert [flag.code for flag in scan.flags] == []
    assert scan.slice_spacing == pytest.approx(10, abs=0.01)  # the thickness says 8


def test_a_series_a_slice_with_one_repeated(tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM)
    first_try = images_of_slice(dicom_images(0 * VOXELS, PIXEL_MM), 2)
    for number, image in enumerate(first_try + images[::-1]):
        breath_hold = number // PHASES
        image.SeriesNumber = 10 + breath_hold
        image.SeriesInstanceUID = generate_uid(entropy_srcs=[str(breath_hold)])
        image.TriggerTime *= 1 + breath_hold / 100  # the heart rate drifts

    scan = write_and_read(tmp_path, images + first_try)
    assert (scan.voxels == VOXELS).all()
    assert scan.series == list(range(11, 18))
    assert [flag.code for flag in scan.flags] == ["repeated_slice"]


@pytest.mark.parametrize("slowing", [1, 1.02])
def test_a_slice_repeated_within_its_series_and_copied_files(slowing, tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM)
    copies = images[:9]
    brighter_repeat = images_of_slice(dicom_images(VOXELS + 1, PIXEL_MM), 2)
    for image in brighter_repeat:
        image.InstanceNumber += 100
        image.TriggerTime *= slowing

    scan = write_and_read(tmp_path, images + brighter_repeat + copies)
    brightening_by_slice = (scan.voxels - VOXELS).mean(axis=(0, 2, 3))
    assert brightening_by_slice.tolist() == [0, 0, 1, 0, 0, 0, 0]


def test_of_a_phase_taken_twice_the_later_counts(tmp_path):
    again = dicom_images(VOXELS + 1, PIXEL_MM)[0]
    again.InstanceNumber += 100
    expected = VOXELS.copy()
    expected[0, 0] += 1

    scan = write_and_read(tmp_path, [*dicom_images(VOXELS, PIXEL_MM), again])
    assert (scan.voxels == expected).all()
    assert [flag.code for flag in scan.flags] == ["repeated_slice"]


def test_two_stacks_are_listed(tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM) + dicom_images(VOXELS // 2, PIXEL_MM, series=8)
    with pytest.raises(InputError, match=r"--series 5 \(7 slices x 6 phases\) or --series 8"):
        write_and_read(tmp_path, images)
    assert (write_and_read(tmp_path, images, series=[8]).voxels == VOXELS // 2).all()


def test_a_long_axis_view_is_refused(tmp_path):
    with pytest.raises(InputError, match="no short-axis stack"):
        write_and_read(tmp_path, long_axis_cine())


def test_several_patients_are_refused(tmp_path):
    images = dicom_images(VOXELS, PIXEL_MM)
    images[3].PatientID = "another"
    with pytest.raises(InputError, match="several patients"):
        write_and_read(tmp_path, images)
