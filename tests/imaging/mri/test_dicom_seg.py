import io
from types import SimpleNamespace

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from support import result_of
from support.dicom_studies import PIXEL_MM, VOXELS, changed, cine_series, enhanced, with_more_rows, write_and_read
from support.identity import texts_in

from edgewalk.datamodules.simulation.files import SHORT_AXIS, dicom_images, write_dicom, write_nifti
from edgewalk.imaging.mri.dicom_seg import encode_segmentations

PATIENT = {"PatientName": "Phantom^Simulated", "PatientID": "record-4711", "AccessionNumber": "order-0815"}


@pytest.fixture(params=["single frames", "multi-frame"])
def study(request, cine, tmp_path):
    """A cine of two phases."""
    images = dicom_images(cine.voxels[[0, 3]], cine.spacing)
    for image in images:
        image.update(PATIENT)
        image.update({"PatientBirthDate": "00000101", "PatientSex": "U"})  # as anonymisers leave them
    files = [enhanced(images)] if request.param == "multi-frame" else images
    return SimpleNamespace(folder=write_dicom(tmp_path / "study", files), uids=[file.SOPInstanceUID for file in files])


def identifiers_in(folder):
    identifiers = ["Phantom^", PATIENT["PatientID"], PATIENT["AccessionNumber"]]
    return {identifier for text in texts_in(folder) for identifier in identifiers if identifier.encode() in text}


def test_nothing_written_by_default_names_the_patient(study, cli, tmp_path):
    out = tmp_path / "out"
    ran = cli("segment", study.folder, "-o", out)
    assert "series 5" in ran.out
    assert result_of(out / "study")["series"] == [5]
    assert {".html", ".gz"} <= {path.suffix for path in out.rglob("*")}
    assert identifiers_in(out) == set()


def test_a_requested_segmentation_names_the_patient_and_its_source_images(study, cli, tmp_path):
    result = tmp_path / "out/study"
    assert cli("segment", study.folder, "-o", tmp_path / "out", "--dicom-seg").code == 0
    assert len(identifiers_in(result)) == len(PATIENT)  # so the search does find what is there

    mask = np.asarray(nibabel.load(result / "mask.nii.gz").dataobj).T  # phase, slice, y, x
    segmentation = highdicom.seg.segread(result / "dicom-seg/phase_01.dcm")
    assert segmentation.PatientName == PATIENT["PatientName"]
    for pixels, frame in zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        image_index = study.uids.index(source.ReferencedSOPInstanceUID) + source.get("ReferencedFrameNumber", 1) - 1
        slice_index, phase = divmod(image_index, len(mask))
        label = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        assert phase == 1
        assert (pixels == (mask[phase, slice_index] == label)).all()

    # A correction must not leave the segmentation stale.
    assert cli("revise", result, "--leave-out", "1", "--dicom-seg", study.folder).code == 0


LABELS = np.random.default_rng(4).integers(0, 3, (1, *VOXELS.shape[1:])).astype(np.uint8)


def stills(number=5, slices=range(7), **values):
    return cine_series(number, slices, VOXELS[:1], **values)


def segmentation_of(folder, images):
    scan = write_and_read(folder, images)
    return highdicom.seg.segread(io.BytesIO(encode_segmentations(scan, LABELS)["phase_00.dcm"]))


def test_the_right_ventricle_is_a_third_segment_where_the_mask_has_one(tmp_path):
    assert segmentation_of(tmp_path / "left", stills()).segment_numbers == [1, 2]
    labels = np.where(LABELS == 0, 3, LABELS).astype(np.uint8)
    encoded = encode_segmentations(write_and_read(tmp_path / "both", stills()), labels, convention="mnms")
    segmentation = highdicom.seg.segread(io.BytesIO(encoded["phase_00.dcm"]))
    assert segmentation.get_segment_description(3).segmented_property_type == codes.cid7152.RightVentricle
    assert segmentation.get_segment_description(3).algorithm_identification.parameters == {"convention": "mnms"}
    assert (segmentation.get_volume(combine_segments=True).array[::-1] == labels[0]).all()


def assert_holds_labels(segmentation):
    """Read it as a viewer does, by its geometry alone."""
    volume = segmentation.get_volume(combine_segments=True)
    assert volume.spacing == pytest.approx((10, PIXEL_MM, PIXEL_MM), abs=0.01)
    assert (volume.array[::-1] == LABELS[0]).all()


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou"),
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        ("ISO_IR 144", "Иванов^Иван"),
        ("ISO_IR 100", "Müller^Jörg"),
        ("", "Plain"),
    ],
)
def test_a_name_in_any_character_set_is_kept(character_set, name, tmp_path):
    images = stills(SpecificCharacterSet=character_set, PatientName=name)
    segmentation = segmentation_of(tmp_path, images)
    assert str(segmentation.PatientName) == name
    assert segmentation.StudyInstanceUID == images[0].StudyInstanceUID


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "values",
    [
        {"SpacingBetweenSlices": 2},
        {"SpacingBetweenSlices": -10, "SliceThickness": 0},
        {"SeriesNumber": 2**31 - 1},
        {"SeriesNumber": None, "SeriesInstanceUID": None, "StudyInstanceUID": None, "FrameOfReferenceUID": ""},
        {"SpecificCharacterSet": "nonsense", "PatientID": "x" * 90, "StudyDate": "2012", "StudyTime": "99"},
        {"StudyInstanceUID": "1.02.3", "SeriesInstanceUID": "1.02.4", "PatientAge": "old", "Modality": ""},
        {"LossyImageCompression": "01", "PatientName": "A\\B"},
    ],
)
def test_odd_header_values_neither_stop_nor_mislead(values, tmp_path):
    segmentation = segmentation_of(tmp_path, changed(stills(), **values))
    assert_holds_labels(segmentation)
    measures = segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    assert [measures.SpacingBetweenSlices, measures.SliceThickness] == pytest.approx([10, 10], abs=0.01)


