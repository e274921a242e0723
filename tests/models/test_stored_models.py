"""Version-1 model folders give the answers that they gave when they were written."""

import nibabel
import numpy as np
import pytest
from support import STORED, result_of

V1 = STORED / "v1"


def test_an_lv_model(cli, tmp_path):
    assert cli("segment", V1 / "scans/heart.nii.gz", "--model", V1 / "models/lv", "-o", tmp_path).code == 0
    result = result_of(tmp_path / "heart")
    # Processors round differently, and for this model that decides whether the first slice holds cavity at ED.
    mask = nibabel.load(tmp_path / "heart/mask.nii.gz")
    first_slice_ml = (mask.get_fdata()[:, :, 0, 0] == 1).sum() * np.prod(mask.header.get_zooms()[:3]) / 1000
    assert first_slice_ml < 5
    assert (result["edv_ml"] - first_slice_ml, result["esv_ml"]) == pytest.approx((96.9, 70.0), rel=0.02)
    assert (result["model"]["name"], result["model"]["trained_on"]) == ("lv-tracer", "simulated scans")


def test_a_cscr_model(cli, tmp_path):
    assert cli("measure", V1 / "scans/january", "--model", V1 / "models/cscr", "-o", tmp_path).code == 0
    summary = result_of(tmp_path / "january")["summary"]
    assert (summary["min_diameter_px"], summary["max_diameter_px"]) == pytest.approx((328, 405), abs=3)
