"""Tables that were sorted in part, or stayed open while their results changed."""

import shutil

import pytest
from support import result_of
from support.cohorts import edit_row, read_rows, row_of, write_eye, write_rows


@pytest.fixture
def out(cli, tmp_path):
    write_eye(tmp_path / "lab/A")
    write_eye(tmp_path / "lab/B", width=200.0)
    cli("measure", tmp_path / "lab", "-o", tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.parametrize("left_behind", [["row_key"], ["source", "row_key"]])
def test_a_sort_that_left_the_keys_behind_swaps_no_tips(left_behind, out, cli):
    rows = read_rows(out / "measurements.csv")
    unmoved = [{column: row[column] for column in left_behind} for row in rows]
    write_rows(out / "measurements.csv", [row | cells for row, cells in zip(rows[::-1], unmoved, strict=True)])
    refused = cli("revise", out)
    assert refused.code == 1 and "select all columns" in refused.err
    (out / "measurements.csv").unlink()
    assert cli("revise", out).code == 0
    assert read_rows(out / "measurements.csv") == rows


def test_a_colleagues_older_copy_takes_no_edit_back(out, cli):
    table, where = out / "measurements.csv", {"examination": "B", "file": "1.png"}
    older = table.read_bytes()
    edit_row(table, where, left_x="90", verdict_note="moved")
    cli("revise", out)
    for cells in ({}, {"right_x": "600"}):
        table.write_bytes(older)
        edit_row(table, where, **cells)
        assert "left_x, verdict_note from before an edit, which stays" in cli("revise", out).out
    assert [row_of(table, **where)[column] for column in ("left_x", "right_x", "verdict_note")] == [
        "90.0",
        "600.0",
        "moved",
    ]


def test_an_open_sheet_writes_no_tips_onto_a_result_that_was_deleted_and_made_again(out, cli):
    table = out / "measurements.csv"
    edit_row(table, {"examination": "B", "file": "1.png"}, left_x="90")
    cli("revise", out)
    still_open = read_rows(table)
    shutil.rmtree(out / "B")
    cli("measure", write_eye(out.parent / "lab/B", width=350.0), "-o", out)
    write_rows(table, [row | {"remark": "seen"} for row in still_open])
    assert cli("revise", out).code == 0
    assert not result_of(out / "B")["edited"]


def test_a_verdict_on_a_failed_input_stays_until_a_result_takes_it_as_a_note(out, cli):
    export, table = out.parent / "lab/C", out / "examinations.csv"
    export.mkdir()
    (export / "scans.zip").write_bytes(b"PK")
    cli("measure", export, "-o", out)
    edit_row(table, {"examination": "C"}, verdict="rejected", verdict_note="ask again")
    for _ in range(2):
        assert cli("revise", out).code == 0
        assert row_of(table, examination="C")["verdict_note"] == "ask again"
    cli("measure", write_eye(export, width=250.0), "-o", out)
    assert (result_of(out / "C")["verdict"], "ask again" in result_of(out / "C")["verdict_note"]) == (None, True)


def test_a_save_that_drops_anothers_cells_says_where_they_are(out, cli):
    table = out / "examinations.csv"
    bobs = read_rows(table)
    edit_row(table, {"examination": "A"}, Ann="leaking")
    assert "without" not in cli("revise", out).out
    write_rows(table, [row | {"Bob": "fine"} for row in bobs])
    message = cli("revise", out).out.splitlines()[0]
    assert "without 1 of your cells, under Ann" in message
    assert row_of(out / message.rpartition(" are in ")[2], examination="A")["Ann"] == "leaking"


def test_excel_gets_its_mark_back_where_accents_need_it(out, cli):
    table = out / "examinations.csv"
    for text, has_mark in (("Miller", False), ("Müller", True)):
        edit_row(table, {"examination": "A"}, reader=text)
        cli("revise", out)
        cli("revise", out / "B", "--accept")
        assert (table.read_text().startswith("\ufeff"), row_of(table, examination="A")["reader"]) == (has_mark, text)


def test_undo_last_takes_back_a_reset_and_says_so(out, cli):
    cli("revise", out / "A", "--accept", "--note", "checked")
    cli("revise", out / "A", "--reset")
    assert "Undone: reset" in cli("revise", out / "A", "--undo", "last").out
    assert (result_of(out / "A")["verdict"], result_of(out / "A")["verdict_note"]) == ("accepted", "checked")


def test_one_scans_verdict_can_be_cleared_in_an_accepted_examination(out, cli):
    table = out / "measurements.csv"
    cli("revise", out / "A", "--accept")
    edit_row(table, {"examination": "A", "file": "1.png"}, verdict="")
    cli("revise", out)
    assert [row["verdict"] for row in read_rows(table) if row["examination"] == "A"] == ["", "accepted"]


def test_a_removed_rows_note_returns_to_its_own_scan_and_to_no_other(out, cli):
    table, eye = out / "examinations.csv", out.parent / "lab/B"
    edit_row(table, {"examination": "B"}, dx="chronic")
    for width, status in ((350.0, "removed"), (200.0, "ok")):
        shutil.rmtree(out / "B")
        cli("measure", write_eye(eye, width), "-o", out)
        assert row_of(table, dx="chronic")["status"] == status


def test_an_older_sheet_without_keys_takes_nothing_back_and_moves_no_new_tips(out, cli):
    table = out / "measurements.csv"
    keyless = [{column: cell for column, cell in row.items() if column != "row_key"} for row in read_rows(table)]
    cli("revise", out / "A", "--reject")
    cli("measure", write_eye(out.parent / "lab/B", width=350.0), "-o", out, "--overwrite")
    write_rows(table, keyless)
    assert "older than its result" in cli("revise", out).err
    assert [scan["verdict"] for scan in result_of(out / "A")["scans"]] == ["rejected", "rejected"]
    assert not result_of(out / "B")["edited"]


def test_only_the_latest_verdict_is_listed_as_in_force(out, cli):
    cli("revise", out / "A", "--accept")
    assert "In force: rejected." in cli("revise", out / "A", "--reject").out


def test_pictures_of_one_name_from_two_folders_have_a_row_each(out, cli):
    pictures, table = [out.parent / f"lab/{folder}/1.png" for folder in "AB"], out.parent / "two/measurements.csv"
    cli("measure", *pictures, "-o", table.parent)
    edit_row(table, {"source": str(pictures[0])}, left_x="90", remark="first")
    assert cli("revise", table.parent).code == 0
    assert [(row["edited"], row["remark"]) for row in read_rows(table)] == [("True", "first"), ("False", "")]
