"""Correcting tips and pockets through the server, and the files that follow."""

import math

import pytest
from support.cohorts import edit_row, row_of
from support.pages import text_of
from support.reviews import Tab, reviewing, stored

from edgewalk.cscr.outlines import area_of, span_of


@pytest.fixture
def tab(eyes):
    with reviewing(eyes) as client:
        yield Tab(client, "eye")


def changed(tab, do, scan, **change):
    return tab.change(do, scan=scan, **change)["scans"][str(scan)]


def test_a_tip_stays_where_it_is_dropped_until_the_agent_is_asked(eyes):
    with reviewing(eyes) as client:
        tab = Tab(client, "eye")
        found, front = tab.shown["scans"]["0"]["left"], client.get("/api/details?name=eye").text
        dropped = [round(found[0] + 14.3, 1), round(found[1] - 8, 1)]
        assert changed(tab, "tip", 0, side="left", point=dropped)["left"] == dropped
        assert client.get("/api/details?name=eye").text != front
        settled = changed(tab, "settle", 0, side="left")["left"]
        assert math.dist(settled, found) < math.dist(dropped, found) / 2 and tab.shown["walk"][0] == dropped
        diameter = tab.change("undo")["scans"]["0"]["cards"][0]["text"]
    row = row_of(eyes / "measurements.csv", scan="0")
    assert [float(row["left_x"]), float(row["left_y"])] == dropped and f"{float(row['diameter_um']):.0f}" == diameter


def test_a_pocket_is_removed_and_added_by_its_tips(tab):
    found = tab.shown["scans"]["0"]
    assert changed(tab, "remove", 0, pocket=0)["status"] == "none"
    added = changed(tab, "add", 0, tips=[found["right"], found["left"]])
    assert (added["status"], added["left"], added["right"]) == ("lesion", found["left"], found["right"])
    assert area_of(added["outlines"]) == pytest.approx(area_of(found["outlines"]), rel=0.15)


@pytest.mark.parametrize("side, piece", [("left", 0), ("right", 1)])
def test_the_outline_follows_a_tip_that_is_dragged_beyond_it(tab, side, piece):
    found = tab.shown["scans"]["0"]
    changed(tab, "split", 0, pocket=0, point=[375, 0])
    assert changed(tab, "remove", 0, pocket=piece)[side][0] == pytest.approx(375, abs=1.1)
    scan = changed(tab, "tip", 0, side=side, point=found[side])
    assert (scan["left"], scan["right"], scan["cards"][-1]["label"]) == (found["left"], found["right"], "Area")
    assert area_of(scan["outlines"]) == pytest.approx(area_of(found["outlines"]), rel=0.15)
    assert tab.change("undo")["scans"]["0"][side][0] == pytest.approx(375, abs=1.1)


def test_tips_follow_the_ends_of_the_widest_lesion(tab):
    found = tab.shown["scans"]["1"]
    joined = changed(tab, "join", 1, pockets=[1, 0])
    assert len(joined["outlines"]) == 1 and area_of(joined["outlines"]) > area_of(found["outlines"])
    assert (
        joined["left"] == found["left"] and joined["right"][0] == span_of(found["outlines"][1])[1] > found["right"][0]
    )
    assert not any("2 lesions" in flag["message"] for flag in tab.shown["flags"])
    split = changed(tab, "split", 1, pocket=0, point=[250, 0])
    assert (span_of(split["outlines"][0])[1], span_of(split["outlines"][1])[0]) == (249, 251)
    assert (split["left"], split["right"]) == (joined["left"], joined["right"])
    left_over = changed(tab, "remove", 1, pocket=1)
    assert left_over["left"] == found["left"] and left_over["right"][0] == 249


def test_a_drawn_outline_reaches_the_files_and_outlasts_an_edit_of_the_table(eyes, cli):
    with reviewing(eyes) as client:
        tab = Tab(client, "eye")
        scan = changed(tab, "draw", 2, stroke=[[300, 200], [350, 160], [400, 200], [300, 200]])
        assert (scan["left"], scan["right"], area_of(scan["outlines"])) == ([300, 200], [400, 200], 2000)
        scan = changed(tab, "draw", 2, stroke=[[325, 180], [375, 180]])
        assert area_of(scan["outlines"]) == pytest.approx(1500, abs=15)
    area = stored(eyes / "eye")["scans"][2]["area_px"]
    assert area == pytest.approx(1500, abs=15) and "scan 2 has a pocket redrawn" in text_of(eyes / "eye/report.html")
    for status, expected in (("none", None), ("lesion", area)):
        edit_row(eyes / "measurements.csv", {"scan": "2"}, status=status)
        assert cli("revise", eyes).code == 0 and stored(eyes / "eye")["scans"][2]["area_px"] == expected


def test_a_scan_may_run_off_be_dry_or_be_left_out(tab):
    assert changed(tab, "draw", 2, stroke=[[-20, 200], [-20, 160], [99, 200], [-20, 200]])["status"] == "partial"
    assert changed(tab, "tip", 0, side="right", point=None)["status"] == "partial"
    assert not changed(tab, "dry", 1)["outlines"]
    assert not changed(tab, "count", 0, counts=False)["counts"] and changed(tab, "count", 0, counts=True)["counts"]


def test_a_bad_request_names_its_cause_and_changes_nothing(tab, eyes):
    for cause, do, change in [
        ("no scan -1", "dry", {"scan": -1}),
        ("no pocket -1", "remove", {"scan": 0, "pocket": -1}),
        ("outside the B-scan", "tip", {"scan": 0, "side": "left", "point": [-5, 5]}),
        ("to the left of", "tip", {"scan": 0, "side": "left", "point": [700, 5]}),
        ("has no tips", "tip", {"scan": 2, "side": "left", "point": [5, 5]}),
        ("no left tip", "settle", {"scan": 2, "side": "left"}),
        ("side by side", "add", {"scan": 2, "tips": [[5, 5], [5, 90]]}),
        ("two different", "join", {"scan": 1, "pockets": [0, 0]}),
        ("further in", "split", {"scan": 0, "pocket": 0, "point": [5, 5]}),
        ("encloses nothing", "draw", {"scan": 2, "stroke": [[5, 5], [50, 5]]}),
    ]:
        assert cause in tab.ask(do, **change).json()["error"]
    assert not stored(eyes / "eye", "corrections.json")["entries"]
