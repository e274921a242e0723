from dataclasses import replace

import pytest
from support.cohorts import write_eye
from support.pages import HOSTILE, text_of

import edgewalk
from edgewalk.cscr.corrections import SetTips
from edgewalk.cscr.doubt import UNSURE_TIP
from edgewalk.cscr.report import write_report
from edgewalk.cscr.result import Examination
from edgewalk.results.record import Note, Verdict


@pytest.fixture(scope="module")
def examination(tmp_path_factory):
    (measured,) = edgewalk.measure(write_eye(tmp_path_factory.mktemp("eye")))
    unsure = replace(measured.scans[0], confidence=0.4, flags=[UNSURE_TIP.flag("left", side="left")])
    return Examination("eye", measured.answer.model_copy(update={"scans": [unsure, measured.scans[1]]}))


@pytest.fixture
def report_text(tmp_path):
    def write(examination):
        write_report(examination, None, tmp_path / "report.html")
        return text_of(tmp_path / "report.html")

    return write


def test_moving_a_tip_shows_its_flag_as_answered(examination, report_text):
    assert "Answered" not in report_text(examination)
    moved = examination.corrected([SetTips(scan=0, status="lesion", left=[200, 90], right=examination.scans[0].right)])
    text = report_text(moved)
    assert "Answered by a correction: The left tip is unsure." in text and text.count("tip is unsure") == 1
    assert "In force: scan 0 has its tips at (200, 90)" in text
    assert [(flag["scan"], flag["code"]) for flag in moved.as_json()["answered_flags"]] == [(0, "unsure_tip")]


def test_a_scans_own_verdict_and_note_are_shown(examination, report_text):
    text = report_text(examination.corrected([Verdict(verdict="rejected", scan=1), Note(text=HOSTILE, scan=1)]))
    assert "2.png rejected" in text and f"Note: {HOSTILE}" in text
    assert "The figures leave out 1 rejected scan." in text


def test_diameters_are_withheld_where_the_lesion_runs_off_every_scan(examination, report_text):
    partial = [SetTips(scan=index, status="partial", left=None, right=[500, 90]) for index in range(2)]
    text = report_text(examination.corrected(partial))
    assert "Greatest diameter withheld" in text and "least diameter. The lesion runs off every scan" in text
