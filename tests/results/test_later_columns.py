"""A table from before some of its columns existed takes them, and keeps all that the user typed."""

import csv
import shutil

import pytest
from support import STORED, result_of
from support.cohorts import edit_row, read_rows, write_rows

from edgewalk.lv.storage import SUMMARY
from edgewalk.results.edited_table import EditedTable


def cells_under(heading, table):
    header, *rows = csv.reader(table.read_text(encoding="utf-8-sig").splitlines())
    (row,) = (row for row in rows if row[0] == "heart")
    return [cell for name, cell in zip(header, row, strict=True) if name == heading]


def copy_of(version, tmp_path):
    return shutil.copytree(STORED / version / "results/lv", tmp_path / "lv") / "summary.csv"


def test_an_older_table_takes_the_columns_and_its_waiting_edit(tmp_path, cli):
    table = copy_of("v2", tmp_path)
    edit_row(table, {"study": "heart"}, verdict="rejected")
    ran = cli("revise", table.parent)
    assert ran.code == 0 and "saved without" not in ran.out
    assert list(read_rows(table)[0]) == [*SUMMARY.all_columns, "group"]
    assert cells_under("group", table) == ["control"] and result_of(table.parent / "heart")["verdict"] == "rejected"


def test_an_older_tables_rows_do_not_count_as_edited(tmp_path):
    table = copy_of("v2", tmp_path)
    edited = EditedTable(SUMMARY, table, table.read_bytes(), table.read_bytes())
    assert [row.edited for row in edited.rows if row.cells[0] == "heart"] == [False]


def test_cells_that_an_older_table_has_lost_are_still_missed(tmp_path, cli):
    table = copy_of("v2", tmp_path)
    edit_row(table, {"study": "heart"}, group="")
    assert "saved without 1 of your cells, under group" in cli("revise", table.parent).out


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("heading", ["rv_edv_ml", "Convention", "height_cm"])
@pytest.mark.parametrize("position", [2, 99])
def test_a_users_column_with_the_name_of_a_new_one_stays_theirs(version, heading, position, tmp_path, cli):
    table = copy_of(version, tmp_path)
    rows = [list(row.items()) for row in read_rows(table)]
    write_rows(table, [dict([*row[:position], (heading, "151"), *row[position:]]) for row in rows])
    for _ in range(2):
        assert cli("revise", table.parent).code == 0
        assert cells_under(heading, table) == (["", "151"] if heading.islower() else ["151"])


def test_it_stays_theirs_when_the_older_sheet_is_saved_again_and_goes_when_they_delete_it(tmp_path, cli):
    table = copy_of("v2", tmp_path)
    edit_row(table, {"study": "heart"}, rv_edv_ml="151")
    older = table.read_bytes()
    cli("revise", table.parent)
    table.write_bytes(older)
    cli("revise", table.parent)
    assert cells_under("rv_edv_ml", table) == ["", "151"]

    table.write_text("".join(line.rpartition(",")[0] + "\n" for line in table.read_text().splitlines()))
    cli("revise", table.parent)
    assert cells_under("rv_edv_ml", table) == [""]


def test_our_columns_are_not_doubled_when_some_are_deleted_or_moved(tmp_path, cli):
    table = copy_of("v2", tmp_path)
    cli("revise", table.parent)
    rows = read_rows(table)
    for row in rows:
        del row["convention"]
        row["rv_edv_ml"] = row.pop("rv_edv_ml")
    write_rows(table, rows)
    cli("revise", table.parent)
    assert table.read_text().splitlines()[0].split(",") == [*SUMMARY.all_columns, "group"]
