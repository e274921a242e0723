from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgewalk.datamodules.copies import check_stated_parts, find_copies, without_copies
from edgewalk.datamodules.fingerprints import as_text, fingerprints_of, thumbnail
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import Stack

RECORDED = 0x44E4E78784D197E198C28A5E1AA9AD7ACC5D123B639DD6773E898D129AE141D9


def as_jpeg(slices):
    encoded = (cv2.imencode(".jpg", (image * 255).astype(np.uint8))[1] for image in slices)
    return np.stack([cv2.imdecode(one, cv2.IMREAD_GRAYSCALE) for one in encoded])


@pytest.fixture(scope="module")
def exams():
    return [replace(exam, name="ed.nii") for exam in phantom_exams(4)[::2]]


def with_copy(exams, change=lambda slices: slices):
    stack = Stack.from_voxels(change(exams[0].stack.slices).astype(np.float32), None)
    return [*exams, replace(exams[0], patient="other", name="copy.nii", stack=stack)]


@pytest.mark.parametrize(
    "change",
    [
        lambda slices: (slices * 255).round(),
        lambda slices: slices * 4000 - 100,
        lambda slices: slices**0.7,
        lambda slices: slices.clip(0, 0.7),
        lambda slices: slices[::-1, ::-1].swapaxes(1, 2),
        lambda slices: slices[3:4],
        as_jpeg,
    ],
)
def test_a_copy_in_another_form_is_found(exams, change):
    copies = find_copies(with_copy(exams, change))
    check_stated_parts(copies, {"phantom001": "train", "other": "train"})
    with pytest.raises(InputError, match=r"ed.nii of phantom001 \(train\) is the same as copy.nii of other \(test\)"):
        check_stated_parts(copies, {"phantom001": "train", "other": "test"})


def test_blank_slices_and_a_scan_that_differs_in_one_place_are_no_copies(exams):
    padded = [replace(exam, stack=Stack(np.pad(exam.stack.slices, ((1, 0), (0, 0), (0, 0))), None)) for exam in exams]
    assert find_copies(padded) == []

    def with_lesion(slices):
        slices = slices.copy()
        slices[:, 70:76, 70:76] = slices[:, 70:76, 70:76] < 0.5
        return slices

    assert find_copies(with_copy(exams, with_lesion)) == []


def test_a_drawn_split_leaves_the_copy_out(exams, capsys):
    first, second, third, fourth, copy = with_copy(exams)
    copies = find_copies([first, copy])
    parts = {"train": [copy, second], "val": [third], "test": [first, fourth]}
    assert without_copies(parts, copies) == parts | {"test": [fourth]}
    assert "phantom001 is left out of the test scores" in capsys.readouterr().out
    with pytest.raises(InputError, match="leaves no test patient"):
        without_copies(parts | {"test": [first]}, copies)


def test_the_recipe_that_model_files_rely_on():
    y, x = np.mgrid[:150, :200]
    image = (x * x * 7 + y * y * 13 + x * y) % 251
    differing = int(as_text(fingerprints_of([thumbnail(image)])), 16) ^ RECORDED
    assert differing.bit_count() <= 2  # processors round differently
