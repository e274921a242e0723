import copy
import shutil

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.fileset import FileSet
from pydicom.uid import JPEG2000Lossless, JPEGLSLossless, RLELossless, generate_uid
from support import result_of

import edgewalk
from edgewalk.datamodules.simulation.files import SHORT_AXIS, dicom_images, write_dicom
from edgewalk.errors import InputError
from edgewalk.imaging.mri.inputs import read_scan

LONG_AXIS = (0.66, -0.58, -0.4775, 0.3606, -0.3168, 0.8773)
VOXELS = np.random.default_rng(0).integers(0, 900, (6, 7, 40, 48))  # phase, slice, y, x


def dataset(**values):
    item = pydicom.Dataset()
    item.update(values)
    return item


def read(tmp_path, images, series=None):
    order = np.random.default_rng(1).permutation(len(images))
    return read_scan(write_dicom(tmp_path / "study" / "deep" / "er", [images[i] for i in order]).parents[1], series)


def test_the_stack_is_found_among_other_views_and_strays(tmp_path):
    others = dicom_images(VOXELS[:, :1], 1.5, 2, LONG_AXIS) + dicom_images(VOXELS[:1], 2, 1, (1, 0, 0, 0, 1, 0))
    others += dicom_images(VOXELS[:1] // 2, 1.5, 9)  # stills of the same slices
    (tmp_path / "study").mkdir()
    (tmp_path / "study/readme.txt").write_text("hello")
    FileSet().write(tmp_path / "study")
    scan = read(tmp_path, dicom_images(VOXELS, 1.5) + others)
    assert (scan.voxels == VOXELS).all() and (scan.series, scan.oddities) == ([5], [])
    assert scan.slice_spacing == pytest.approx(10, abs=0.01)  # the thickness says 8


def test_the_affine_leads_to_the_patients_coordinates(tmp_path):
    images = dicom_images(VOXELS, 1.5)
    for image in images:
        image.PixelSpacing = [2.0, 1.5]
    scan = read(tmp_path, images)
    expected = (
        images[-1].ImagePositionPatient + 10 * 1.5 * np.array(SHORT_AXIS[:3]) + 20 * 2.0 * np.array(SHORT_AXIS[3:])
    )
    assert (scan.header.get_best_affine() @ [10, 20, 6, 1])[:3] * [-1, -1, 1] == pytest.approx(expected, abs=0.01)
    assert (scan.spacing, scan.header.get_data_shape()) == ((1.5, 2.0), (48, 40, 7, 6))


def test_a_series_a_slice_with_one_repeated(tmp_path):
    images = dicom_images(VOXELS, 1.5)
    first_try = dicom_images(0 * VOXELS, 1.5)[12:18]
    for number, image in enumerate(first_try + images[::-1]):
        image.SeriesNumber, image.SeriesInstanceUID = 10 + number // 6, generate_uid(entropy_srcs=[str(number // 6)])
        image.TriggerTime *= 1 + number // 6 / 100
    scan = read(tmp_path, images + first_try)
    assert (scan.voxels == VOXELS).all() and (scan.series, scan.oddities) == (list(range(11, 18)), ["repeated_slice"])


def test_a_slice_repeated_within_its_series_and_copied_files(tmp_path):
    images, again = dicom_images(VOXELS, 1.5), dicom_images(VOXELS + 1, 1.5)[12:18]
    for image in again:
        image.InstanceNumber, image.TriggerTime = image.InstanceNumber + 100, image.TriggerTime * 1.02
    scan = read(tmp_path, images + again + images[:9])
    assert (scan.voxels - VOXELS).mean((0, 2, 3)).tolist() == [0, 0, 1, 0, 0, 0, 0]


def test_a_missing_image_takes_its_neighbour(tmp_path):
    images = dicom_images(VOXELS, 1.5)
    scan = read(tmp_path, images[:8] + images[9:])
    assert (scan.voxels == VOXELS).all((2, 3)).sum() == 41 and scan.oddities == ["uneven_phases"]


def test_two_stacks_are_listed(tmp_path):
    images = dicom_images(VOXELS, 1.5) + dicom_images(VOXELS // 2, 1.5, 8)
    with pytest.raises(InputError, match=r"--series 5 \(7 slices x 6 phases\) or --series 8"):
        read(tmp_path, images)
    assert (read(tmp_path, images, [8]).voxels == VOXELS // 2).all()


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="no short-axis stack"):
        read(tmp_path / "a", dicom_images(VOXELS[:, :1], 1.5, 2, LONG_AXIS))
    images = dicom_images(VOXELS, 1.5)
    images[3].PatientID = "another"
    with pytest.raises(InputError, match="several patients"):
        read(tmp_path / "b", images)


@pytest.mark.parametrize("kept", [200, 420, 1500])
def test_a_cut_file_is_named(kept, tmp_path):
    folder = write_dicom(tmp_path, dicom_images(VOXELS, 1.5))
    (folder / "IM7").write_bytes((folder / "IM7").read_bytes()[:kept])
    with pytest.raises(InputError, match="IM7 is damaged or cut short"):
        read_scan(folder)


def test_a_header_that_lies_about_size_is_refused(tmp_path):
    images = dicom_images(VOXELS, 1.5)
    for image in images:
        image.Rows = image.Columns = 60000
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path, images)


@pytest.mark.parametrize("syntax", [RLELossless, JPEG2000Lossless, JPEGLSLossless])
def test_compressed_pixels(syntax, tmp_path):
    images = dicom_images(VOXELS[:2] // 8, 1.5)
    for image in images:
        image.compress(syntax)
    assert (read(tmp_path, images).voxels == VOXELS[:2] // 8).all()


def enhanced(images):
    whole = copy.deepcopy(images[0])
    whole.SOPClassUID = pydicom.uid.EnhancedMRImageStorage
    whole.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    shared = {"PixelMeasuresSequence": "PixelSpacing", "PlaneOrientationSequence": "ImageOrientationPatient"}
    whole.SharedFunctionalGroupsSequence = [
        dataset(**{group: [dataset(**{key: whole.get(key)})] for group, key in shared.items()})
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=image.ImagePositionPatient)],
            CardiacSynchronizationSequence=[dataset(NominalCardiacTriggerDelayTime=float(image.TriggerTime))],
        )
        for image in images
    ]
    for key in ("PixelSpacing", "ImageOrientationPatient", "ImagePositionPatient", "TriggerTime"):
        delattr(whole, key)
    return whole


