"""The scores that a run logs, for answers that the tests choose."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary
from support import configure

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.evaluation import lv_scores
from edgewalk.evaluation.ef_scores import by_patient
from edgewalk.evaluation.exam_scans import as_users_scans
from edgewalk.evaluation.lv_scores import (
    PaperCrops,
    crop_summary,
    score_whole_images,
    whole_image_summary,
    without_sizes,
)
from edgewalk.evaluation.registry import CROP_SCORES, DOUBT_SCORES, HEART_SCORES, WALK_SCORES, WHOLE_IMAGE_SCORES
from edgewalk.imaging.contours import NO_CONTOUR, evenly_spaced, rasterise
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, PAPER_CROP_SIZE, RIGHT_VENTRICLE, Stack
from edgewalk.lv.model import LVModel
from edgewalk.lv.right_volumes import with_right_ventricle
from edgewalk.lv.tracers import Trace
from edgewalk.lv.volumes import Scale, figures_of
from edgewalk.models.loading import load_model

IMAGE_SHAPE = (64, 80)
CROP_SHAPE = (PAPER_CROP_SIZE, PAPER_CROP_SIZE)
X_MM, Y_MM, SLICE_MM = 1.25, 2.0, 8.0  # all differ, so that swapped axes show; a voxel is 0.02 ml
VOXEL_MM = (SLICE_MM, Y_MM, X_MM)
VOXEL_ML = 0.02

seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def model():
    """Give an untrained model, of which only the settings are read."""
    return LVModel(configure().lv.for_model("tracer", has_walls=True))


def wavy_ring(rng, centre, radius):
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    radii = radius + 3 * np.sin(3 * angles + rng.uniform(0, 7))
    return centre + rng.uniform(-3, 3, 2) + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def wavy_slice(rng):
    return Trace(cavity=wavy_ring(rng, (40, 32), 14), outer=wavy_ring(rng, (40, 32), 24))


def rectangle(width, height):
    """Outline exactly `width` x `height` pixels."""
    return 4.5 + np.array([(0, 0), (width, 0), (width, height), (0, height)])


def cavity_of(millilitres):
    """Make a stack of one slice, whose cavity is 50 pixels wide, so that each of its rows holds 1 ml."""
    return [Trace(cavity=rectangle(50, millilitres) if millilitres else NO_CONTOUR)]


def labels_of(traces):
    cavity = np.stack([rasterise(trace.cavity, IMAGE_SHAPE) for trace in traces])
    outer = np.stack([rasterise(trace.outer, IMAGE_SHAPE) for trace in traces])
    right = np.stack([rasterise(trace.right_ventricle, IMAGE_SHAPE) for trace in traces])
    return np.select([cavity, outer, right], [CAVITY, MYOCARDIUM, RIGHT_VENTRICLE]).astype(np.uint8)


def exam_of(true_traces, patient="a", phase="ed", spacing=(X_MM, Y_MM)):
    labels = labels_of(true_traces)
    stack = Stack((labels == CAVITY).astype(np.float32), spacing)
    has_right = RIGHT_VENTRICLE in labels
    return Exam(patient, phase, stack, labels, SLICE_MM, True, pseudonym=patient, has_right_ventricle=has_right)


def score_answers(model, exams, answers, **said_by_patient):
    """Score whole images as if the model had traced `answers`, which hold a list of traces for each exam."""
    by_phase = {(exam.patient, exam.phase): labels_of(one) for exam, one in zip(exams, answers, strict=True)}
    alone = iter(by_phase.values())

    def segment(scan, name, *_, **__):
        labels = np.stack([by_phase[name, "ed"], by_phase[name, "es"]] if scan.is_ed_and_es else [next(alone)])
        scale = Scale(None, None)
        figures = figures_of(labels, scale, np.ones(labels.shape[:2], bool), 0, len(labels) - 1)
        figures, _ = with_right_ventricle(figures, labels, scale)
        said = vars(figures) | {"doubtful": False} | said_by_patient.get(name, {})
        return SimpleNamespace(labels=labels, flags=[], **said)

    with patch.object(lv_scores, "segment_scan", segment):
        return score_whole_images(model, exams)


def heart_of(left, right=0):
    """Make a stack of two slices, with so many rows of each ventricle."""
    right_ventricle = np.add(rectangle(20, right), (40, 0)) if right else NO_CONTOUR
    return 2 * [Trace(cavity=rectangle(30, left), right_ventricle=right_ventricle)]


def score_pairs(model, cases, **said_by_patient):
    """`cases` gives each patient's true and found hearts at ED, then those at ES."""
    exams, answers = [], []
    for patient, (true_ed, found_ed, true_es, found_es) in cases.items():
        exams += [exam_of(true_es, patient, "es"), exam_of(true_ed, patient, "ed")]
        answers += [found_es, found_ed]
    return score_answers(model, exams, answers, **said_by_patient)


