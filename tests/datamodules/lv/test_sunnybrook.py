import numpy as np
import pytest
from support.datasets import ED, ES, PIXEL_MM, load_lv

from edgewalk.datamodules.simulation.files import dicom_images
from edgewalk.imaging.contours import largest_contour
from edgewalk.imaging.mri.stacks import CAVITY

PHASE_AND_SLICE_OF_IMAGE = {48: (ES, 2), 60: (ED, 2), 68: (ES, 3), 80: (ED, 3)}


@pytest.mark.parametrize(
    ("image_name", "contour_folder"),
    [
        ("dicoms/SCD0000101/{}.dcm", "contourfiles/SC-HF-I-1/i-contours"),
        ("challenge_training/SC-HF-I-1/IM-0004-{:04}.dcm", "Contours Part3/SC-HF-I-01/contours-manual/IRCCI-expert"),
    ],
)
def test_both_sunnybrook_layouts(image_name, contour_folder, tmp_path, cine):
    root = tmp_path / "sunnybrook"
    (root / contour_folder).mkdir(parents=True)
    (root / image_name).parent.mkdir(parents=True)
    if image_name.startswith("dicoms"):
        (root / "link.csv").write_text("patient_id,original_id\nSCD0000101,SC-HF-I-1\n")
    images = dicom_images(cine.voxels[[ES, ED], 2:4], PIXEL_MM)
    for image, (number, place) in zip(images, PHASE_AND_SLICE_OF_IMAGE.items(), strict=True):
        image.save_as(root / image_name.format(number), enforce_file_format=True)
        counted_from_one = largest_contour(cine.labels[place] == CAVITY) + 1
        np.savetxt(root / contour_folder / f"IM-0001-{number:04}-icontour-manual.txt", counted_from_one)

    es, ed = load_lv(root).exams
    assert ed.patient == "SC-HF-I-01"
    assert (ed.phase, es.phase) == ("ed", "es")
    assert round(ed.slice_spacing) == 10
    np.testing.assert_array_equal(ed.labels, cine.labels[ED, 2:4] == CAVITY)
