"""A cohort's tables in users' hands."""

import shutil

import pytest
from support import result_of
from support.cohorts import edit_row, killed, read_rows, row_of, save_in_spreadsheet, write_eye, write_heart, write_rows

from edgewalk.cscr.batch import Measuring, measure_all
from edgewalk.results.batch import BatchOptions

NAMES = ("001", "2024-01-15", "=eye")
FIRST_SCAN = {"examination": "001", "file": "1.png"}
TIPS = {"left_x": "200.5", "left_y": "170", "right_x": "500.5", "right_y": "170"}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    lab = tmp_path_factory.mktemp("lab")
    for number, name in enumerate(NAMES):
        write_eye(lab / name, width=290.0 - 20 * number)
    measure_all([lab], out := tmp_path_factory.mktemp("out"), Measuring(), BatchOptions())
    return lab, out


@pytest.fixture
def out(measured, tmp_path):
    return shutil.copytree(measured[1], tmp_path / "out")


@pytest.fixture
def table(out):
    return out / "measurements.csv"


def diameter(out, name="001", scan=0):
    return result_of(out / name)["scans"][scan]["diameter_px"]


@pytest.mark.parametrize("file", ["measurements.csv", "examinations.csv"])
def test_users_columns_come_back_as_typed(file, out, cli, measured):
    typed = {"Reviewer Note": 'a "long"\nnote; é', "Sphere (D)": "-2.5", "Status": "=A1+1", "id": "'007", "": " x "}
    edit_row(out / file, FIRST_SCAN if file == "measurements.csv" else {"examination": "001"}, **typed)
    cli("revise", out / "2024-01-15", "--accept")
    cli("measure", measured[0], "-o", out)
    assert row_of(out / file, **typed)["examination"] == "001"


def test_a_spreadsheet_may_turn_names_into_numbers_and_dates(out, table, cli, measured):
    edit_row(table, FIRST_SCAN, **TIPS, remark="first")
    edit_row(table, {"examination": "2024-01-15", "file": "2.png"}, status="None", remark="second")
    save_in_spreadsheet(table)
    assert {row["examination"] for row in read_rows(table)} == {"1", "1/15/2024", "'=eye"}
    assert cli("measure", measured[0], "-o", out).code == 0
    rows = [(row["examination"], row["status"], row["remark"]) for row in read_rows(table) if row["edited"] == "True"]
    assert rows == [("001", "lesion", "first"), ("2024-01-15", "none", "second")] and diameter(out) == 300


def test_rows_are_found_without_their_keys(out, table, cli):
    edit_row(table, FIRST_SCAN, **TIPS, remark="first")
    write_rows(
        table, [{column: cell for column, cell in row.items() if column != "row_key"} for row in read_rows(table)]
    )
    save_in_spreadsheet(table)
    assert cli("revise", out).code == 0
    assert (row_of(table, remark="first")["examination"], diameter(out), len(read_rows(table))) == ("001", 300, 6)


def test_deleted_rows_and_a_deleted_table_come_back_with_their_notes(out, table, cli):
    edit_row(table, FIRST_SCAN, remark="mine")
    cli("revise", out)
    whole = table.read_text()
    write_rows(table, read_rows(table)[3:])
    cli("revise", out)
    assert table.read_text() == whole
    table.unlink()
    cli("revise", out)
    assert table.read_text() == whole


def test_notes_outlive_their_result_and_follow_a_renamed_one(out, table, cli):
    edit_row(table, FIRST_SCAN, remark="deleted")
    edit_row(table, {"examination": "2024-01-15", "file": "1.png"}, remark="renamed")
    write_rows(table, [*read_rows(table), {"file": "Checked on Monday"}])
    shutil.rmtree(out / "001")
    (out / "2024-01-15").rename(out / "january")
    for _ in range(2):
        assert cli("revise", out).code == 0
        assert (row_of(table, remark="deleted")["status"], row_of(table, remark="deleted")["diameter_px"]) == (
            "removed",
            "",
        )
        assert row_of(table, remark="renamed")["examination"] == "january"
        assert [row["file"] for row in read_rows(table)][4:] == ["1.png", "Checked on Monday"]


def test_a_bad_row_is_named_and_stays_as_typed_while_the_others_are_taken(out, table, cli, measured):
    edit_row(table, FIRST_SCAN, **TIPS)
    edit_row(table, {"examination": "001", "file": "2.png"}, left_x="2OO")
    ran = cli("revise", out)
    assert (ran.code, diameter(out)) == (1, 300) and "row 3: left_x is '2OO', not a number" in ran.err
    assert "2OO" in cli("measure", measured[0], "-o", out).out
    assert "2OO" in cli("follow-up", out / "001", out / "=eye", "-o", out / "page.html").err
    edit_row(table, {"left_x": "2OO"}, left_x="200")
    assert cli("revise", out).code == 0 and result_of(out / "001")["scans"][1]["left"][0] == 200