def round_exam(slices, spacing=(X_MM, Y_MM)):
    """Make an exam whose cavity is a disc 60 mm wide, so that the paper's crop is 120 mm wide."""
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    disc = (39.5, 31.5) + 30 * np.c_[np.cos(angles) / X_MM, np.sin(angles) / Y_MM]
    return exam_of([Trace(cavity=disc)] * slices, spacing=spacing)


def test_the_paper_crop_is_twice_the_true_box(model):
    (mask,) = PaperCrops([round_exam(1)], model).masks
    rows, columns = np.indices(CROP_SHAPE)
    middle = (PAPER_CROP_SIZE - 1) / 2
    assert binary.dc(mask, np.hypot(rows - middle, columns - middle) < PAPER_CROP_SIZE / 4) > 0.99


@given(seed=seeds)
def test_crop_scores_agree_with_medpy(model, seed):
    rng = np.random.default_rng(seed)
    crops = PaperCrops([round_exam(2)], model)
    # One is too small and one too large, by different amounts, so that precision and recall differ.
    contours = [evenly_spaced(wavy_ring(rng, PAPER_CROP_SIZE / 2, radius), 200) for radius in (84, 95)]
    scores = crop_summary(crops.score([Trace(cavity=contour) for contour in contours]))

    def mean_over_slices(medpy_score):
        pairs = zip(contours, crops.masks, strict=True)
        return np.mean([medpy_score(rasterise(contour, CROP_SHAPE), true) for contour, true in pairs])

    assert scores["f_measure"] == pytest.approx(mean_over_slices(binary.dc))
    assert scores["precision"] == pytest.approx(mean_over_slices(binary.precision))
    assert scores["recall"] == pytest.approx(mean_over_slices(binary.recall))
    assert scores["apd"] == pytest.approx(mean_over_slices(binary.asd), abs=0.5)  # medpy measures between whole pixels
    assert scores["apd_mm"] == pytest.approx(scores["apd"] * 120 / PAPER_CROP_SIZE)


def test_good_and_closed_contours_are_shares_of_the_slices(model):
    crops = PaperCrops([round_exam(4)], model)
    true_contour = crops.contours[0]
    spokes = true_contour - true_contour.mean(axis=0)
    # The disc's radius is 30 mm, so these lie about 0, 4.5, 6 and 9 mm outside it.
    traces = [Trace(cavity=true_contour + growth * spokes) for growth in (0, 0.15, 0.2, 0.3)]
    traces[0].closed = False
    scores = crop_summary(crops.score(traces))
    assert scores["good_contours"] == 2 / 4
    assert scores["closed"] == 3 / 4


@pytest.mark.parametrize("misses_a_slice", [False, True])
@given(seed=seeds)
def test_whole_image_scores_agree_with_medpy(model, misses_a_slice, seed):
    rng = np.random.default_rng(seed)
    exams = [exam_of([wavy_slice(rng) for _ in range(3)], phase=phase) for phase in ("ed", "es")]
    answers = [[wavy_slice(rng) for _ in range(3)] for _ in exams]
    if misses_a_slice:  # then the distance between slices counts too
        answers[0][-1] = Trace()
    table = score_answers(model, exams, answers)

    predicted = [labels_of(traces) for traces in answers]
    pairs = list(zip(predicted, [exam.labels for exam in exams], strict=True))
    dices = [binary.dc(mask == CAVITY, true == CAVITY) for mask, true in pairs]
    wall_dices = [binary.dc(mask == MYOCARDIUM, true == MYOCARDIUM) for mask, true in pairs]
    distances = [binary.hd(mask == CAVITY, true == CAVITY, VOXEL_MM) for mask, true in pairs]
    relative_errors = np.array([binary.ravd(mask == CAVITY, true == CAVITY) for mask, true in pairs])
    true_ml = np.array([np.count_nonzero(exam.labels == CAVITY) * VOXEL_ML for exam in exams])
    assert list(table.true_volume_ml) == pytest.approx(true_ml)
    assert list(table.volume_ml) == pytest.approx(true_ml * (1 + relative_errors))

    scores = whole_image_summary(table)
    assert scores["dice"] == pytest.approx(np.mean(dices))
    assert [scores["dice_ed"], scores["dice_es"]] == pytest.approx(dices)
    assert scores["myocardium_dice"] == pytest.approx(np.mean(wall_dices))
    assert scores["hausdorff_mm"] == pytest.approx(np.mean(distances))
    assert scores["volume_error_ml"] == pytest.approx(np.mean(abs(relative_errors) * true_ml))


