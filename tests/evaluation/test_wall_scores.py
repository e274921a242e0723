"""The error in wall thickness by segment."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from support import configure
from support.wall_phantoms import true_thickness, wall_phantom

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.evaluation import lv_scores
from edgewalk.evaluation.wall_scores import thickness_error_mm
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.lv.model import LVModel

PIXEL_MM = (1.25, 1.25)
ED, ES = wall_phantom()
ES_FOR_ED_MM = np.mean(true_thickness(at_es=True) - true_thickness())


def test_it_is_the_mean_over_the_segments():
    assert thickness_error_mm(ED, ED, PIXEL_MM) == 0
    assert thickness_error_mm(ES, ED, PIXEL_MM) == pytest.approx(ES_FOR_ED_MM, abs=0.1)


def test_an_answer_without_segments_misses_the_whole_wall_and_such_a_truth_is_not_scored():
    for answer in (0 * ED, ED % 3):
        assert thickness_error_mm(answer, ED, PIXEL_MM) == pytest.approx(true_thickness().mean(), abs=0.1)
    assert np.isnan(thickness_error_mm(ED, ED % 3, PIXEL_MM))


def test_a_run_logs_it_at_ed_for_a_model_with_a_right_ventricle():
    def summary(*overrides):
        model = LVModel(configure(*overrides).lv.for_model("tracer", has_walls=True))
        exams = [
            Exam(phase, phase, Stack(labels.astype(np.float32), PIXEL_MM), labels, 10, True, has_right_ventricle=True)
            for phase, labels in (("ed", ED), ("es", ES))
        ]
        with patch.object(
            lv_scores, "segment_scan", return_value=SimpleNamespace(labels=[ES], flags=[], doubtful=False)
        ):
            return lv_scores.whole_image_summary(lv_scores.score_whole_images(model, exams))

    assert summary("preset=biventricular")["thickness_error_mm"] == pytest.approx(ES_FOR_ED_MM, abs=0.1)
    assert "thickness_error_mm" not in summary()
