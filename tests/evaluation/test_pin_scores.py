"""The simulated reader, and the score of its pins."""

import numpy as np
import pandas as pd
import pytest

from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.evaluation.pin_scores import COLUMNS, pin_summary, worst_point
from edgewalk.imaging.polar import from_polar
from edgewalk.tracking import store

TURNS = np.arange(64) / 64


@pytest.mark.parametrize("error", [-3, 6])
def test_the_reader_pins_the_true_border_where_the_contour_is_furthest_off(error):
    true = from_polar(TURNS, np.full(64, 10.0), np.zeros(2))
    radii = 10.5 + error * np.exp(-(((TURNS - 0.25) / 0.08) ** 2))
    assert worst_point(from_polar(TURNS, radii, np.zeros(2)), true) == pytest.approx([0, 10], abs=1)


def test_the_share_is_of_the_summed_shortfall_with_and_without_the_missed_slices():
    rows = [
        ["p", "es", 0, "cavity", False, "agent", 0.0, 0.5, 0.7, 0.9],
        ["p", "es", 1, "cavity", True, "agent", 0.8, 0.7, 0.9, 0.95],
    ]
    summary = pin_summary(pd.DataFrame(rows, columns=COLUMNS))
    assert summary["cavity/slices"] == 2 and summary["cavity/dice"] == pytest.approx(0.4)
    assert summary["cavity/agent/removed_by_1"] == pytest.approx(0.4 / 1.2)
    assert summary["cavity/drawn/agent/removed_by_1"] == pytest.approx(-0.5)
    assert summary["cavity/drawn/agent/removed_by_3"] == pytest.approx(0.75)
    assert pin_summary(pd.DataFrame([], columns=COLUMNS)) == {}


def test_evaluate_scores_pins_on_the_poor_contours(cine, tmp_path, cli):
    cavity = cine.labels[0] == 1
    cavity[3] |= np.roll(cavity[3], 8, axis=1)  # this reader disagrees with the model here
    write_nifti(tmp_path / "images/p/ed.nii", cine.voxels[0], cine.spacing)
    write_nifti(tmp_path / "masks/p/ed.nii", cavity, cine.spacing)
    ran = cli("evaluate", "shipped", "--task", "lv", "--data", tmp_path, "--label", 1, "--pins")
    assert "| cavity" in ran.out and "outer wall" not in ran.out
    scores = store.find_run(ran.out.split("Run:")[1].split()[0]).data.metrics
    assert 1 <= scores["pins/cavity/slices"] < len(cavity) and scores["pins/cavity/dice"] < 0.92
    assert 0.1 < scores["pins/cavity/control/removed_by_1"] < scores["pins/cavity/control/removed_by_3"] < 1
