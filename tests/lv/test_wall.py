"""Wall thickness and thickening by segment, and volumes by slice."""

import csv
import itertools
import re

import nibabel
import numpy as np
import pytest
from support import result_of
from support.cohorts import painting, read_rows
from support.drawn_studies import painted, saved
from support.pages import text_of
from support.wall_phantoms import scanner_directions, true_thickness, wall_phantom, wall_study

from edgewalk.flags import Flag
from edgewalk.imaging.mri.scan import patient_directions
from edgewalk.lv import heart_axes, wall_segments
from edgewalk.lv.corrections import LeaveOut
from edgewalk.lv.volumes import Scale
from edgewalk.lv.wall_rays import WallRays
from edgewalk.lv.wall_segments import measure_wall

PIXEL_MM = (1.25, 1.25)
THIRDS = {"basal": [1, 2, 3], "mid": [4, 5, 6], "apical": [7, 8, 9]}


@pytest.fixture
def labels():
    return wall_phantom()


def figures(wall, name="thickness_mm"):
    return np.array([getattr(segment, name) for segment in wall.segments], float)


def stored_in_every_way(labels, directions):
    """Yield the 16 ways to flip and transpose a stack, each with the directions that its header would then have."""
    for steps, is_transposed in itertools.product(itertools.product((1, -1), repeat=3), (False, True)):
        flipped = labels[:, :: steps[2], :: steps[1], :: steps[0]]
        turned = directions * np.array(steps)[:, None]
        yield (flipped.swapaxes(2, 3), turned[[1, 0, 2]]) if is_transposed else (flipped, turned)


@pytest.mark.parametrize(
    ("pixel_mm", "turn"), [((0.7, 0.7), 0), ((1.25, 1.25), 77), ((1.9, 1.9), 200), ((1, 1.8), 310)]
)
def test_a_phantoms_thickness_and_thickening_are_found_in_every_segment(pixel_mm, turn):
    wall = measure_wall(*wall_phantom(pixel_mm, turn), pixel_mm)
    at_ed, at_es = true_thickness(), true_thickness(at_es=True)
    assert wall.slices == {"ed": THIRDS, "es": THIRDS}
    assert figures(wall) == pytest.approx(at_ed, abs=0.3)
    assert figures(wall, "es_thickness_mm") == pytest.approx(at_es, abs=0.4)
    assert figures(wall, "thickening_percent") == pytest.approx(100 * (at_es / at_ed - 1), abs=7)
    assert [wall.segments[number - 1].name for number in (2, 11, 14)] == [
        "basal anteroseptal",
        "mid inferolateral",
        "apical septal",
    ]


def test_an_oval_wall_is_measured_across_and_not_along_the_rays(labels):
    y, x = (np.indices(labels.shape[2:]) - 52.6) * 1.25
    for index, half_width in enumerate(np.linspace(19, 11, 9), start=1):
        from_axis = np.hypot(x, np.maximum(abs(y) - 14, 0))  # two half circles, 28 mm apart
        right = 3 * ((labels[0, index] > 0) & (x < 0) & (abs(y) < 20))
        labels[0, index] = np.select([from_axis < half_width, from_axis < half_width + 8], [1, 2], right)
    wall = measure_wall(labels[0], None, PIXEL_MM, directions=scanner_directions())
    assert figures(wall) == pytest.approx(8, abs=0.5) and figures(wall).mean() == pytest.approx(8, abs=0.1)


@pytest.mark.parametrize("told_by", ["shape", "header"])
def test_flipping_transposing_or_reversing_the_stack_changes_no_segment(told_by):
    labels = wall_phantom(usual_right_ventricle=told_by == "shape")
    for stored, directions in stored_in_every_way(labels, scanner_directions()):
        wall = measure_wall(*stored, PIXEL_MM, directions=directions if told_by == "header" else None)
        assert wall.oriented_by == told_by and figures(wall) == pytest.approx(true_thickness(), abs=0.3)


