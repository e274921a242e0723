import numpy as np
import pytest

from edgewalk.errors import InputError
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS, read_tips, whole_number


def tips_of(cells, status=""):
    row = dict(zip(TIP_COLUMNS, cells.split(";"), strict=True))
    return read_tips(row | {"status": status}, size=(200, 100))


def test_tips_may_have_decimal_commas_and_an_empty_side():
    assert tips_of("10,5;20;199.5;99.5").tolist() == [[10.5, 20], [199.5, 99.5]]
    np.testing.assert_array_equal(tips_of("N/A;;30;40"), [[np.nan, np.nan], [30, 40]])


def test_a_row_without_tips_has_a_lesion_only_if_its_status_says_so():
    assert tips_of(";;;") is None
    assert tips_of(";;;", "None") is None
    assert np.isnan(tips_of(";;;", "partial")).all()


@pytest.mark.parametrize(
    ("cells", "status", "message"),
    [
        ("1;2;3;4", "maybe", "the status 'maybe'"),
        ("1;;3;4", "", "both x and y"),
        ("1;2;;", "none", "a tip is given"),
        ("1;2;200;4", "", "outside the picture, which is 200 x 100"),
        ("1;100;3;4", "", "outside the picture"),
        ("-1;2;;", "", "outside the picture"),
        ("3;2;3;4", "", "not left of"),
        ("1,234;2;3;4", "", "a decimal or a thousand"),
        ("1;two;3;4", "", "left_y is 'two', not a number"),
    ],
)
def test_a_bad_row_is_refused(cells, status, message):
    with pytest.raises(InputError, match=message):
        tips_of(cells, status)


def test_whole_numbers():
    assert whole_number({"page": "3.0"}, "page") == 3
    assert whole_number({"page": ""}, "page") is None
    assert whole_number({}, "page") is None
    for cell in ("-1", "1.5"):
        with pytest.raises(InputError, match="not a whole number"):
            whole_number({"page": cell}, "page")