def test_an_empty_answer_counts_against_the_crop_scores(model):
    crops = PaperCrops([round_exam(2)], model)
    scores = crop_summary(crops.score([Trace(cavity=crops.contours[0]), Trace()]))
    for key in ("f_measure", "precision", "recall", "good_contours"):
        assert scores[key] == pytest.approx(0.5, abs=0.001)
    corner_to_disc = 183.5 * 2**0.5 - 92
    assert scores["apd"] == pytest.approx(corner_to_disc / 2, abs=1.5)  # the label's disc is made of pixels


def test_an_empty_answer_counts_against_the_whole_image_scores(model):
    truth = cavity_of(millilitres=20)
    scores = whole_image_summary(score_answers(model, [exam_of(truth), exam_of(truth, "b")], [truth, [Trace()]]))
    diagonal_mm = np.linalg.norm([8, 128, 100])
    assert scores["dice"] == 0.5
    assert scores["hausdorff_mm"] == pytest.approx(diagonal_mm / 2)
    assert scores["volume_error_ml"] == pytest.approx(20 / 2)


def test_the_ef_error_of_a_worked_case(model):
    cases = [  # patient, phase, true ml, found ml
        ("too low", "ed", 50, 40),  # a true EF of 60, and 50 found
        ("too low", "es", 20, 20),
        ("too high", "es", 30, 22),  # 25, and 45 found
        ("too high", "ed", 40, 40),
        ("nothing found", "ed", 50, 0),  # 70, and 0
        ("nothing found", "es", 15, 0),
        ("nothing at ED", "ed", 20, 0),  # 50, and 0
        ("nothing at ED", "es", 10, 10),
        ("nothing at ES", "ed", 40, 40),  # 80, and 0
        ("nothing at ES", "es", 8, 0),
        ("one phase", "ed", 30, 30),  # has no EF, so it is left out
    ]
    exams = [exam_of(cavity_of(true_ml), patient, phase) for patient, phase, true_ml, _ in cases]
    table = score_answers(model, exams, [cavity_of(found_ml) for *_, found_ml in cases])

    assert by_patient(table)[["ef", "true_ef", "ef_error"]].dropna().round(6).to_dict("index") == {
        "too low": {"ef": 50, "true_ef": 60, "ef_error": 10},
        "too high": {"ef": 45, "true_ef": 25, "ef_error": 20},
        "nothing found": {"ef": 0, "true_ef": 70, "ef_error": 70},
        "nothing at ED": {"ef": 0, "true_ef": 50, "ef_error": 50},
        "nothing at ES": {"ef": 0, "true_ef": 80, "ef_error": 80},
    }
    assert whole_image_summary(table)["ef_error"] == pytest.approx(230 / 5)


def test_without_a_spacing_there_are_no_scores_in_mm_or_ml(model):
    exam = round_exam(1, spacing=None)
    crops = PaperCrops([exam], model)
    crop_scores = crop_summary(crops.score([Trace(cavity=crops.contours[0])]))
    assert set(crop_scores) == {"f_measure", "precision", "recall", "apd", "closed"}
    whole_image_scores = whole_image_summary(score_answers(model, [exam], [cavity_of(20)]))
    assert set(whole_image_scores) == {"dice", "dice_ed", "myocardium_dice", "doubtful"}


def test_the_crop_scores_are_those_of_the_registry(model):
    table = PaperCrops([round_exam(1)], model).score([Trace()])
    registered = {score.key for score in CROP_SCORES}
    assert set(table.columns) - {"patient", "phase", "slice"} == registered
    assert set(crop_summary(table)) == registered