def test_a_heart_on_the_right_of_the_chest_has_the_same_segments(labels):
    wall = measure_wall(*labels, PIXEL_MM, directions=scanner_directions() * [-1, 1, 1])
    assert wall.oriented_by == "header" and figures(wall) == pytest.approx(true_thickness(), abs=0.3)


def test_the_header_is_believed_only_where_it_is_oblique(labels):
    assert wall_study(labels).wall.oriented_by == "shape"
    study = wall_study(labels, scanner_directions())
    assert study.wall.oriented_by == "header" and figures(study.wall) == pytest.approx(true_thickness(), abs=0.3)
    assert patient_directions(study.header, (1, 0, 2)) == pytest.approx(scanner_directions()[[1, 0, 2]], abs=1e-3)
    assert patient_directions(nibabel.Nifti1Image(labels.T, None).header, (0, 1, 2)) is None


@pytest.mark.parametrize(
    ("change", "directions", "cause"),
    [
        (lambda labels: np.concatenate([labels[:, :, :53], labels[:, :, 52::-1]], 2), None, heart_axes.NO_ANTERIOR),
        (lambda labels: labels[:, :, ::-1], scanner_directions(), heart_axes.CONTRADICTED),
        (lambda labels: labels % 3, None, heart_axes.NO_INSERTION),
        (lambda labels: labels[:, [4] * 6], None, heart_axes.NO_BASE),
        (lambda labels: labels * (labels != 2), None, wall_segments.NO_WALL),
        (lambda labels: labels[:, :3], None, wall_segments.TOO_FEW_SLICES),
        (lambda labels: labels[:, :6], None, wall_segments.CUT_SHORT),
    ],
)
def test_segments_that_cannot_be_placed_are_left_out_with_the_cause(labels, change, directions, cause):
    wall = measure_wall(*change(labels), PIXEL_MM, directions=directions)
    assert (wall.segments, wall.thickest_mm, wall.mean_thickening_percent, wall.cause) == ([], None, None, cause)


def test_the_outflow_tract_a_papillary_muscle_and_a_stray_dab_are_not_wall(labels):
    clean = figures(measure_wall(*labels, PIXEL_MM))
    labels[:, 0] = labels[:, 1]
    labels[:, 0, :45, :60][labels[:, 0, :45, :60] == 2] = 0
    labels[:, 4:7, 50:56, 58:62] = 2
    labels[:, 5, 50:54, -4:] = 2
    wall = measure_wall(*labels, PIXEL_MM)
    assert wall.slices["ed"] == THIRDS and figures(wall) == pytest.approx(clean, abs=0.1)


def test_a_segment_without_wall_is_empty_and_one_without_cavity_at_es_has_no_thickening(labels):
    labels[:, 4:7, 53:, 58:][labels[:, 4:7, 53:, 58:] == 2] = 0
    labels[1, 7:][labels[1, 7:] == 1] = 2
    wall = measure_wall(*labels, PIXEL_MM)
    assert [one.number for one in wall.segments if one.thickness_mm is None] == [11]
    assert [one.number for one in wall.segments if one.thickening_percent is None] == [11, 13, 14, 15, 16]


def test_a_study_gives_only_what_its_scan_can(labels):
    volume = wall_study(labels[:1])
    assert volume.wall.thickest_mm == pytest.approx(true_thickness().max(), abs=0.3)
    assert volume.wall.mean_thickening_percent is None and set(volume.by_slice) == {"volume_ml", "rv_volume_ml"}
    no_scale = wall_study(labels, scale=Scale(None, None))
    assert no_scale.wall.thickest_mm is None and no_scale.by_slice == {}
    assert no_scale.wall.mean_thickening_percent == wall_study(labels).wall.mean_thickening_percent
    no_beat = wall_study(labels, flags=[Flag("odd", "Why.", 0.5, "beat")])
    assert no_beat.wall.thickest_mm and no_beat.wall.mean_thickening_percent is None
    no_volumes = wall_study(labels, flags=[Flag("odd", "Why.", 0.5, "volumes")])
    assert no_volumes.wall.cause == "Why." and no_volumes.by_slice == {}


