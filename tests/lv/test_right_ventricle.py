"""The right ventricle, the convention and the EF's range, from a study to its files."""

import json
import re
import shutil

import numpy as np
import pytest
from support import STORED, result_of
from support.cohorts import painting, read_mask, read_rows
from support.drawn_studies import drawn_study, painted, saved
from support.pages import study_row, text_of

from edgewalk.datamodules.simulation.files import phantom_cine
from edgewalk.flags import Flag
from edgewalk.imaging.contours import rasterise
from edgewalk.lv.corrections import ChoosePhase, LeaveOut, PutIn
from edgewalk.lv.heart_view import heart_view
from edgewalk.lv.report import STEPS_A_PIXEL, overlay
from edgewalk.lv.revising import StudyOptions
from edgewalk.lv.storage import LV_JOB
from edgewalk.lv.volumes import Scale
from edgewalk.results.index_page import write_index

ED, ES = 0, 2
RV_FIGURES = ("rv_volume_ml", "rv_edv_ml", "rv_esv_ml", "rv_ef_percent")


@pytest.fixture(scope="module")
def heart():
    return phantom_cine(1001, phases=5, size=112, slices=9, right_ventricle=True)


@pytest.fixture(scope="module")
def study(heart):
    return drawn_study(*heart, convention="mnms")


def rv_figures(study):
    return {name: getattr(study, name) for name in RV_FIGURES}


def erased(labels, place):
    labels = labels.copy()
    labels[place][labels[place] == 3] = 0
    return labels


def test_labelling_the_phantoms_right_ventricle_changes_nothing_else(heart):
    plain = phantom_cine(1001, phases=5, size=112, slices=9)
    assert (plain.voxels == heart.voxels).all() and (plain.labels == erased(heart.labels, ...)).all()


def test_its_volumes_are_taken_in_the_left_ventricles_phases(heart, study):
    curve = (heart.labels == 3).sum(axis=(1, 2, 3)) * heart.spacing**2 / 100
    assert (study.ed_phase, study.es_phase) == (ED, ES) and (study.labels == heart.labels).all()
    assert study.rv_volume_curve_ml == pytest.approx(curve, abs=1e-3)
    assert (study.rv_edv_ml, study.rv_esv_ml) == pytest.approx(curve[[ED, ES]], abs=1e-3)
    assert study.rv_ef_percent == pytest.approx(100 * (1 - curve[ES] / curve[ED]), abs=0.01)
    assert study.withheld == {}
    assert study.corrected([ChoosePhase(which="es", phase=3)]).rv_esv_ml == pytest.approx(curve[3], abs=1e-3)


def test_a_model_without_it_gives_the_same_left_ventricle_and_no_figures_of_the_right(heart, study):
    left = drawn_study(heart.voxels, erased(heart.labels, ...), heart.spacing)
    assert set(rv_figures(left).values()) == {None} and left.withheld == {} and "RV" not in left.describe()
    same = ("edv_ml", "esv_ml", "mass_g", "confidence", "flags")
    assert [getattr(left, name) for name in same] == [getattr(study, name) for name in same]


def test_a_single_volume_has_a_volume_and_a_single_slice_nothing(heart, study):
    volume = drawn_study(heart.voxels[:1], heart.labels[:1], heart.spacing)
    assert rv_figures(volume) == dict.fromkeys(RV_FIGURES) | {"rv_volume_ml": study.rv_edv_ml}
    assert f"RV volume {study.rv_edv_ml:.1f} ml" in volume.describe()
    one_slice = drawn_study(heart.voxels[:, 3:4], heart.labels[:, 3:4], heart.spacing)
    assert set(rv_figures(one_slice).values()) == {None} and volume.withheld == one_slice.withheld == {}


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({"scale": Scale(None, None), "flags": [Flag("no_spacing", "Why.", 0.9)]}, {"rv_ef_percent"}),
        ({"flags": [Flag("odd", "Why.", 0.5, "beat")]}, {"rv_volume_ml"}),
        ({"flags": [Flag("odd", "Why.", 0.5, "volumes")]}, set()),
    ],
)
def test_what_withholds_the_left_ventricles_figures_withholds_its_own(heart, study, changes, kept):
    limited = drawn_study(*heart, **changes)
    for name in RV_FIGURES:
        expected = (getattr(study, name), None) if name in kept else (None, "Why.")
        assert (getattr(limited, name), limited.withheld.get(name)) == expected


def swapped(labels):
    changed = erased(labels, ...)
    for phase, other in ((ED, ES), (ES, ED)):
        changed[phase][(labels[other] == 3) & (changed[phase] == 0)] = 3
    changed[ES, 1:8, :10] = 3
    return changed