def test_only_the_walks_of_the_papers_agent_get_walk_scores(model):
    paper_model = LVModel(configure("preset=paper").lv.for_model("tracer", has_walls=False))
    walk_keys = {score.key for score in WALK_SCORES}
    for one_model, agent, expected in [
        (paper_model, True, walk_keys),
        (paper_model, False, set()),
        (model, True, set()),
    ]:
        crops = PaperCrops([round_exam(1)], one_model)
        scores = crop_summary(crops.score(crops.trace(agent)))
        assert set(scores) - {score.key for score in CROP_SCORES} == expected


def test_the_scores_of_both_ventricles_are_those_of_the_registry(model):
    both = LVModel(configure("preset=biventricular").lv.for_model("tracer", has_walls=True))
    cases = {
        "a": (heart_of(50, 40), heart_of(50, 40), heart_of(20, 20), heart_of(25, 10)),  # RV EF 50, and 75 found
        "b": (heart_of(50, 40), heart_of(50), heart_of(20, 10), heart_of(19)),  # 75, and none
        "unlabelled": (heart_of(50), heart_of(50, 40), heart_of(20), heart_of(20, 20)),
    }
    scores = whole_image_summary(score_pairs(both, cases, a={"ef_low_percent": 45, "ef_high_percent": 55}))
    registered = {score.key for score in WHOLE_IMAGE_SCORES + HEART_SCORES + DOUBT_SCORES}
    assert set(scores) == registered - {"thickness_error_mm"}  # these hearts have no segments
    assert [scores[key] for key in ("rv_dice_ed", "rv_dice_es", "rv_ef_error")] == pytest.approx([1 / 2, 1 / 3, 50])
    assert [scores["ef_error"], scores["ef_bias"]] == pytest.approx([12 / 3, -8 / 3])
    assert not [key for key in whole_image_summary(score_pairs(model, cases)) if "rv_" in key or "range" in key]


def test_ranges_and_doubt_of_a_worked_case(model):
    def case(found_es):
        return heart_of(50), heart_of(50), heart_of(20), heart_of(found_es)  # a true EF of 60

    table = score_pairs(
        model,
        {"held": case(21), "missed": case(25), "withheld": case(20), "wide": case(24), "wary": case(20)},
        held={"ef_low_percent": 54, "ef_high_percent": 62},
        missed={"ef_low_percent": 47, "ef_high_percent": 53},
        withheld={"ef_percent": None, "doubtful": True},
        wide={"ef_low_percent": 40, "ef_high_percent": 70, "doubtful": True},
        wary={"ef_low_percent": 55, "ef_high_percent": 65, "doubtful": True},
    )
    scores = whole_image_summary(without_sizes(table))
    assert [scores[score.key] for score in DOUBT_SCORES] == pytest.approx([3 / 5, 9, 2 / 3, 3 / 5])
    assert scores["ef_error"] == pytest.approx((2 + 10 + 60 + 8) / 5)
    assert not [key for key in scores if key.endswith(("_mm", "_ml"))]


def test_only_stacks_on_one_grid_are_given_as_a_pair():
    exams = [
        *(exam_of(heart_of(rows), "pair", phase) for rows, phase in ((20, "es"), (30, ""), (50, "ed"))),
        *(exam_of(heart_of(20) * times, "unequal", phase) for times, phase in ((1, "es"), (2, "ed"))),
        *(exam_of(cavity_of(20), "pictures", phase) for phase in ("ed", "es")),
    ]
    (pair, scan), *others = as_users_scans(exams)
    assert pair == [exams[2], exams[0]] and scan.is_ed_and_es
    np.testing.assert_array_equal(scan.voxels, [exams[2].stack.slices, exams[0].stack.slices])
    assert [phases for phases, _ in others] == [[exam] for exam in (exams[1], *exams[3:])]


def test_whole_images_are_bridged_and_refused_as_a_user_s_scans_are(cine):
    def exam(voxels, labels):
        return Exam("a", "ed", Stack.from_voxels(voxels, (cine.spacing, cine.spacing)), labels, 10)

    with_gap = cine.voxels[0].copy()
    with_gap[4] = 0
    exams = [exam(with_gap, cine.labels[0]), exam(cine.voxels[:, 3], cine.labels[:, 3])]
    bridged, withheld = score_whole_images(load_model(LVModel, None, "cpu"), exams).dice
    assert bridged > 0.88 and withheld == 0
