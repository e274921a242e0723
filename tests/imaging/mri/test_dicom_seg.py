from types import SimpleNamespace

import highdicom
import nibabel
import numpy as np
import pytest
from support import result_of
from support.dicom_studies import enhanced
from support.identity import texts_in

from edgewalk.datamodules.simulation.files import dicom_images, write_dicom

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
