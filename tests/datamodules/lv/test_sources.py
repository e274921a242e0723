import cv2
import numpy as np
import pytest
from support.datasets import ED, ES, PIXEL_MM, load_lv

from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY


def test_the_official_acdc_layout(acdc, cine):
    data = load_lv(acdc)
    assert data.split["test"] == ["patient004"]
    assert len(data.split["train"]) == 2
    assert len(data.split["val"]) == 1
    assert [exam.phase for exam in data.part("test")] == ["ed", "es"]

    first_ed, first_es, *_ = data.exams
    np.testing.assert_array_equal(first_es.labels, np.roll(cine.labels[ES], 1, axis=1))
    assert first_ed.stack.spacing == (PIXEL_MM, PIXEL_MM)
    assert first_ed.slice_spacing == 10


def test_labels_that_do_not_match_their_image(acdc, cine):
    too_few_slices = cine.labels[ED, :4]
    write_nifti(acdc / "training/patient002/patient002_frame11_gt.nii.gz", too_few_slices, PIXEL_MM)
    with pytest.raises(InputError, match=r"frame11_gt.*differs from its image"):
        load_lv(acdc)


def test_a_users_own_folder_needs_its_label_named_when_shapes_do_not_tell(tmp_path, cine):
    root = tmp_path / "own"
    image = cine.voxels[ED, 3].astype(np.uint16)
    cavity = cine.labels[ED, 3] == CAVITY
    for patient in "abc":
        for side, picture in (("images", image), ("masks", np.uint8(7 * cavity + 14 * np.roll(cavity, 60, axis=1)))):
            (root / side / patient).mkdir(parents=True)
            cv2.imwrite(str(root / side / patient / "1.PNG"), picture)

    with pytest.raises(InputError, match=r"several labels \(7, 14\)"):
        load_lv(root)
    exam = load_lv(root, label=7).exams[0]
    np.testing.assert_array_equal(exam.labels[0], cavity)
    assert exam.stack.spacing is None
