import pytest

from edgewalk.errors import InputError
from edgewalk.results.record import Note, Record, Verdict


@pytest.fixture
def record():
    return Record().extended([Verdict(verdict="rejected"), Note(text="blurred"), Verdict(verdict="accepted")])


def test_undoing_the_last_walks_back_and_an_undo_can_be_undone(record):
    verdicts = []
    for which in ("last", "last", "last", "4"):
        record = record.extended([record.undo(which)])
        verdicts.append((record.verdict(), record.note()))
    assert verdicts == [("rejected", "blurred"), ("rejected", ""), (None, ""), ("accepted", "")]
    assert len(record.entries) == 7


def test_a_reset_keeps_notes_and_is_one_entry(record):
    reset = record.extended(record.reset())
    assert (reset.verdict(), reset.note(), reset.reset()) == (None, "blurred", [])
    assert reset.extended([reset.undo("4")]).verdict() == "accepted"


@pytest.mark.parametrize("which", ["0", "9", "first", "3"])
def test_what_cannot_be_undone_is_named(record, which):
    with pytest.raises(InputError, match=f"--undo {which}"):
        record.extended([record.undo("3")]).undo(which)
