import numpy as np
import pytest
from support.datasets import ED, ES, PIXEL_MM, load_lv

from edgewalk.datamodules.simulation.files import dicom_images
from edgewalk.errors import InputError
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


SQUARE = "60 60\n90 60\n90 90\n60 90\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("IM-0001-0068", "", "enclose no pixel"),
        ("IM-0001-0068", "60 60\n90 90\n", "enclose no pixel"),
        ("IM-0001-0068", SQUARE + "70\n", "line 5 is not two numbers"),
        ("IM-0001-0068", SQUARE.replace(" ", ";"), "line 1 is not two numbers"),
        ("IM-0001-0068", SQUARE + "nan 5\n", "line 5 is not a point in its image"),
        ("IM-0001-0068", SQUARE + "900 5\n", "line 5 is not a point in its image"),
        ("IM-0001-copy", SQUARE, "lacks its image's number"),
        ("IM-0002-0048", SQUARE, "outlines the same image"),
        ("IM-0001-0088", SQUARE, "its size differs"),
        ("IM-0001-0108", SQUARE, "108.dcm is damaged"),
    ],
)
def test_a_bad_file_is_named(name, content, message, tmp_path, cine):
    case = tmp_path / "sunnybrook/SC-N-1"
    case.mkdir(parents=True)
    images = [*dicom_images(cine.voxels[:1, :2], PIXEL_MM), *dicom_images(cine.voxels[:1, :1, :150], PIXEL_MM)]
    for image, number in zip(images, (48, 68, 88), strict=True):
        image.save_as(case / f"{number}.dcm", enforce_file_format=True)
    (case / "108.dcm").write_bytes((case / "48.dcm").read_bytes()[:-999])
    (case / "IM-0001-0048-icontour-manual.txt").write_text(SQUARE)
    (case / f"{name}-icontour-manual.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        load_lv(case.parent)