def test_enhanced_multi_frame(tmp_path):
    scan = read(tmp_path, [enhanced(dicom_images(VOXELS, 1.5)[::-1])])
    assert (scan.voxels == VOXELS).all() and scan.spacing == (1.5, 1.5)


def test_a_missing_slice_is_filled_in_and_flagged(tmp_path, cine):
    images = dicom_images(cine.voxels[[0, 3]], cine.spacing)
    whole = edgewalk.segment(write_dicom(tmp_path / "whole", images))
    gap = edgewalk.segment(write_dicom(tmp_path / "gap", images[:8] + images[10:]))
    assert gap.mask.shape == whole.mask.shape and gap.edv_ml == pytest.approx(whole.edv_ml, rel=0.04)
    assert gap.doubtful and {one.slice for one in gap.contours if one.origin == "interpolated"} == {4}


@pytest.mark.parametrize("multi_frame", [False, True])
def test_only_a_requested_segmentation_names_the_patient(multi_frame, cli, tmp_path, cine):
    images = dicom_images(cine.voxels[[0, 3]], cine.spacing)
    for image in images:
        image.PatientBirthDate, image.PatientSex = "00000101", "U"  # as anonymisers leave them
    sources = [enhanced(images)] if multi_frame else images
    study, folder = write_dicom(tmp_path / "study", sources), tmp_path / "out/study"
    ran = cli("segment", study, "-o", tmp_path / "out")
    assert "series 5" in ran.out and result_of(folder)["series"] == [5]
    assert not any(b"Phantom^" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    shutil.rmtree(tmp_path / "out")
    assert cli("segment", study, "-o", tmp_path / "out", "--dicom-seg").code == 0
    mask = np.asarray(nibabel.load(folder / "mask.nii.gz").dataobj)
    segmentation = highdicom.seg.segread(folder / "dicom-seg/phase_01.dcm")
    assert segmentation.PatientName == "Phantom^Simulated"
    for pixels, frame in zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        index = [image.SOPInstanceUID for image in sources].index(source.ReferencedSOPInstanceUID)
        index += source.get("ReferencedFrameNumber", 1) - 1
        label = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        assert index % 2 == 1 and (pixels == (label == mask[:, :, index // 2, 1].T)).all()
    assert "--dicom-seg" in cli("revise", folder, "--leave-out", "1").err
    assert cli("revise", folder, "--leave-out", "1", "--dicom-seg", study).code == 0