@pytest.mark.parametrize("decimals", [3, 4])
def test_rounded_directions_are_written_at_right_angles(decimals, tmp_path):
    segmentation = segmentation_of(tmp_path, stills(ImageOrientationPatient=np.round(SHORT_AXIS, decimals).tolist()))
    cosines = segmentation.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient
    directions = np.reshape(cosines, (2, 3))
    assert directions @ directions.T == pytest.approx(np.eye(2), abs=1e-8)
    assert directions.ravel() == pytest.approx(SHORT_AXIS, abs=1e-3)
    assert_holds_labels(segmentation)


def test_resampled_and_interpolated_slices_are_in_it(tmp_path):
    resampled = with_more_rows(stills(6, [5, 6]))
    segmentation = segmentation_of(tmp_path, stills(5, [0, 1, 3, 4]) + resampled)
    assert_holds_labels(segmentation)
    sources = [
        source
        for frame in segmentation.PerFrameFunctionalGroupsSequence
        for derivation in frame.DerivationImageSequence
        for source in derivation.SourceImageSequence
    ]
    assert len({source.ReferencedSOPInstanceUID for source in sources}) == 6
    moved = {source.ReferencedSOPInstanceUID for source in sources if source.SpatialLocationsPreserved == "NO"}
    assert moved == {image.SOPInstanceUID for image in resampled}


def voxel_counts(result):
    """Count phase 0's labelled voxels in the mask and in the Segmentation."""
    mask = np.asarray(nibabel.load(result / "mask.nii.gz").dataobj)
    return np.count_nonzero(mask[..., 0]), pydicom.dcmread(result / "dicom-seg/phase_00.dcm").pixel_array.sum()


def paint(result, row):
    image = nibabel.load(result / "mask.nii.gz")
    mask = np.asarray(image.dataobj).copy()
    mask[:10, row, 3, 0] = 1
    nibabel.save(nibabel.Nifti1Image(mask, image.affine, image.header), result / "mask.nii.gz")


@pytest.mark.parametrize("study", ["single frames"], indirect=True)
def test_a_painted_mask_reaches_the_segmentation_wherever_the_source_has_gone(study, cli, tmp_path):
    result = tmp_path / "out/study"
    cli("segment", study.folder, "-o", result.parent, "--dicom-seg")
    before, _ = voxel_counts(result)
    paint(result, row=0)
    assert cli("revise", result).code == 0
    assert voxel_counts(result) == (before + 10, before + 10)
    assert pydicom.dcmread(result / "dicom-seg/phase_00.dcm").SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"

    moved = study.folder.rename(tmp_path / "moved")
    paint(result, row=1)
    refused = cli("revise", result)
    assert refused.code != 0
    assert f"no longer at {study.folder}: add --dicom-seg DICOM_FOLDER" in refused.err
    other = write_dicom(tmp_path / "other", cine_series())
    assert "not the ones" in cli("revise", result, "--dicom-seg", other).err
    assert voxel_counts(result) == (before + 20, before + 10)  # the painting waits

    assert cli("revise", result, "--dicom-seg", moved).code == 0
    assert voxel_counts(result) == (before + 20, before + 20)


@pytest.mark.parametrize("study", ["single frames"], indirect=True)
def test_a_segmentation_that_fails_loses_no_study_and_is_added_later(study, cli, tmp_path, monkeypatch):
    def refuse(**_):
        raise ValueError(PATIENT["PatientID"])

    out = tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(highdicom.seg, "Segmentation", refuse)
        for _ in range(2):
            ran = cli("segment", study.folder, "-o", out, "--dicom-seg")
            assert ran.code != 0
            assert "kept, but without DICOM Segmentations" in ran.err
            assert PATIENT["PatientID"] not in ran.err
            assert str(result_of(out / "study")["ef_percent"]) in (out / "summary.csv").read_text()
    assert cli("segment", study.folder, "-o", out, "--dicom-seg").code == 0
    assert len(set(voxel_counts(out / "study"))) == 1


def test_nifti_gets_its_result_and_no_segmentation(cine, cli, tmp_path):
    scan = write_nifti(tmp_path / "heart.nii", cine.voxels[0], cine.spacing)
    ran = cli("segment", scan, "-o", tmp_path / "out", "--dicom-seg")
    assert "needs DICOM input" in ran.err
    assert result_of(tmp_path / "out/heart")["volume_ml"] > 0
