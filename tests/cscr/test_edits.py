import shutil

import pytest
from support import result_of
from support.cohorts import edit_row, row_of, write_b_scan

from edgewalk.cscr.batch import Measuring, measure_all
from edgewalk.results.batch import BatchOptions

ONE, TWO = {"examination": "january", "file": "one.png"}, {"examination": "january", "file": "two.png"}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    lab = tmp_path_factory.mktemp("lab")
    write_b_scan(lab / "january/one.png", (230.0, 520.0))
    write_b_scan(lab / "january/two.png", (30.0, 150.0), (300.0, 640.0))
    write_b_scan(lab / "april/one.png", (280.0, 480.0))
    measure_all([lab], out := tmp_path_factory.mktemp("out"), Measuring(), BatchOptions())
    return out


@pytest.fixture
def table(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "out") / "measurements.csv"


def without_key(row):
    return {column: cell for column, cell in row.items() if column != "row_key"}


def test_nudging_a_tip_keeps_the_flag_for_the_other_lesion_and_the_height(table, cli):
    before = row_of(table, **TWO)
    edit_row(table, TWO, left_x=str(float(before["left_x"]) + 2))
    cli("revise", table.parent)
    after = row_of(table, **TWO)
    assert "2 lesions" in after["flags"] and "left tip" not in after["flags"]
    assert (after["height_px"], after["right_confidence"]) == (before["height_px"], before["right_confidence"])


@pytest.mark.parametrize("retyped", [True, False], ids=["tips typed again", "status alone"])
def test_none_and_back_restores_the_whole_scan(retyped, table, cli):
    before = row_of(table, **ONE)
    edit_row(table, ONE, status="none")
    cli("revise", table.parent)
    assert row_of(table, **ONE)["height_px"] == ""
    tips = {column: before[column] for column in ("left_x", "left_y", "right_x", "right_y") if retyped}
    edit_row(table, ONE, status="lesion", **tips)
    assert cli("revise", table.parent).code == 0
    assert without_key(row_of(table, **ONE)) == without_key(before)


def test_reset_undoes_tips_even_those_not_yet_revised(table, cli):
    before = [without_key(row_of(table, **scan)) for scan in (ONE, TWO)]
    edit_row(table, ONE, left_x="100")
    cli("revise", table.parent)
    edit_row(table, TWO, status="none")
    cli("revise", table.parent / "january", "--reset")
    assert [without_key(row_of(table, **scan)) for scan in (ONE, TWO)] == before
    assert cli("revise", table.parent / "january", "--history").out.count("(undone)") == 2


def test_follow_up_takes_edits_that_wait_in_the_table_and_refuses_a_rejected_visit(table, cli):
    out, page = table.parent, table.with_name("page.html")
    edit_row(table, {"examination": "april"}, status="none")
    ran = cli("follow-up", out / "january", out / "april", "-o", page)
    assert "took your edits" in ran.out and "-100%" in page.read_text() and result_of(out / "april")["edited"]
    cli("revise", out / "april", "--reject")
    assert "april was rejected" in cli("follow-up", out / "january", out / "april", "-o", page, "--overwrite").err
