import numpy as np
import pytest

from edgewalk.datamodules.cscr.data import load_oct_data
from edgewalk.datamodules.cscr.sources import tips_of_mask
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
