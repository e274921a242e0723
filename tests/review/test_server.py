"""The queue, saving, undoing and the guard, through FastAPI's test client."""

import shutil
import threading
from pathlib import Path
from unittest import mock

import pytest
from support.cohorts import edit_row, painting, read_mask, row_of
from support.pages import HOSTILE, text_of
from support.reviews import Tab, reviewing, stored

from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.results.cohort import Cohort
from edgewalk.results.listing import Failure

PLACE = {"phase": 0, "slice": 4, "contour": "cavity"}


def test_the_queue_has_failures_and_doubts_first_and_takes_the_tables_edits(hearts):
    Cohort(hearts, LV_JOB).note_failure(Failure(origin="o", name="broken", path="/lab/broken", message="cut short"))
    with reviewing(hearts) as client:
        broken, unsure, sure = client.get("/api/queue").json()["rows"]
        assert (broken["failed"], broken["reason"], sure["name"]) == (True, "cut short", "sure")
        assert unsure["doubtful"] and "may or may not" in unsure["reason"]
        edit_row(hearts / "summary.csv", {"study": "unsure"}, verdict="accepted")
        last = client.get("/api/queue").json()["rows"][-1]
        assert (last["name"], last["verdict"]) == ("unsure", "accepted")


def test_a_step_is_undone_and_redone_whole_also_after_a_restart(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        tab.change("delete", **PLACE)
        tab.change("judge", verdict="rejected", note=HOSTILE)
        assert [entry["by"] for entry in stored(hearts / "sure", "corrections.json")["entries"]] == ["Ada"] * 3
    assert row_of(hearts / "summary.csv", study="sure")["verdict_note"] == HOSTILE
    assert HOSTILE in text_of(hearts / "sure/report.html") and "edgewalk review" in text_of(hearts / "sure/report.html")
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        shown = tab.change("undo")
        assert (shown["verdict"], shown["note"], shown["edited"], shown["redo"]["text"]) == (None, "", True, "rejected")
        assert shown["undo"]["place"] == {"slice": 4, "phase": 0}
        assert not tab.change("undo")["edited"] and tab.ask("undo").json() == {"error": "there is nothing to undo"}
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        assert tab.change("redo")["edited"] and tab.shown["verdict"] is None
        assert tab.change("redo")["note"] == HOSTILE and tab.shown["redo"] is None
        tab.change("undo")
        assert tab.change("note", note="new")["redo"] is None


def test_a_second_tab_and_a_command_lose_nothing(hearts, cli):
    with reviewing(hearts) as client:
        first, second = Tab(client, "sure"), Tab(client, "sure")
        first.change("delete", **PLACE)
        assert second.ask("judge", verdict="accepted").status_code == 409  # it has not seen what it would accept
        assert second.change("note", note="from the second")["whole"] and second.shown["edited"]
        assert cli("revise", hearts / "sure", "--leave-out", 2).code == 0
        assert second.ask("undo").status_code == 409
        Tab(client, "sure").change("judge", verdict="accepted")
    kinds = [entry["kind"] for entry in stored(hearts / "sure", "corrections.json")["entries"]]
    assert kinds == ["draw", "note", "leave_out", "verdict"] and stored(hearts / "sure")["revision"] == 4


def test_a_batch_that_redoes_the_open_result_keeps_its_corrections(eyes, _eyes, cli):
    with reviewing(eyes) as client:
        tab = Tab(client, "eye")
        tab.change("remove", scan=0, pocket=0)
        assert cli("measure", _eyes.parent / "eye", "-o", eyes, "--overwrite").code == 0
        assert tab.ask("judge", verdict="accepted").status_code == 409
        assert not Tab(client, "eye").shown["edited"]
    (aside,) = (eyes / "replaced").iterdir()
    assert [entry["kind"] for entry in stored(aside, "corrections.json")["entries"]] == ["pockets"]
    assert stored(eyes / "eye")["unit"] == "px"


def test_a_change_does_not_wait_for_the_files_and_they_catch_up(hearts, monkeypatch):
    monkeypatch.setattr("edgewalk.review.deriving.PAUSE", 0)
    started, may_end, derive = threading.Event(), threading.Event(), StudyFolder.derive

    def held_up(folder, result):
        started.set()
        assert may_end.wait(60)
        derive(folder, result)

    with mock.patch.object(StudyFolder, "derive", held_up), reviewing(hearts) as client:
        tab = Tab(client, "sure")
        tab.change("delete", **PLACE)
        assert started.wait(60)
        tab.change("undo")
        assert client.get("/api/status").json()["writing"] and stored(hearts / "sure")["revision"] == 0
        may_end.set()
    assert stored(hearts / "sure")["revision"] == 2 and (read_mask(hearts / "sure")[:, :, 4, 0] == 1).any()


def test_files_that_could_not_be_written_are_reported_and_written_at_the_next_start(hearts):
    with mock.patch.object(StudyFolder, "derive", side_effect=OSError(28, "No space")), reviewing(hearts) as client:
        Tab(client, "sure").change("delete", **PLACE)
    assert "the files of sure are out of date: No space" in client.get("/api/status").json()["problems"][0]
    assert (read_mask(hearts / "sure")[:, :, 4, 0] == 1).any()
    with reviewing(hearts):
        pass
    assert not (read_mask(hearts / "sure")[:, :, 4, 0] == 1).any()


def test_a_failed_save_is_an_error_and_changes_nothing(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        with mock.patch.object(Path, "replace", side_effect=OSError(28, "No space")):
            assert "No space" in tab.ask("judge", verdict="accepted").json()["error"]
        assert Tab(client, "sure").shown == tab.shown


def test_a_mask_that_is_painted_meanwhile_is_kept(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        tab.change("delete", **PLACE)
        with painting(hearts / "sure") as mask:
            mask[:, :, 3, 1] = 0
        assert tab.ask("judge", verdict="accepted").status_code == 409
    mask = read_mask(hearts / "sure")
    assert not mask[:, :, 3, 1].any() and not (mask[:, :, 4, 0] == 1).any()


@pytest.mark.parametrize("task, name", [("lv", "heart"), ("cscr", "april")])
def test_version_1_is_reviewed_and_keeps_its_edits(tmp_path, task, name):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v1/results" / task, tmp_path / task)
    with reviewing(out) as client:
        assert name in [row["name"] for row in client.get("/api/queue").json()["rows"]]
        tab = Tab(client, name)
        cards = tab.shown["cards"]
        assert client.get("/api/pixels", params={"name": name, "index": 0}).content
        tab.change("judge", verdict="accepted")
    with reviewing(out) as client:
        assert Tab(client, name).shown["cards"] == cards and stored(out / name)["verdict"] == "accepted"


def test_only_the_servers_own_page_with_the_token_is_answered(hearts):
    with reviewing(hearts) as client:
        for status, headers in [
            (401, {"Authorization": ""}),
            (401, {"Authorization": "Bearer wrong"}),
            (403, {"Host": "other.invalid"}),
            (403, {"Host": "localhost.other.invalid"}),
            (403, {"Origin": "http://other.invalid"}),
            (403, {"Origin": "http://127.0.0.1:9"}),
            (403, {"Origin": "null"}),
        ]:
            change = {"do": "note", "note": "x"}
            assert client.post("/api/change?name=sure&revision=0", json=change, headers=headers).status_code == status
            assert client.get("/api/queue", headers=headers).status_code == status
        assert client.get("/api/queue", headers={"Host": "localhost:8", "Origin": "http://localhost:8"}).is_success
        assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]
    assert not stored(hearts / "sure", "corrections.json")["entries"]


def test_nothing_outside_the_folder_is_served(hearts):
    outside = shutil.move(hearts / "sure", hearts.parent / "outside")
    (hearts / "linked").symlink_to(outside)
    (hearts / "unsure/image.nii.gz").unlink()
    (hearts / "unsure/image.nii.gz").symlink_to(outside / "image.nii.gz")
    with reviewing(hearts) as client:
        for name in ("../outside", str(outside), "..", "", ".edgewalk", "a\0b", "x" * 999):
            assert client.get("/api/result", params={"name": name}).status_code == 404
        for name in ("linked", "unsure"):
            assert "outside the output folder" in client.get("/api/pixels", params={"name": name, "index": 0}).text
        for path in ("/summary.csv", "/..%2Fapp.py", "/docs"):
            assert client.get(path).status_code == 404


def test_a_bad_request_names_its_cause_and_changes_nothing(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        for cause, do, change in [
            ("does not match any", "tip", {}),
            ("no slice 99", "delete", PLACE | {"slice": 99}),
            ("no phase -1", "count", {"slice": 0, "phase": -1, "counts": True}),
            ("finite", "pins", PLACE | {"points": [[float("nan"), 1]]}),
            ("outside the image", "pins", PLACE | {"points": [[999, 1]]}),
            ("has no pins", "pins", PLACE | {"points": []}),
            ("encloses nothing", "draw", PLACE | {"stroke": [[5, 5], [5, 5]]}),
            ("outside the outer wall", "draw", PLACE | {"stroke": [[1, 1], [9, 1], [9, 9], [1, 1]]}),
            ("no smaller", "phase", {"which": "es", "phase": tab.shown["ed"]}),
            ("5000 characters", "note", {"note": "x" * 5001}),
            ("bytes at most", "note", {"note": "x" * 1_000_001}),
            ("nothing to redo", "redo", {}),
        ]:
            answer = tab.ask(do, **change)
            assert answer.is_client_error and cause in answer.json()["error"]
        assert "Invalid JSON" in client.post("/api/change?name=sure&revision=0", content="{").text
        assert "revision" in client.post("/api/change?name=sure", content="{}").text
        assert "no slice -1" in client.get("/api/pixels?name=sure&index=-1").text
    assert not stored(hearts / "sure", "corrections.json")["entries"]


def test_the_command_serves_on_loopback_and_opens_the_named_result(hearts, cli):
    addresses = []
    with mock.patch("uvicorn.Server.run", lambda _, sockets: addresses.append(sockets[0].getsockname())):
        ran = cli("review", hearts / "sure", "--no-browser")
    ((host, port),) = addresses
    assert ran.code == 0 and host == "127.0.0.1" and f"{host}:{port}/#token=" in ran.out and "&name=sure" in ran.out
    assert "not an output folder" in cli("review", hearts.parent).err
