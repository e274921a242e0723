"""Key-point scores on cases that are small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from edgewalk.cscr.finding import Finding
from edgewalk.datamodules.cscr.data import LabelledScan
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.evaluation.cscr_scores import aed_by_patient, key_point_summary, score_scans
from edgewalk.evaluation.registry import SCORES

TIPS = np.array([[100.0, 50.0], [300.0, 50.0]])  # 200 px apart
EXACT = (0, 0)
OFF_IMAGE = (np.nan, np.nan)
SURE, UNSURE = 0.99, 0.5


def scan(pockets, patient="a", normal=False):
    scene = Scene(image=np.zeros((100, 750), np.uint8), pockets=np.reshape(pockets, (-1, 2, 2)), band=np.full(750, 50))
    return LabelledScan(patient=f"name of {patient}", pseudonym=patient, fold=0, scene=scene, normal=normal)


def answered(left, right, started=None, patient="a", pockets=(TIPS,), **more):
    """A lesion scan and its finding, whose tips and starts are given as (x, y) offsets from `TIPS`."""
    tips = TIPS + np.array([left, right])
    starts = TIPS + np.array(started or [left, right])
    return scan(pockets, patient), Finding(found=True, tips=tips, starts=starts, **more)


def missed(patient="a", certainty=SURE):
    return scan([TIPS], patient), Finding(found=False, certainty=certainty)


def without_lesion(normal, found=False, certainty=SURE, patient="a"):
    finding = Finding(found=True, tips=TIPS, starts=TIPS) if found else Finding()
    finding.certainty = certainty
    return scan([], patient, normal), finding


def table_of(*cases):
    scans, findings = zip(*cases, strict=True)
    return score_scans(scans, findings)


def summary(*cases):
    return key_point_summary(table_of(*cases))


def test_aed_is_the_mean_euclidean_distance_over_tips_and_by_side():
    scores = summary(
        answered(left=(3, 4), right=(0, -1)),  # 5 and 1 px off
        answered(left=(-5, 12), right=(2, 0)),  # 13 and 2
        answered(left=(18, -24), right=OFF_IMAGE),  # 30, and no answer
    )
    assert scores["aed"] == pytest.approx((5 + 1 + 13 + 2 + 30) / 5)
    assert scores["aed_median"] == 5
    assert scores["aed_left"] == pytest.approx((5 + 13 + 30) / 3)
    assert scores["aed_right"] == pytest.approx((1 + 2) / 2)


def test_each_patient_counts_once_in_the_aed_by_patient():
    table = table_of(
        answered(left=(1, 0), right=(3, 0), patient="a"),
        answered(left=(20, 0), right=(10, 0), patient="b"),
        answered(left=(8, 0), right=OFF_IMAGE, patient="a"),
        missed(patient="c"),
        without_lesion(normal=True, found=True, patient="d"),
    )
    assert aed_by_patient(table).to_dict() == {"a": (1 + 3 + 8) / 3, "b": (20 + 10) / 2}
    assert key_point_summary(table)["aed_by_patient"] == (4 + 15) / 2


def test_an_unanswered_tip_is_not_near_and_adds_nothing_to_the_aed():
    scores = summary(
        answered(left=(6, 8), right=(10.5, 0)),  # exactly 10 px is near; 10.5 is not
        answered(left=(1, 0), right=OFF_IMAGE),
        missed(),
        without_lesion(normal=True),  # has no tips to count
    )
    assert scores["within_10px"] == pytest.approx(2 / 6)
    assert scores["unanswered"] == pytest.approx(3 / 6)
    assert scores["aed"] == pytest.approx((10 + 10.5 + 1) / 3)


def test_a_tip_that_has_no_label_is_not_scored():
    scores = summary(answered(left=(3, 4), right=(50, 0), pockets=[[TIPS[0], OFF_IMAGE]]))
    assert scores["aed"] == 5
    assert scores["within_10px"] == 1
    assert scores["unanswered"] == 0
    assert not scores.keys() & {"aed_right", "diameter_error", "errors_flagged"}


def test_tips_are_scored_against_the_widest_lesion():
    apart, near = [[411, 50], [450, 50]], [[410, 50], [450, 50]]
    assert summary(answered(left=(2, 0), right=(4, 0), pockets=[apart, TIPS]))["aed"] == 3
    assert summary(answered(left=(2, 0), right=(154, 0), pockets=[near, TIPS]))["aed"] == 3


def outlined(*boxes, **more):
    """A pocket of 200 x 20 pixels, and a finding with an outline round each (left, top, right, bottom) of pixels."""
    outlines = [np.array([[x, y], [to_x, y], [to_x, to_y], [x, to_y]]) - 0.5 for x, y, to_x, to_y in boxes]
    labelled, finding = answered(EXACT, EXACT, outlines=outlines, **more)
    fluid = np.zeros((100, 750), np.uint8)
    fluid[30:50, 100:300] = 255
    return replace(labelled, scene=replace(labelled.scene, fluid=fluid)), finding


def decoy(**finding):
    labelled = scan([])
    return replace(labelled, scene=replace(labelled.scene, is_decoy=True)), Finding(**finding)


def test_outlines_are_scored_over_all_pockets_and_missed_fluid_counts_against_them():
    table = table_of(outlined((100, 30, 300, 50)), outlined((100, 30, 200, 50), (500, 30, 550, 50)), outlined())
    assert table.outline_dice.tolist() == pytest.approx([1, 4 / 7, 0])
    assert table.area_error.tolist() == pytest.approx([0, 0.25, 1])
    assert key_point_summary(table)["area_error"] == 0.25


def test_errors_are_in_the_pictures_own_proportions():
    labelled, finding = answered(left=(3, 8), right=(3, 8))
    assert summary((replace(labelled, row_height=0.5), finding))["aed"] == 5


def test_decoys_and_good_scans_are_counted_by_their_doubt():
    scores = summary(
        *(decoy(), decoy(has_hole=True), decoy(found=True), decoy(found=True, certainty=UNSURE)),
        *(answered(EXACT, EXACT), answered(EXACT, EXACT, certainty=UNSURE), answered((11, 0), EXACT), missed()),
    )
    assert (scores["false_alarms_decoys"], scores["sure_alarms_decoys"]) == (0.5, 0.25)
    assert scores["good_scans_flagged"] == 0.5 and "false_alarms_without_fluid" not in scores


def test_the_correction_rate_is_the_share_of_lesion_scans_whose_tips_end_nearer_on_average():
    scores = summary(
        answered(started=[(4, 0), (4, 0)], left=(1, 0), right=(1, 0)),  # from 4 px to 1: corrected
        answered(started=[(1, 0), (5, 0)], left=(2, 0), right=(2, 0)),  # from 3 to 2, though one tip lost: corrected
        answered(started=[(4, 0), (4, 0)], left=EXACT, right=(6, 0)),  # from 4 to 3, though the worse lost: corrected
        answered(
            started=[(6, 0), OFF_IMAGE], left=(2, 0), right=OFF_IMAGE, pockets=[[TIPS[0], OFF_IMAGE]]
        ),  # corrected
        answered(started=[(2, 0), (2, 0)], left=(1, 0), right=(9, 0)),  # from 2 to 5
        answered(started=[(3, 0), (3, 0)], left=(0, 3), right=(0, 3)),  # moved, but no nearer
        missed(),
        without_lesion(normal=True, found=True),  # not a lesion scan
    )
    assert scores["correction_rate"] == pytest.approx(4 / 7)


def test_a_model_that_moves_no_tip_has_no_correction_rate():
    assert "correction_rate" not in summary(answered(left=(3, 4), right=EXACT), missed())


def test_errors_flagged_is_the_share_of_far_or_unanswered_tips_whose_scan_is_doubtful():
    scores = summary(
        answered(left=(20, 0), right=(0, 30), certainty=UNSURE),  # two errors, flagged
        answered(left=EXACT, right=OFF_IMAGE, spread=np.array([0, 8.0])),  # one error, flagged for its unsure tip
        answered(left=(11, 0), right=(10, 0)),  # one error
        missed(),  # two errors
        missed(),  # two errors
        answered(left=EXACT, right=EXACT, has_hole=True),  # flagged, with no error
        without_lesion(normal=True, found=True, certainty=UNSURE),  # flagged, with no labelled tip
    )
    assert scores["errors_flagged"] == pytest.approx(3 / 8)
    assert scores["scans_flagged"] == pytest.approx(4 / 7)
    assert scores["lesion_scans_flagged"] == pytest.approx(3 / 6)


def test_false_alarms_are_counted_apart_for_normal_eyes_and_for_other_scans_without_fluid():
    scores = summary(
        *[without_lesion(normal=True, found=found) for found in (True, False, False, False)],
        *[without_lesion(normal=False, found=found) for found in (True, True, False)],
        answered(left=EXACT, right=EXACT),
    )
    assert scores["false_alarms_normal"] == pytest.approx(1 / 4)
    assert scores["false_alarms_without_fluid"] == pytest.approx(2 / 3)


def test_the_diameter_error_compares_the_distances_between_the_tips():
    scores = summary(
        answered(left=(-5, 0), right=(5, 45)),  # 210 across and 45 down make 214.77
        answered(left=(4, 0), right=(-2, 0)),  # 194
        answered(left=(30, 7), right=(30, 7)),  # both far off, yet 200 apart
        answered(left=EXACT, right=OFF_IMAGE),  # has no diameter
    )
    assert scores["diameter_error"] == pytest.approx((14.77 + 6 + 0) / 3, abs=0.005)


def test_scores_that_have_no_case_are_left_out():
    assert summary(without_lesion(normal=True)) == {"scans_flagged": 0, "false_alarms_normal": 0, "no_retina": 0}


def test_the_summary_gives_exactly_the_scores_in_the_registry():
    scores = summary(
        answered(started=[(30, 0), (5, 0)], left=(20, 0), right=EXACT),
        without_lesion(normal=True),
        without_lesion(normal=False),
        outlined((100, 30, 300, 50)),
        decoy(),
    )
    logged_beside_it = {"simulated/aed", "ms_per_scan"}
    assert scores.keys() == {score.key for score in SCORES["cscr"]} - logged_beside_it
