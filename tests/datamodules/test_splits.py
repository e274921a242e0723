import pytest
from support.datasets import load_lv

from edgewalk.datamodules.splits import ACDC_FOLDS, small_data_split
from edgewalk.errors import InputError

SPREADSHEET = """\ufeffMy split

Patient;Split
PATIENT001;Test
;
patient002;validation
patient003;train
patient004;train
"""
ACDC_SPLIT = {
    "train": [f"patient{number:03}" for number in range(1, 101) if number % 10 not in (0, 3, 5)],
    "val": ["v"],
    "test": ["t"],
}


def test_splits_as_a_spreadsheet_saves_them(acdc):
    (acdc / "splits.csv").write_text(SPREADSHEET)
    assert load_lv(acdc).split == {"train": ["patient003", "patient004"], "val": ["patient002"], "test": ["patient001"]}


def test_a_patient_in_two_parts_is_refused(acdc):
    (acdc / "splits.csv").write_text(SPREADSHEET + "patient001;train\n")
    with pytest.raises(InputError, match="row 9: patient001 is in both"):
        load_lv(acdc)


def test_three_folds_of_five_are_the_fixed_acdc_ones():
    split = small_data_split(ACDC_SPLIT, fold=2, folds=3, per_fold=5, seed=0)
    assert split["test"] == ["patient002", "patient022", "patient042", "patient062", "patient082"]
    assert split["train"] == ACDC_FOLDS[0] + ACDC_FOLDS[2]


def test_a_fold_past_the_last_is_refused():
    with pytest.raises(InputError, match=r"^fold=9 must be from 1 to lv.folds=3$"):
        small_data_split(ACDC_SPLIT, fold=9, folds=3, per_fold=5, seed=0)


def test_drawn_folds_share_no_patient():
    tested = set()
    for fold in range(1, 5):
        split = small_data_split(ACDC_SPLIT, fold, folds=4, per_fold=3, seed=0)
        assert set(split["train"]).isdisjoint(split["test"])
        tested.update(split["test"])
    assert len(tested) == 12