def test_painting_the_right_ventricle_places_the_segments_for_a_model_without_it(labels):
    left = wall_study(labels % 3)
    assert "this model does not trace" in left.wall.cause
    assert painted(left, labels).wall == wall_study(labels).wall


def test_the_slices_add_up_and_follow_a_slice_that_is_left_out(labels):
    study = wall_study(labels)
    assert study.by_slice["edv_ml"][:4] == pytest.approx(np.pi * np.array([0, 25, 25, 24]) ** 2 / 100, rel=0.01)
    corrected = study.corrected([LeaveOut(slice=1, phases=[1])])
    for one in (study, corrected):
        totals = {name: getattr(one, name) for name in ("edv_ml", "esv_ml", "rv_edv_ml", "rv_esv_ml")}
        assert {name: sum(slices) for name, slices in one.by_slice.items()} == pytest.approx(totals, abs=0.01)
    assert corrected.by_slice == study.by_slice | {"esv_ml": [0, 0, *study.by_slice["esv_ml"][2:]]}
    assert corrected.wall.slices["es"]["basal"][0] == 2 and corrected.wall.slices["ed"] == THIRDS


def bulls_eye_of(folder):
    """Give the first one's figures with their places on the page, by segment."""
    found = re.findall(r'class="value" x="(.*?)" y="(.*?)">(.*?)<', (folder / "report.html").read_text())
    return np.array(found[:16], float).T


def test_the_files_show_the_wall_and_follow_a_painted_mask(labels, tmp_path, cli):
    folder = saved(wall_study(labels), tmp_path)
    x, y, shown = bulls_eye_of(folder)
    assert shown == pytest.approx(true_thickness(), abs=0.35)
    assert (y.argmin(), y.argmax(), x[:6].argsort()[:2].tolist(), x[12:].argmin()) == (0, 3, [1, 2], 1)
    assert f"LV EDV 0.0 {result_of(folder)['by_slice']['edv_ml'][1]:.1f}" in text_of(folder / "report.html")

    before = [one["thickness_mm"] for one in result_of(folder)["wall"]["segments"]]
    with painting(folder) as mask:
        mask[:, :, 7:10] = mask[:, :, 7:10] + 2 * ((mask[:, :, 7:10] == 0) & (mask[:, :, 6:7] % 3 > 0))
    assert cli("revise", folder).code == 0
    result = result_of(folder)
    after = [one["thickness_mm"] for one in result["wall"]["segments"]]
    assert after[:12] == before[:12] and after[15] == pytest.approx(before[15] + 7, abs=0.4)
    assert bulls_eye_of(folder)[2] == pytest.approx(after, abs=0.051)
    assert float(read_rows(tmp_path / "summary.csv")[0]["thickest_segment_mm"]) == max(after)


def test_acdcs_drawn_hearts_are_placed_alike_however_they_are_stored(real):
    """Its files are all seen from the apex, so the anterior wall lies clockwise from the septum."""
    rows = csv.DictReader((real / "acdc/splits.csv").read_text().splitlines())
    for patient in (row["patient"] for row in rows if row["split"] == "val"):
        files = [nibabel.load(path) for path in sorted((real / "acdc/training" / patient).glob("*_gt.nii.gz"))]
        labels = np.array([0, 3, 2, 1], np.uint8)[[np.asarray(file.dataobj, int).T for file in files]]
        pixel_mm = files[0].header.get_zooms()[:2]
        thickness = figures(measure_wall(*labels, pixel_mm))
        assert len(thickness) == 16 and ((thickness > 2) & (thickness < 30)).all()
        assert heart_axes.shape_evidence(WallRays.of(labels[0], pixel_mm), np.arange(labels.shape[1])) > 0
        for stored in (labels[:, ::-1], labels[..., ::-1], labels.swapaxes(2, 3)):
            assert figures(measure_wall(*stored, pixel_mm)) == pytest.approx(thickness, abs=0.02)
