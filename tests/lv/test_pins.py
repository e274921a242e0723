"""Pins, on a phantom whose answer has a known fault. What must hold for any agent is tried with an untrained one too."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import shapely
import torch
from support import configure, result_of
from support.cohorts import read_mask
from support.drawn_studies import drawn_study, painted, saved

from edgewalk import InputError, Segmentation
from edgewalk.datamodules.simulation.files import phantom_cine
from edgewalk.flags import Flag
from edgewalk.imaging.contours import distance_to_contour, polygon_area, rasterise
from edgewalk.imaging.polar import centroid, from_polar, reach
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv import pinning
from edgewalk.lv.answer import PARTS, SliceContours
from edgewalk.lv.corrections import LeaveOut, StudyRecord
from edgewalk.lv.ef_range import BaseSlice, Leeway
from edgewalk.lv.model import LVModel
from edgewalk.lv.pins import Place
from edgewalk.lv.result import Study
from edgewalk.lv.storage import StudyFolder

ED, ES, SLICE = 0, 5, 2
FAULTY = (4, 5, 6)
ON_CONTOUR = 0.01  # pixels; stored points are rounded


@pytest.fixture(scope="module")
def truth():
    drawn = drawn_study(*phantom_cine(1001, phases=12, size=112, slices=7, right_ventricle=True))
    return Segmentation(drawn.name, drawn.answer, drawn.image)


@pytest.fixture(scope="module")
def faulty(truth):
    return shrunk(truth, FAULTY, [SLICE], 0.7)


@pytest.fixture(scope="module")
def untrained():
    torch.manual_seed(0)
    model = LVModel(configure("preset=biventricular").lv.for_model("tracer", has_walls=True)).eval()
    model.weights_sha256 = "1" * 64
    return model


@pytest.fixture(params=["shipped", "untrained"])
def study(request, truth, untrained):
    study = answering(truth)
    study.traced_by = untrained if request.param == "untrained" else None
    return study


def answering(study, change=lambda one: one, **changes):
    """Make a study whose answer has other contours, or other fields."""
    contours = list(filter(None, map(change, study.answer.contours)))
    return Segmentation(
        study.name, type(study.answer)(**dict(study.answer) | {"contours": contours} | changes), study.image
    )


def shrunk(study, phases, slices, scale, **changes):
    def change(one):
        if one.phase not in phases or one.slice not in slices or not len(one.cavity):
            return one
        centre = centroid(one.cavity)
        return one.with_outline("cavity", centre + scale * (one.cavity - centre))

    return answering(study, change, **changes)


def outline(study, phase=ES, index=SLICE, part="cavity"):
    return getattr(study.contours_at(phase, index), part)


def border(study, turn, out=0.0, phase=ES, index=SLICE, part="cavity"):
    """Give the point of a contour at an angle, or so many pixels outside it."""
    contour = outline(study, phase, index, part)
    centre, turns = centroid(contour), np.array([turn])
    return tuple(from_polar(turns, reach(contour, centre, turns) + out, centre)[0].round(2).tolist())


def mended(study, truth, phase=ES, index=SLICE, part="cavity"):
    contour = outline(truth, phase, index, part)
    return study.with_pins(phase, index, contour[:: len(contour) // 4][:4], part)


def overlap(study, truth, phase=ES, index=SLICE, part="cavity"):
    return dice(*(rasterise(outline(one, phase, index, part), truth.labels.shape[2:]) for one in (study, truth)))


def dumped(study):
    return [one.model_dump() for one in study.contours]


def assert_sound(study):
    for place, points in study.pins.points.items():
        if points:
            assert distance_to_contour(np.array(points), outline(study, *place)).max() < ON_CONTOUR
    for one in study.contours:
        if one.origin != "model" and len(one.cavity) and len(one.epicardium):
            assert shapely.Polygon(one.cavity).is_valid
            assert shapely.Polygon(one.epicardium).covers(shapely.Polygon(one.cavity))


def typed(point, place=f"{SLICE}@{ES}"):
    return f"{place}:{point[0]},{point[1]}"


@pytest.mark.parametrize("part", PARTS)
def test_a_contour_passes_through_all_its_pins(study, part):
    points = [border(study, turn, out, part=part) for turn, out in ((0.13, 1.5), (0.47, -1), (0.8, 1))]
    pinned = study
    for point in points:
        pinned = pinned.pin(ES, SLICE, point, contour=part)
        assert_sound(pinned)
    assert pinned.pins_at(ES, SLICE, part) == points
    assert tuple(outline(pinned, part=part)[0]) == points[-1] or part == "epicardium"  # which may be pushed out
    assert pinned.origin_at(ES, SLICE) == "pinned" and pinned.mask_edited
    assert np.flatnonzero((pinned.labels != study.labels).any(axis=(0, 2, 3))).tolist() == [SLICE]
    assert not study.record.entries and not study.edited


@pytest.mark.parametrize("seed", range(3))
def test_the_wall_stays_outside_the_cavity_whatever_is_pinned(study, seed):
    rng = np.random.default_rng(seed)
    pinned = study
    for part in rng.choice(PARTS[:2], 5):
        point = border(study, rng.random(), rng.uniform(-3, 7) * (1 if part == "cavity" else -1), part=part)
        try:
            pinned = pinned.pin(ES, SLICE, point, part)
        except InputError as error:
            assert "would lie inside a pin of the cavity" in str(error)
        assert_sound(pinned)
    assert len(pinned.record.entries) >= 4


def test_a_wall_pin_inside_a_cavity_pin_is_refused(truth):
    pinned = truth.pin(ES, SLICE, border(truth, 0.25, 1))
    with pytest.raises(InputError, match="remove one of them"):
        pinned.pin(ES, SLICE, border(truth, 0.25, -1), "epicardium")


@pytest.mark.parametrize("part", PARTS)
def test_pins_start_a_contour_in_a_slice_that_has_none(truth, part):
    missed = answering(truth, lambda one: None if (one.phase, one.slice) == (ES, SLICE) else one)
    pinned = mended(missed, truth, part=part)
    assert_sound(pinned)
    assert overlap(pinned, truth, part=part) > (0.6 if part == "right_ventricle" else 0.8)
    assert bool(len(outline(pinned, part="epicardium"))) == (part != "right_ventricle")
    assert dumped(pinned.with_pins(ES, SLICE, [], part)) == dumped(missed)


@pytest.mark.parametrize("part", PARTS)
def test_a_pin_starts_a_contour_where_nothing_was_found(study, part):
    empty = answering(study, lambda one: None, has_right_ventricle=False)
    empty.traced_by = study.traced_by
    pinned = empty.pin(ES, SLICE, border(study, 0.3, part=part), part)
    assert_sound(pinned)
    assert polygon_area(outline(pinned, part=part)) > 0
    json.dumps(pinned.as_json(), allow_nan=False)


@pytest.mark.parametrize("agent", [False, True])
def test_a_pin_beyond_a_horn_of_the_right_ventricle_leaves_the_rest_of_it(truth, agent):
    crescent = outline(truth, part="right_ventricle")
    spokes = crescent - crescent.mean(axis=0)
    horn = np.linalg.norm(spokes, axis=1).argmax()
    place = Place(ES, SLICE, "right_ventricle")
    retracer = replace(pinning.retracer_for(truth, place.contour, None), agent=agent)
    pinned = truth.corrected(
        [pinning.set_pins(truth, place, [(crescent[horn] + 0.4 * spokes[horn]).tolist()], retracer)]
    )
    assert overlap(pinned, truth, part="right_ventricle") > 0.8


def test_a_correction_is_carried_to_the_phases_that_share_the_fault_and_no_others(faulty, truth):
    pinned = mended(faulty, truth)
    assert np.flatnonzero((pinned.labels != faulty.labels).any(axis=(1, 2, 3))).tolist() == list(FAULTY)
    assert [pinned.origin_at(phase, SLICE) for phase in FAULTY] == ["carried", "pinned", "carried"]
    assert all(overlap(faulty, truth, phase) < 0.7 < 0.88 < overlap(pinned, truth, phase) for phase in FAULTY)
    assert pinned.es_phase == truth.es_phase
    assert abs(pinned.ef_percent - truth.ef_percent) < abs(faulty.ef_percent - truth.ef_percent) / 3
    assert_sound(pinned)


def test_a_fault_of_one_phase_is_not_carried(truth):
    assert mended(shrunk(truth, [ES], [SLICE], 0.7), truth).record.entries[0].carried_to == []


def test_a_pin_that_confirms_a_contour_changes_no_other_phase(study):
    assert study.pin(ES, SLICE, border(study, 0.4, 0.2)).record.entries[0].phases == [ES]


def test_a_started_contour_is_carried_to_the_phases_that_lack_it(truth):
    missed = answering(truth, lambda one: None if one.phase in FAULTY and one.slice == SLICE else one)
    beside = outline(truth, 7) + np.ptp(outline(truth, 7), axis=0) * (0.6, 0)  # wrong too, but in another way
    missed = answering(missed, lambda one: one.with_outline("cavity", beside) if one.phase == 7 else one)
    pinned = mended(missed, truth)
    assert pinned.record.entries[0].carried_to == [4, 6]
    assert all(overlap(pinned, truth, phase) > 0.85 for phase in FAULTY)
    assert_sound(pinned)


def test_nothing_is_carried_onto_the_users_own_contours(faulty, truth):
    labels = faulty.labels.copy()
    labels[4, SLICE][labels[4, SLICE] == 3] = 2
    own = painted(faulty, labels).pin(6, SLICE, border(faulty, 0.5, phase=6))
    pinned = mended(own, truth)
    assert (pinned.labels[[4, 6]] == own.labels[[4, 6]]).all()


def test_pins_are_moved_and_removed_as_if_the_old_ones_had_never_been(faulty, truth):
    first, second = border(truth, 0.1), border(truth, 0.6)
    dragged = faulty.pin(ES, SLICE, border(truth, 0.9, 6)).with_pins(ES, SLICE, [first, second])
    assert dumped(dragged) == dumped(faulty.pin(ES, SLICE, first).pin(ES, SLICE, second))
    cleared = dragged.with_pins(ES, SLICE, [])
    assert dumped(cleared) == dumped(faulty) and not cleared.edited
    assert cleared.as_json() == faulty.as_json()
    assert cleared.with_pins(ES, SLICE, []) is cleared


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_pins_in_neighbouring_phases_leave_nothing_behind_in_whatever_order_they_are_taken_off(faulty, truth, order):
    places = [(4, "cavity"), (6, "cavity"), (ES, "epicardium")]
    study = faulty
    for turn, (phase, part) in enumerate(places):
        study = study.pin(phase, SLICE, border(truth, turn / 3, 2, phase, part=part), part)
    for phase, part in (places[index] for index in order):
        study = study.with_pins(phase, SLICE, [], part)
        assert_sound(study)
    assert dumped(study) == dumped(faulty) and study.as_json() == faulty.as_json()


def test_a_result_is_the_same_when_derived_from_the_stored_record(faulty, truth):
    pinned = mended(faulty, truth).pin(4, SLICE, border(truth, 0.2, -5, 4, part="epicardium"), "outer wall")
    pinned = pinned.pin(ES, SLICE, border(truth, 0.5, 2, part="right_ventricle"), "RV")
    record = StudyRecord.model_validate(json.loads(json.dumps(pinned.record.model_dump())))
    derived = Study(pinned.name, pinned.answer, pinned.image, record)
    assert dumped(derived) == dumped(pinned) and (derived.labels == pinned.labels).all()
    assert derived.as_json() == pinned.as_json()


def test_a_stray_phase_may_be_es_only_once_pins_have_mended_it(truth):
    collapsed = shrunk(truth, [9], range(7), 0.4, stray_phases=[9])
    assert collapsed.pin(9, SLICE, border(collapsed, 0, 1, phase=9)).es_phase == truth.es_phase
    nearly_right = shrunk(truth, [ES], [SLICE], 0.7, stray_phases=[ES])
    assert nearly_right.es_phase != ES == mended(nearly_right, truth).es_phase


def test_only_a_pin_on_the_cavity_settles_the_doubt_about_its_slice(truth):
    base = int(np.flatnonzero((truth.labels[ES] == 1).any(axis=(1, 2)))[0])
    pixels = polygon_area(outline(truth, ES, base))
    leeway = Leeway(base=[BaseSlice(phase=ES, slice=base, chance=0.5, pixels=pixels)], outline=[0.01] * 12)
    flag = Flag("doubt", "Doubt.", 0.3, slice=base, phases=(ES,))
    unsure = answering(truth, leeway=leeway, flags=[flag])
    on_cavity, on_wall = (unsure.pin(ES, base, border(truth, 0, 0, ES, base, part), part) for part in PARTS[:2])
    widths = [one.ef_high_percent - one.ef_low_percent for one in (unsure, on_wall, on_cavity)]
    assert widths[2] < widths[0] / 2 and widths[1] == pytest.approx(widths[0], abs=0.5)
    assert on_cavity.answered_flags == [flag] and not on_wall.answered_flags


def test_a_model_without_a_pin_agent_uses_the_shipped_models(truth, untrained, monkeypatch):
    older = answering(truth)
    older.traced_by = LVModel(configure().lv.for_model("tracer", has_walls=True))
    monkeypatch.setattr(pinning, "load_model", lambda _kind, model, _device: model or untrained)
    pinned = older.pin(ES, SLICE, border(truth, 0, 1))
    assert pinned.record.entries[0].agent == untrained.weights_sha256
    assert (pinned.contours_at(ES, SLICE).walk == outline(pinned)).all()

    monkeypatch.setattr(pinning, "load_model", lambda *_: older.traced_by)
    by_geometry = older.pin(ES, SLICE, border(truth, 0, 1))
    assert "without the agent" in by_geometry.record.standing()[0] and not len(by_geometry.contours_at(ES, SLICE).walk)
    assert overlap(by_geometry, pinned) < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ES, SLICE, (112, 50)), "outside the image"),
        ((ES, SLICE, (50, -1)), "outside the image"),
        ((ES, SLICE, (1e300, 50)), "outside the image"),
        ((ES, SLICE, (1, 1)), "too far"),
        ((ES, SLICE, (float("nan"), 50)), "two numbers"),
        ((ES, SLICE, (50, float("inf"))), "two numbers"),
        ((ES, SLICE, (50, 50, 2)), "two numbers"),
        ((ES, SLICE, ("50", "50")), "two numbers"),
        ((ES, SLICE, None), "two numbers"),
        ((ES, SLICE, (50, 50), "atrium"), "choose cavity, epicardium or right_ventricle"),
        ((12, SLICE, (50, 50)), "no phase 12"),
        ((ES, -1, (50, 50)), "no slice -1"),
        ((ES, 1.5, (50, 50)), "no slice 1.5"),
    ],
)
def test_a_bad_pin_gets_a_message(truth, arguments, message):
    with pytest.raises(InputError, match=message):
        truth.pin(*arguments)
    assert not truth.record.entries and not truth.pins.points


def test_the_right_ventricle_is_not_pinned_inside_the_left(truth):
    with pytest.raises(InputError, match="in the left ventricle's cavity"):
        truth.pin(ES, SLICE, centroid(outline(truth)), "right_ventricle")


def test_painting_a_slice_releases_its_pins(faulty, truth):
    labels = (pinned := mended(faulty, truth)).labels.copy()
    labels[ES, SLICE] = faulty.labels[ES, SLICE]
    repainted = painted(pinned, labels)
    assert repainted.pins_at(ES, SLICE) == [] and (repainted.labels == labels).all()


def test_revise_pins_as_python_does_and_undoes_it(faulty, truth, tmp_path, cli):
    folder = saved(faulty, tmp_path)
    first, second = border(truth, 0.1), border(truth, 0.6)
    ran = cli("revise", folder, "--pin", typed(first, f"{SLICE}@ES"), "--pin", typed(second))
    assert ran.code == 0 and "carried to phases 4, 6" in ran.out
    expected = faulty.with_pins(ES, SLICE, [first, second])
    assert (read_mask(folder) == expected.mask).all() and result_of(folder)["ef_percent"] == expected.ef_percent
    stored = json.loads((folder / "contours.json").read_text())["contours"]
    assert [SliceContours(**one).model_dump() for one in stored] == dumped(expected)

    cli("revise", folder, "--unpin", typed(second))
    assert (read_mask(folder) == faulty.pin(ES, SLICE, first).mask).all()
    assert "undo 2 first" in cli("revise", folder, "--undo", 1).err
    cli("revise", folder, "--undo", "last")
    assert (read_mask(folder) == expected.mask).all()
    cli("revise", folder, "--undo", 1)
    assert (read_mask(folder) == faulty.mask).all() and not result_of(folder)["edited"]


def test_a_mask_edit_is_not_undone_from_under_a_pin(faulty, truth, tmp_path, cli):
    pinned = painted(faulty, truth.labels).pin(ES, SLICE, border(truth, 0, 1))
    assert "undo 2 first" in cli("revise", saved(pinned, tmp_path), "--undo", 1).err


def test_a_pinned_result_is_read_without_torch(faulty, truth, tmp_path):
    pinned = mended(faulty, truth)
    pinned.save(tmp_path / "heart")
    program = (
        "import sys, pathlib; from edgewalk.lv.storage import StudyFolder; import edgewalk.lv.revising;"
        "print(StudyFolder(pathlib.Path(sys.argv[1])).read().ef_percent, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "heart"], text=True)
    assert printed.split() == [str(pinned.ef_percent), "False"]


def test_revise_refuses_bad_pins_and_changes_nothing(truth, tmp_path, cli):
    folder = saved(truth.corrected([LeaveOut(slice=SLICE, phases=None)]), tmp_path)
    good = typed(border(truth, 0, 1))
    for option, text, message in [
        ("--pin", "2@5:nan,50", "as in 3@es:120,96.5"),
        ("--pin", "2@5", "as in 3@es:120,96.5"),
        ("--pin", "2:50,50", "name the phase"),
        ("--pin", "2@5:500,50", "outside the image"),
        ("--pin", "3@5:1,1", "too far"),
        ("--pin", "2@5:50,50:atrium", "no contour 'atrium'"),
        ("--pin", "9@5:50,50", "no slice 9"),
        ("--unpin", "2@4", "has no pins"),
    ]:
        ran = cli("revise", folder, "--pin", good, option, text)
        assert ran.code and message in ran.err
    assert len(StudyFolder(folder).read_record().entries) == 1
    assert "still left out" in cli("revise", folder, "--pin", good).out