def test_an_unreadable_table_is_never_written_over(out, table, cli, measured):
    table.write_bytes(content := table.read_bytes() + "Müller".encode("cp1252"))
    for command in (["revise", out], ["revise", out / "001", "--accept"], ["measure", measured[0], "-o", out]):
        assert "not UTF-8" in cli(*command).err
    assert table.read_bytes() == content and result_of(out / "001")["verdict"] is None


def test_a_sheet_that_stays_open_neither_repeats_nor_takes_back_what_happened_since(out, table, cli):
    before = diameter(out)
    edit_row(table, FIRST_SCAN, **TIPS)
    open_sheet = read_rows(table)
    cli("revise", out / "001", "--undo", "last", "--accept")
    write_rows(table, open_sheet)
    cli("revise", out)
    assert (diameter(out), result_of(out / "001")["verdict"]) == (before, "accepted")


def test_a_sheet_that_stays_open_can_change_its_own_edit(out, table, cli):
    as_opened = table.read_bytes()
    for left_x in ("100.0", "110.0"):
        table.write_bytes(as_opened)
        edit_row(table, FIRST_SCAN, left_x=left_x)
        cli("revise", out)
        assert row_of(table, **FIRST_SCAN)["left_x"] == left_x


def test_tips_typed_for_a_result_that_was_then_redone_are_kept_but_not_applied(out, table, cli, measured):
    open_sheet = read_rows(table)
    cli("measure", measured[0], "-o", out, "--overwrite", "--radial")
    write_rows(table, [open_sheet[0] | TIPS, *open_sheet[1:]])
    cli("revise", out)
    assert not result_of(out / "001")["edited"] and "left_x 200.5" in row_of(table, **FIRST_SCAN)["verdict_note"]


def test_a_kill_at_any_point_of_a_redo_leaves_no_tips_to_be_taken_for_edits(cli, tmp_path):
    eye, out = write_eye(tmp_path / "eye"), tmp_path / "out"
    cli("measure", eye, "-o", tmp_path / "first")
    write_eye(eye, width=200.0)
    for moves in range(100):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "first", out)
        with killed(out, moves) as made:
            cli("measure", eye, "-o", out, "--overwrite")
        assert cli("revise", out).code == 0
        row = row_of(out / "measurements.csv", file="1.png")
        assert (row["edited"], row["verdict_note"], float(row["diameter_px"])) == ("False", "", diameter(out, "eye"))
        if moves >= len(made):
            break
    assert diameter(out, "eye") == pytest.approx(200, abs=15) and moves > 5


def test_verdicts_and_notes_can_be_typed_into_the_tables(out, table, cli):
    edit_row(out / "examinations.csv", {"examination": "001"}, verdict="Accepted", verdict_note="fine")
    edit_row(table, FIRST_SCAN, verdict="reject", verdict_note="blinked")
    assert cli("revise", out, "--by", "AB").code == 0
    result = result_of(out / "001")
    assert (result["verdict"], result["verdict_note"], result["scans"][0]["verdict_note"]) == (
        "accepted",
        "fine",
        "blinked",
    )
    assert result["summary"]["max_diameter_px"] == result["summary"]["min_diameter_px"] == diameter(out, scan=1)
    assert cli("revise", out / "001", "--history").out.count(", AB]") == 4


def test_a_note_stays_text(out, cli):
    cli("revise", out / "001", "--reject", "--note", "=1+1<script>alert(1)</script>")
    save_in_spreadsheet(out / "examinations.csv")
    cli("revise", out)
    assert row_of(out / "examinations.csv", verdict="rejected")["verdict_note"] == "'=1+1<script>alert(1)</script>"
    assert all("<script>alert" not in (out / page).read_text() for page in ("index.html", "001/report.html"))
    assert len(cli("revise", out / "001", "--history").out.splitlines()) == 2


def test_a_copied_result_leaves_the_tables_beside_it_alone(cli, tmp_path):
    cli("segment", write_heart(tmp_path / "a.nii"), "-o", tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out/a", tmp_path / "paper/a")
    (tmp_path / "paper/summary.csv").write_text("mine")
    assert cli("revise", copy, "--leave-out", 2).code == 0 and result_of(copy)["edited"]
    assert sorted(path.name for path in copy.parent.iterdir()) == ["a", "summary.csv"]
    assert (tmp_path / "paper/summary.csv").read_text() == "mine" and not result_of(tmp_path / "out/a")["edited"]


def test_one_revision_opens_no_other_result(out, cli, monkeypatch):
    cli("revise", out)
    opened = set()
    read_bytes = type(out).read_bytes
    monkeypatch.setattr(type(out), "read_bytes", lambda path: opened.add(path.parent.name) or read_bytes(path))
    cli("revise", out / "001", "--accept")
    assert opened & set(NAMES) == {"001"}
