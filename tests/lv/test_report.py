import re
import shutil

import cv2
import numpy as np
import pytest
from support.cohorts import write_heart
from support.pages import HOSTILE, text_of

import edgewalk
from edgewalk.flags import Flag
from edgewalk.imaging.contours import rasterise
from edgewalk.lv.batch import Segmenting, segment_all
from edgewalk.lv.corrections import ChoosePhase, LeaveOut, Paint, PaintedSlice
from edgewalk.lv.heart_view import heart_view
from edgewalk.lv.report import OVERLAY_TILE, STEPS_A_PIXEL, overlay, write_report
from edgewalk.lv.result import Study
from edgewalk.lv.storage import StudyFolder
from edgewalk.lv.volumes import Scale
from edgewalk.results.batch import BatchOptions
from edgewalk.results.record import Note, Undo, Verdict


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    segment_all([write_heart(folder / "heart.nii.gz", phases=4)], folder / "out", Segmenting(), BatchOptions())
    return folder / "out"


@pytest.fixture(scope="module")
def study(out):
    return StudyFolder(out / "heart").read()


@pytest.fixture
def report(tmp_path):
    def write(study):
        write_report(study, heart_view(study), None, tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


def answering(study, **changes):
    return Study(study.name, study.answer.model_copy(update=changes), study.image)


def overlay_tile(study, slice_at_ed):
    picture = overlay(study, heart_view(study))
    side = OVERLAY_TILE + 2
    row, column = divmod(slice_at_ed, picture.shape[1] // side)
    return picture[row * side :, column * side :][:OVERLAY_TILE, :OVERLAY_TILE].astype(int)


def test_only_a_report_in_a_cohort_links_back(out, tmp_path, cli):
    def links_back(folder):
        return 'href="../index.html"' in (folder / "report.html").read_text()

    assert links_back(out / "heart")
    assert f"Source: {out.parent / 'heart.nii.gz'}" in text_of(out / "heart/report.html")
    (tmp_path / "index.html").write_text("someone else's")
    edgewalk.segment(out.parent / "heart.nii.gz").save(tmp_path / "saved")
    cli("revise", shutil.copytree(out / "heart", tmp_path / "copy"), "--accept")
    assert not links_back(tmp_path / "saved") and not links_back(tmp_path / "copy")


@pytest.mark.parametrize("place", [np.s_[0, 0], np.s_[111, 40], np.s_[20:23, 100:104]])
def test_cavity_painted_apart_from_the_ventricle_is_drawn(study, report, place):
    ed = study.ed_phase
    labels = study.labels[ed, 3].copy()
    labels[place] = 1
    painted = study.corrected([Paint(slices=[PaintedSlice.of(ed, 3, labels)]), ChoosePhase(which="ed", phase=ed)])
    window = heart_view(painted).window

    path = re.findall(r'<path class="answer" d="(.*?)"', report(painted).read_text())[3]
    rings = [np.array(ring.split(), float).reshape(-1, 2) for ring in re.findall("M(.*?)Z", path)]
    assert all(((ring >= 0) & (ring <= window.width * STEPS_A_PIXEL)).all() for ring in rings)
    drawn = sum(rasterise(window.to_image(ring / STEPS_A_PIXEL - 0.5), labels.shape) for ring in rings)
    assert ((drawn == 1) == (labels == 1)).all()

    alone = np.zeros_like(labels)
    alone[place] = 1
    x, y = ((window.from_image(cv2.findNonZero(alone)[0]) + 0.5) * OVERLAY_TILE / window.width).astype(int).ravel()
    round_it = overlay_tile(painted, 3)[y - 3 : y + 4, x - 3 : x + 4]
    assert (round_it[..., 0] - round_it[..., 2]).max() > 150  # orange


def test_a_slice_left_out_of_some_phases_shows_so(study, report):
    ed, es = study.ed_phase, study.es_phase
    chosen = [ChoosePhase(which="ed", phase=ed), ChoosePhase(which="es", phase=es)]
    corrected = study.corrected([*chosen, LeaveOut(slice=3, phases=[ed]), LeaveOut(slice=5, phases=None)])
    text = text_of(report(corrected))
    assert f"Slice 3 (LV left out in phase {ed})" in text
    assert "ED Slice 3 (LV left out)" in text and "ES Slice 3 ES Slice 4 ES Slice 5 (LV left out)" in text
    before, after = (overlay_tile(one, 3).astype(int) for one in (study, corrected))
    assert (before[..., 0] - before[..., 2]).max() > 150 > (after[..., 0] - after[..., 2]).max()  # the cavity's orange


def test_the_verdict_and_the_history_are_shown_as_text(study, report):
    corrections = [
        LeaveOut(slice=1, phases=None, time="2026-03-04T05:06:07+00:00", by=HOSTILE),
        Undo(numbers=[1]),
        LeaveOut(slice=2, phases=None, time=None),
        Verdict(verdict="rejected"),
        Note(text=HOSTILE),
    ]
    page = report(study.corrected(corrections))
    text = text_of(page)
    assert f"Rejected: do not use these figures. {HOSTILE}" in text
    assert "In force: slice 2 left out; rejected." in text
    assert f"1 slice 1 left out (undone) 2026-03-04 05:06:07 UTC {HOSTILE} 2 undid 1" in text
    assert "3 slice 2 left out unknown" in text
    assert "edgewalk revise --help" in text
    assert "<img src=x" not in page.read_text()


def test_an_answered_flag_is_no_longer_shown_as_doubt(study, report):
    flagged = answering(study, flags=[Flag("unsure_base", "Slice 1 is unsure.", 0.65, slice=1)])
    assert '<li class="doubtful">Slice 1 is unsure.' in report(flagged).read_text()
    text = text_of(report(flagged.corrected([LeaveOut(slice=1, phases=None)])))
    assert "Answered by a correction: Slice 1 is unsure." in text
    assert text.count("is unsure") == 1 and "doubtful" not in text


def test_withheld_figures_are_shown_with_their_cause(study, report):
    assert study.withheld == {} and "withheld" not in text_of(report(study)).lower()

    text = text_of(report(answering(study, flags=[Flag("odd", "It is no cine.", 0.5, "beat")])))
    assert "Ejection fraction withheld" in text and f"Cavity volume {study.volume_ml:.1f} ml" in text
    assert "LV stroke volume, RV EF, RV EDV, RV ESV. It is no cine." in text and text.count("It is no cine.") == 1

    no_scale = answering(study, scale=Scale(None, None), flags=[Flag("no_spacing", "No size.", 0.9)])
    assert no_scale.withheld == dict.fromkeys(
        ("edv_ml", "esv_ml", "sv_ml", "volume_ml", "mass_g", "rv_edv_ml", "rv_esv_ml", "rv_volume_ml"), "No size."
    )

    emptied = study.corrected([LeaveOut(slice=index, phases=[1]) for index in range(study.counted.shape[1])])
    assert emptied.ef_percent is None and "phase 1" in emptied.withheld["ef_percent"]

    swapped = study.corrected(
        [ChoosePhase(which="ed", phase=study.es_phase), ChoosePhase(which="es", phase=study.ed_phase)]
    )
    assert set(swapped.withheld) == {"ef_percent", "esv_ml", "sv_ml", "rv_ef_percent", "rv_esv_ml"}
    assert text_of(report(swapped)).count("larger at ES than at ED") == 1