def thinned(labels, phase):
    changed = erased(labels, phase)
    changed[phase, 1:7, 0, 0] = 3
    return changed


@pytest.mark.parametrize(
    ("fault", "cause", "kept"),
    [
        (lambda labels: erased(labels, ES), "none of the right ventricle is in phase 2", 2),
        (lambda labels: erased(labels, np.s_[ED, 2:]), "none of the right ventricle is in phase 0", 0),
        (lambda labels: erased(labels, ...), "none of the right ventricle is in phase 0", 0),
        (lambda labels: erased(labels, np.s_[:, 3:]), "none of the right ventricle is in phase 0", 0),
        (lambda labels: erased(labels, np.s_[ES, 3]), "missing from slice 3 in phase 2", 2),
        (swapped, "larger at ES than at ED", 2),
        (lambda labels: thinned(labels, ES), "ejection fraction of 100% is implausible", 3),
        (lambda labels: thinned(labels, ED), "times the left one's size is implausible", 0),
    ],
)
def test_a_fault_withholds_its_figures_with_the_cause_and_spares_the_left_ventricle(study, fault, cause, kept):
    faulty = painted(study, fault(study.labels))
    assert [value is not None for value in rv_figures(faulty).values()] == [True] * kept + [False] * (4 - kept)
    assert set(faulty.withheld) == set(RV_FIGURES[kept:]) and cause in faulty.withheld["rv_ef_percent"]
    assert cause in faulty.describe()
    assert (faulty.ef_percent, faulty.mass_g, faulty.confidence) == (study.ef_percent, study.mass_g, study.confidence)


def test_another_lost_phase_only_breaks_the_curve(study):
    faulty = painted(study, erased(study.labels, 4))
    assert rv_figures(faulty) == rv_figures(study) and faulty.rv_volume_curve_ml[4] is None


def test_painting_it_neither_redraws_the_left_ventricle_nor_answers_a_doubt_about_that(heart):
    study = drawn_study(*heart, flags=[Flag("unsure_base", "Slice 1 is unsure.", 0.65, slice=1)])
    edited = painted(study, erased(study.labels, np.s_[:, 1]))
    assert edited.doubtful and edited.mask_edited and edited.rv_edv_ml < study.rv_edv_ml
    assert edited.contours_at(ED, 1).cavity is study.contours_at(ED, 1).cavity

    labels = study.labels.copy()
    labels[ED, 3, 0, 0] = 1
    outer = rasterise(painted(study, labels).contours_at(ED, 3).epicardium, labels.shape[2:])
    assert (outer == np.isin(study.labels[ED, 3], (1, 2))).all()


def test_leaving_out_a_slice_keeps_its_right_ventricle_and_says_so(study, capsys):
    corrected = study.corrected(StudyOptions(leave_out="1").corrections(study))
    assert corrected.edv_ml < study.edv_ml and rv_figures(corrected) == rv_figures(study)
    assert capsys.readouterr().out.startswith("The right ventricle still counts in slice 1.")

    moved = study.corrected(StudyOptions(leave_out="1@0,2@0").corrections(study))
    assert moved.ed_phase != ED
    assert f"ED and ES: EDV (ml) from {study.rv_edv_ml:.1f} to {moved.rv_edv_ml:.1f}" in capsys.readouterr().out


def test_putting_in_a_slice_keeps_its_right_ventricle_or_says_what_it_covered(heart, study, capsys, monkeypatch):
    labels = heart.labels.copy()
    labels[:, 1][labels[:, 1] != 3] = 0
    short = drawn_study(heart.voxels, labels, heart.spacing)
    traced = [study.contours_at(phase, 1).with_right_ventricle_of(short.contours_at(0, 0)) for phase in range(5)]
    whole = short.corrected([PutIn(slice=1, phases=None, contours=traced)])
    assert (whole.labels == study.labels).all() and rv_figures(whole) == rv_figures(short)
    assert len(whole.contours_at(ED, 1).right_ventricle)

    wide = [one.model_copy(update={"epicardium": 1.3 * one.epicardium - 0.3 * one.cavity.mean(0)}) for one in traced]
    monkeypatch.setattr(StudyOptions, "_missing_contours", lambda *_: wide)
    StudyOptions(put_in="1").corrections(short)
    assert f"covers part of it: EDV (ml) from {short.rv_edv_ml:.1f} to" in capsys.readouterr().out


