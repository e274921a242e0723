import cv2
import numpy as np
import pytest

from edgewalk.datamodules.cscr.data import load_oct_data
from edgewalk.datamodules.cscr.masks import tips_of_mask
from edgewalk.datamodules.cscr.sources import read_labelled_pictures
from edgewalk.datamodules.simulation.files import write_radial_scans
from edgewalk.errors import InputError

CLEAN = """file,status,left_x,left_y,right_x,right_y
scan1.png,lesion,200.5,300,500,301
scan2.png,lesion,,,450,300
scan3.png,none,,,,
"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_radial_scans(tmp_path_factory.mktemp("oct") / "scans", 3, 300, 1)


def scans_labelled_by(table, pictures):
    (pictures / "labels.csv").write_text(table)
    return load_oct_data(pictures, pictures.parent / "cache", label=None, denoised=False, drawn=0).scans


def test_key_points_as_a_spreadsheet_saves_them(pictures):
    saved = CLEAN.replace(",", ";").replace("200.5", "200,5")
    saved = saved.replace("lesion", "Lesion").replace("left_x", "LEFT X")
    saved = "\ufeffTips\n\n" + saved.replace("\n", "\r\n;;\r\n")

    from_clean = scans_labelled_by(CLEAN, pictures)
    from_saved = scans_labelled_by(saved, pictures)
    assert [len(scan.scene.pockets) for scan in from_clean] == [1, 1, 0]
    for expected, found in zip(from_clean, from_saved, strict=True):
        np.testing.assert_array_equal(found.scene.pockets, expected.scene.pockets)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scan2", "gone", "row 3: gone.png: no such file"),
        ("450", "4500", "row 3: a tip lies outside"),
        ("450", "far", "row 3: right_x is 'far'"),
        ("500,301", "100,301", "row 2: the left tip is not left"),
        ("none,,", "none,5,5", "row 4: the status is none"),
        ("scan3", "scan1", "row 4: scan1.png is in an earlier row"),
    ],
)
def test_a_bad_row_is_named(pictures, old, new, message):
    with pytest.raises(InputError, match=message):
        scans_labelled_by(CLEAN.replace(old, new), pictures)


def test_tips_from_a_mask():
    mask = np.zeros((40, 100), bool)
    mask[10:20, 30:45] = True
    mask[12:25, 60:] = True  # the wider pocket, which runs off the right side
    np.testing.assert_array_equal(tips_of_mask(mask), [[[60, 24], [np.nan, np.nan]], [[30, 19], [44, 19]]])


def test_own_columns_may_repeat_but_tips_may_not(pictures):
    header, *rows = CLEAN.splitlines()
    assert len(scans_labelled_by("\n".join([header + ",note,note", *(row + ",a,b" for row in rows)]), pictures)) == 3
    with pytest.raises(InputError, match="left_x appears twice, and differs in row 2"):
        scans_labelled_by("\n".join([header + ",left_x", *(row + ",7" for row in rows)]), pictures)


@pytest.mark.parametrize(
    ("change", "label", "message"),
    [
        (np.flipud, None, "seems mirrored top to bottom"),
        (np.fliplr, None, "seems mirrored left to right"),
        (np.transpose, None, "its size"),
        (np.invert, None, "marks most of the picture"),
        (np.copy, 4, "label=4 occurs in no mask"),
    ],
)
def test_a_mask_that_cannot_be_right_is_named(change, label, message, tmp_path):
    mask = np.zeros((200, 300), np.uint8)
    mask[50:80, 40:130] = 255
    picture = np.random.default_rng(0).integers(100, 200, mask.shape, np.uint8) // np.where(mask, 4, 1)

    def read(mask, label):
        for side, image in (("images", picture), ("masks", mask)):
            (tmp_path / side / "a").mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / side / "a/1.png"), image.astype(np.uint8))
        return list(read_labelled_pictures(tmp_path, label)[1])

    assert len(read(mask, 255)[0].pockets) == 1
    with pytest.raises(InputError, match=message):
        read(change(mask), label)
