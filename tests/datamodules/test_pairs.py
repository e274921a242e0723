import pytest

from edgewalk.datamodules.pairs import image_mask_pairs
from edgewalk.errors import InputError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_pairs_match_across_extensions_and_case_and_come_in_natural_order(tmp_path):
    touch(tmp_path, "images/a/10.nii.gz", "images/a/2.JPG", "images/b/deep/Scan.png", "images/a/.hidden.png")
    touch(tmp_path, "masks/a/10.nii", "masks/a/2.png", "masks/b/deep/scan.png", "masks/a/notes.txt")
    assert [(pair.patient, pair.image.name, pair.mask.name) for pair in image_mask_pairs(tmp_path)] == [
        ("a", "2.JPG", "2.png"),
        ("a", "10.nii.gz", "10.nii"),
        ("b", "Scan.png", "scan.png"),
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["images/a/1.png", "masks/a/1.png", "masks/a/2.png"], "2.png: no matching file"),
        (["images/a/notes.txt", "masks/a/notes.txt"], "images: holds no scans"),
        (["images/1.png", "masks/1.png"], "1.png: put each patient's files in a folder"),
    ],
)
def test_a_folder_that_cannot_be_paired_is_refused(tmp_path, names, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        list(image_mask_pairs(tmp_path))
