"""Which examinations of a cohort make one course, and in what order."""

from pathlib import Path

import pytest

from edgewalk.cscr.pairing import pair, place
from edgewalk.cscr.visits import Visit


def courses_of(*sources, cells=None):
    """A source may end in the eye that its header states, as `P1/m0:left`, or in `:rejected`."""
    visits = []
    for source in sources:
        path, _, said = source.partition(":")
        eye, verdict = ("", said) if said == "rejected" else (said, None)
        visits.append(
            Visit(source, Path("/home/os/2024-01-01/lab", path), path.endswith(".vol"), eye, verdict=verdict, scans=1)
        )
    return pair(place(visits, [(cells or {}).get(source, {}) for source in sources]))


def joined(*sources, cells=None):
    return [[one.visit.name for one in course] for course in courses_of(*sources, cells=cells) if len(course) > 1]


@pytest.mark.parametrize(
    "visits",
    [
        ["P1/m0", "P1/m3", "P1/m12"],
        ["P1/baseline", "P1/6 weeks", "P1/Month 3", "P1/year1"],
        ["Smith/visit 2", "Smith/Visit_10"],
        ["Smith/2025-12-30", "Smith/20260102", "Smith/3 Feb 2026", "Smith/2026-03"],
        ["Smith_19700101_20250301", "Smith_19700101_20260101"],
        ["P1/OD/before", "P1/OD/after"],
        ["P1/v1/OS", "P1/v2/left eye"],
        ["P1_OD_w4.vol", "P1_OD_w12.vol"],
        ["baseline/Smith", "week4/Smith"],
        ["2025-01-01/P7", "2025-02-01/P7"],
        ["Smith/2025-01-01/8812.vol:left", "Smith/2025-02-01/0031.vol:left"],
        ["P1/visit2_2025-01-01", "P1/visit3_2025-02-01"],
        ["simulated-visit-1", "simulated-visit-2"],
        ["visit1", "visit2"],
    ],
    ids=lambda visits: visits[0],
)
def test_one_eyes_visits_are_put_in_order(visits):
    if not visits[0].startswith("Smith/2025"):  # alone, that folder could be a clinic's
        assert joined(*reversed(visits)) == [visits]
    if visits[0] != "visit1":
        assert joined(*reversed(visits), "P99/m0") == [visits]


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (["P1/m0", "P2/m3"], ""),
        (["P1/OD/m0", "P1/OS/m3"], ""),
        (["P1/m0:left", "P1/m3:right"], ""),
        (["siteA/P1/m0", "siteB/P1/m3"], ""),
        (["baseline/P1.vol", "month3/P2.vol"], ""),
        (["baseline/Smith.vol", "month3/Jones.vol"], ""),
        (["siteA/baseline/Smith.vol", "siteA/month3/Jones.vol", "siteB/baseline/Doe.vol"], ""),
        (["M1_baseline", "M2_week4"], ""),
        (["baseline/M1", "baseline/M2"], ""),
        (["Smith_19700101", "Smith_19801212"], "names no visit"),
        (["Smith", "Jones"], "names no visit"),
        (["m1", "m2"], "not clearly name a patient"),
        (["treated/M1", "treated/M2", "group2/M3", "group2/M4"], "not clearly name a patient"),
        (["2025-01-01", "2025-02-01"], "not clearly name a patient"),
        (["ann/lab/2025-01-01", "ann/lab/2025-02-01", "bob/P1/m0"], "not clearly name a patient"),
        (["2025-01-01/001", "2025-02-01/001"], "not clearly name a patient"),
        (["cases/2025-01-01", "cases/2025-01-02", "controls/2025-01-03"], "not clearly name a patient"),
        (["P1/january", "P1/april"], "does not say when"),
        (["P1/01-02-2025", "P1/03-01-2025"], "does not say when"),
        (["P1/visit1", "P1/2025-01-01"], "cannot be ordered"),
        (["P1/m3", "P1/month3"], "same visit"),
        (["P1/m0:left", "P1/m3"], "eye is not stated"),
        (["P1/OD/m0:left", "P1/OD/m3:right"], "different eyes"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_what_may_be_two_eyes_or_has_no_clear_order_is_not_joined(sources, reason):
    assert joined(*sources) == []
    problems = [course[0].problem for course in courses_of(*sources)]
    assert any(reason in problem for problem in problems) and any(problems) == bool(reason)


def test_both_eyes_and_two_patterns_make_a_course_each():
    sources = [
        f"P1/{visit}/{eye}/{kind}" for eye in ("OS", "OD") for kind in ("radial", "raster") for visit in ("m0", "m3")
    ]
    assert sorted(joined(*sources)) == sorted([sources[at : at + 2] for at in (0, 2, 4, 6)])


def test_of_a_visit_that_was_scanned_twice_the_rejected_scan_is_left_out():
    assert joined("P1/m0", "P1/m3:rejected", "P1/month3") == [["P1/m0", "P1/month3"]]


def test_the_users_columns_count_before_the_names():
    cells = {"april": {"patient": "A", "visit": "10"}, "january": {"patient": "A", "visit": "2"}}
    assert joined("april", "january", "may", cells=cells) == [["january", "april"]]
    assert joined("P1/january", "P1/april", cells={"P1/january": {"visit": "2"}, "P1/april": {"visit": "1"}}) == [
        ["P1/april", "P1/january"]
    ]
    assert joined("P1/m0", "P1/m3", cells={"P1/m0": {"eye": "OD"}, "P1/m3": {"eye": "L"}}) == []
    assert joined("P1/m0", "P1/m3", cells={"P1/m3": {"patient": "P2"}}) == []
    assert joined("P1/m0:left", "P1/m3", cells={"P1/m3": {"eye": "os"}}) == [["P1/m0:left", "P1/m3"]]
    assert joined("P1/m0:left", "P1/m3:right", cells={"P1/m3:right": {"eye": "left"}}) == []
    assert joined("a", "b", cells={"a": {"visit": "1"}, "b": {"visit": "2"}}) == []