def test_every_file_has_it(heart, study, tmp_path, cli):
    folder = saved(study.corrected([LeaveOut(slice=1, phases=None)]), tmp_path)
    assert f"RV EDV {study.rv_edv_ml:.1f} ml, RV EF {study.rv_ef_percent:.1f}%" in cli("revise", folder).out
    assert (heart.labels == read_mask(folder).T).all()
    contours = json.loads((folder / "contours.json").read_text())
    contour = contours["contours"][0]
    inside = rasterise(np.array(contour["right_ventricle"]), (112, 112))
    assert (inside == (heart.labels[contour["phase"], contour["slice"]] == 3)).all()

    expected = rv_figures(study) | {"convention": "mnms"}
    (row,) = read_rows(tmp_path / "summary.csv")
    assert expected.items() <= result_of(folder).items()
    assert {name: str(value) for name, value in expected.items()}.items() <= row.items()
    index = text_of(tmp_path / "index.html")
    assert "RV EF (%)" in index and f"{study.rv_esv_ml:.1f}" in index and "RV volume" not in index
    assert "Drawn in the mnms convention" in index and contours["convention"] == "mnms"
    report = text_of(folder / "report.html")
    assert f"RV EF {study.rv_ef_percent:.1f} %" in report and "in the mnms convention" in report
    assert "Slice 1 (LV left out)" in report and "range" not in report


def test_the_pictures_show_all_of_it(study, tmp_path):
    labels = study.labels.copy()
    labels[ED, 3, -3:, -3:] = 3
    folder = saved(edited := painted(study, labels), tmp_path)
    view = heart_view(edited)
    path = re.findall(r'<path class="third" d="(.*?)"', (folder / "report.html").read_text())[3]
    rings = [np.array(ring.split(), float).reshape(-1, 2) / STEPS_A_PIXEL for ring in re.findall("M(.*?)Z", path)]
    assert all(((ring > 0) & (ring < view.window.width)).all() for ring in rings)
    drawn = sum(rasterise(view.window.to_image(ring - 0.5), (112, 112)) for ring in rings)
    assert (drawn == (labels[ED, 3] == 3)).all()
    red, green, blue = overlay(edited, view).astype(int).T
    assert ((red - green > 80) & (blue - green > 50)).any()  # pink


def test_the_range_of_the_ef_is_shown_where_there_is_one(heart, tmp_path):
    study = drawn_study(*heart)
    study.ef_low_percent, study.ef_high_percent = 41.2, 52.6
    folder = saved(study, tmp_path)
    assert f"EF {study.ef_percent:.1f}% (41 to 53)" in study.describe()
    assert f"Ejection fraction (range) {study.ef_percent:.1f} % (41 to 53)" in text_of(folder / "report.html")
    (row,) = LV_JOB.tables[0].rows(result_of(folder))
    write_index(tmp_path, LV_JOB, [row | {"study": "heart"}, study_row("other")])
    assert re.findall(r"\S+ \d+ to \d+", text_of(tmp_path / "index.html")) == [f"{study.ef_percent:.1f} 41 to 53"]


def test_the_index_tells_mixed_conventions_apart(tmp_path):
    write_index(tmp_path, LV_JOB, [study_row("a", convention="acdc"), study_row("b", convention="mnms")])
    index = text_of(tmp_path / "index.html")
    assert "acdc and mnms conventions" in index and "a/sa.nii acdc" in index and "b/sa.nii mnms" in index


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_it_can_be_painted_into_a_result_that_had_none(version, tmp_path, cli):
    folder = shutil.copytree(STORED / version / "results/lv", tmp_path / "lv") / "heart"
    before = result_of(folder)
    with painting(folder) as mask:
        mask[:20, :20, 1:7, before["ed_phase"]] = 3
        mask[:20, :12, 1:7, before["es_phase"]] = 3
    assert cli("revise", folder).code == 0
    after = result_of(folder)
    assert after["rv_ef_percent"] == 40 and after["ef_percent"] == before["ef_percent"]
    assert after["rv_edv_ml"] == pytest.approx(2400 * np.prod(before["scale"]["pixel_mm"]) / 100, abs=1e-3)
    assert (read_mask(folder) == mask).all()
    assert cli("revise", folder, "--undo", "last").code == 0 and result_of(folder)["rv_edv_ml"] is None


def test_a_mask_numbered_as_acdcs_is_refused(study, tmp_path, cli):
    folder = saved(study, tmp_path)
    with painting(folder) as mask:
        mask[...] = np.array([0, 3, 2, 1])[mask]
    refused = cli("revise", folder)
    assert refused.code and "has label 3 inside the myocardium" in refused.err
