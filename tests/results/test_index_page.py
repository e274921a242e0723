import os
import re

import pytest
from support.pages import HOSTILE, study_row, text_of

from edgewalk.cscr.storage import CSCR_JOB
from edgewalk.lv.storage import LV_JOB
from edgewalk.results.index_page import is_index_of, write_index
from edgewalk.results.listing import Failure, list_failure


@pytest.fixture
def index(tmp_path):
    def write(*rows, job=LV_JOB):
        write_index(tmp_path, job, rows)
        return tmp_path / "index.html"

    return write


def links_in(page):
    return re.findall(r'href="\./(.*?)/report.html"', page.read_text())


def test_a_failure_is_marked_failed_with_its_cause_and_has_no_link(index):
    failure = Failure(origin="", name="B", path="/lab/B.nii", message="it is cut short")
    page = index(list_failure(failure, LV_JOB)["overview"], study_row("A"))
    assert "B B.nii failed – – – – it is cut short" in text_of(page)  # noqa: RUF001
    assert "Sources are in /lab/. Also as" in text_of(page)
    assert links_in(page) == ["A"]


def test_a_verdict_takes_the_place_of_doubt_and_answered_flags_are_set_apart(index):
    text = text_of(
        index(
            study_row("A", doubtful=True, verdict="rejected", verdict_note="moved"),
            study_row("B", edited=True, answered="Slice 0 is unsure."),
        )
    )
    assert "A A/sa.nii rejected 150.0 60.0 60.0 0.90 moved" in text
    assert "B B/sa.nii edited 150.0 60.0 60.0 0.90 Answered: Slice 0 is unsure." in text
    assert "Doubtful" not in text


def test_a_withheld_figure_keeps_its_column_and_gives_its_cause_once(index):
    withheld = {"esv_ml": "No beat.", "ef_percent": "No beat."}
    for flags in ("", "No beat."):
        text = text_of(index(study_row("A", esv_ml=None, ef_percent=None, withheld=withheld, flags=flags)))
        assert "150.0 withheld withheld 0.90 No beat." in text
        assert text.count("No beat.") == 1


def test_pixels_are_listed_only_for_want_of_micrometres(index):
    row = study_row("A", examination="A", unit="um", scans=3, error=1, max_height_px=10.0, max_height_um=40.0)
    text = text_of(index(row, job=CSCR_JOB))
    assert "(µm)" in text and "(px)" not in text and "1 of 3 failed" in text
    assert "(px)" in text_of(index(row, row | {"unit": "px", "max_height_um": None}, job=CSCR_JOB))


def test_users_text_stays_text(index):
    cells = dict.fromkeys(("source", "flags", "verdict_note", "answered"), HOSTILE)
    page = index(study_row(HOSTILE, **cells, esv_ml=None, withheld={"esv_ml": f"{HOSTILE}!"}))
    assert "<img" not in page.read_text()
    assert text_of(page).count(HOSTILE) >= 5


def test_links_reach_folders_of_any_name(index):
    names = ["a b#c?d%e", "mailto:x", "Müller", os.fsdecode(b"M\xfcller")]
    assert links_in(index(*map(study_row, names))) == ["a%20b%23c%3Fd%25e", "mailto%3Ax", "M%C3%BCller", "M%FCller"]


def test_every_row_is_in_the_page_itself_in_order(index):
    names = [str(number) for number in range(103)]
    assert links_in(index(*map(study_row, names))) == names


def test_an_empty_index_is_still_known_as_its_jobs(index):
    assert is_index_of(index(), "lv") and not is_index_of(index(), "cscr")
