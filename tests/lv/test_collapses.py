"""Contours that collapse or swell for a few phases, on drawn beats with a known answer."""

from itertools import batched

import numpy as np
import pytest
from support.drawn_studies import drawn_study

from edgewalk.imaging.contours import NO_CONTOUR, polygon_area
from edgewalk.lv.answer import SliceContours, fill
from edgewalk.lv.bridging import Tracing, Usable
from edgewalk.lv.collapses import mend
from edgewalk.lv.corrections import LeaveOut, PutIn, StudyRecord
from edgewalk.lv.doubt import starts_at_apex
from edgewalk.lv.leeway import leeway_of
from edgewalk.lv.locating import CoarseContours
from edgewalk.lv.tracing import TracedSlice
from edgewalk.lv.volumes import stray_phases
from edgewalk.settings.lv import Calibration

WIDTHS = np.array([900, 1000, 950, 800, 600, 350, 100])
ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)


def beat(phases=30, ef=0.57):
    """Give areas (phase, slice) with a sharp trough at two fifths of the beat."""
    return (
        WIDTHS
        * (1 - ef * np.interp(np.arange(phases) / phases, [0, 0.4, 0.65, 0.85, 1], [0, 1, 0.2, 0.15, 0]))[:, None]
    )


def disc(area, centre=30):
    return centre + np.sqrt(area / np.pi) * np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1) if area else NO_CONTOUR


def contours_of(areas, right=None):
    return [
        SliceContours(
            phase=phase,
            slice=index,
            cavity=disc(area),
            epicardium=disc(area and area + 400),
            walk=NO_CONTOUR,
            right_ventricle=NO_CONTOUR if right is None else disc(right[phase, index], 80),
        )
        for (phase, index), area in np.ndenumerate(areas)
    ]


def mended(areas, part="cavity", right=None):
    contours, flags = mend(contours_of(areas, right), *areas.shape)
    found = np.zeros(areas.shape)
    for one in contours:
        found[one.phase, one.slice] = polygon_area(getattr(one, part))
    return found, flags


@pytest.mark.parametrize("phases", [8, 12, 20, 30, 60])
@pytest.mark.parametrize("ef", [0.1, 0.6, 0.9])
def test_a_sound_beat_is_left_alone(phases, ef):
    areas = beat(phases, ef)
    found, flags = mended(areas)
    assert not flags and found == pytest.approx(areas, rel=0.01)
    assert not stray_phases(areas.sum(axis=1))


@pytest.mark.parametrize("start", [0, 5, 11, 28])
@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize("factors", [[0.15, 0.12], [0.1], [0, 0], [0.1, 0, 0.1], [2.2]])
def test_a_brief_collapse_or_swelling_takes_the_contours_round_it(start, index, factors):
    true = beat()
    areas = true.copy()
    phases = (start + np.arange(len(factors))) % 30
    areas[phases, index] *= factors
    found, (flag,) = mended(areas)
    assert found == pytest.approx(true, rel=0.3)  # a chord cuts the trough short
    assert flag.slice == index and all(str(phase) in flag.message for phase in phases)
    assert flag.phases == tuple(sorted(phases))  # correcting those answers it


def test_the_right_ventricle_is_mended_too_without_a_doubt_about_the_left():
    right = beat()
    right[6:8, 1] = 0
    found, flags = mended(beat(), "right_ventricle", right)
    assert not flags and found == pytest.approx(beat(), rel=0.05)


@pytest.mark.parametrize("out", [np.s_[9:17], np.s_[11:14], np.s_[3:28]])
def test_the_base_may_leave_a_slice_for_a_spell(out):
    areas = beat(ef=0.4)
    areas[out, 0] = 0
    found, flags = mended(areas)
    assert not flags and found == pytest.approx(areas, rel=0.01)


def test_a_ring_that_stays_where_the_base_has_left_is_dropped():
    areas = beat(ef=0.4)
    areas[8:18, 0] = 80
    found, _ = mended(areas)
    assert not found[8:18, 0].any() and found[18:, 0].all() and found[:8, 0].all()


def test_a_phase_in_which_nothing_was_found_stays_empty():
    areas = beat()
    areas[12] = 0
    assert not mended(areas)[0][12].any()


def study_of(areas, **answer):
    labels = np.zeros((*areas.shape, 60, 60), np.uint8)
    for one in contours_of(areas):
        labels[one.phase, one.slice] = fill(one.cavity, one.epicardium, (60, 60))
    return drawn_study(labels * 1.0, labels, 1.5, **answer)


def test_a_stray_phase_is_not_end_systole_until_a_user_has_corrected_it():
    areas = beat(20)
    areas[5] *= 0.5
    study = study_of(areas, stray_phases=stray_phases(areas.sum(axis=1)))
    assert study.es_phase == 8 and study.ef_percent == pytest.approx(57, abs=1)
    assert study.doubtful and "jumps at phase 5" in study.describe()
    assert study.with_record(StudyRecord(entries=[LeaveOut(slice=6, phases=[5])])).es_phase == 5


def test_a_jump_is_no_doubt_if_the_user_made_it_by_deciding_the_base_in_one_phase():
    def is_flagged(areas, correction):
        return "curve_jump" in [flag.code for flag in study_of(areas).corrected([correction]).flags]

    areas = beat(20)
    assert not is_flagged(areas, LeaveOut(slice=0, phases=[8]))
    base = contours_of(areas)[0].model_copy(update={"origin": "put in"})
    areas[:, 0] = 0
    assert not is_flagged(areas, PutIn(slice=0, phases=[0], contours=[base]))
    areas[8] *= 0.5
    assert is_flagged(areas, LeaveOut(slice=1, phases=[8]))


@pytest.mark.parametrize(("collapsed", "chance"), [("right", 0.99), ("left", 0.75)])
def test_only_a_mended_cavity_makes_the_base_unsure(collapsed, chance):
    areas = {"left": beat(), "right": beat()}
    areas[collapsed][12, 0] *= 0.1
    drawn = contours_of(areas["left"], areas["right"])
    traced = [TracedSlice(CoarseContours(one.cavity, one.epicardium, doubt=0, presence=0.99)) for one in drawn]
    usable = Usable.of(np.zeros(len(WIDTHS), bool), np.zeros(beat().shape, bool))
    tracing = Tracing(usable, [], list(batched(traced, len(WIDTHS), strict=True)))
    calibration = Calibration(base_softening=1, outline_scales={"": 1})
    leeway = leeway_of(tracing, *mend(drawn, *beat().shape), calibration, None)
    assert [(one.slice, one.chance) for one in leeway.base if one.phase == 12] == [(0, pytest.approx(chance))]


@pytest.mark.parametrize("order", [1, -1])
def test_the_base_is_told_by_the_outer_contour_where_the_cavity_widens_towards_the_apex(order):
    cavities, outer = [200, 250, 300, 320][::order], [2000, 1900, 1500, 900][::order]
    contours = [
        SliceContours(phase=0, slice=index, cavity=disc(inner), epicardium=disc(wall), walk=NO_CONTOUR)
        for index, (inner, wall) in enumerate(zip(cavities, outer, strict=True))
    ]
    assert starts_at_apex(contours) == (order == -1)
