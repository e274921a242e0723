"""Fitting the EF's range to simulated readers whose spread is known."""

import numpy as np
import pytest
from support.drawn_studies import drawn_study

from edgewalk.lv.ef_range import BaseSlice, Leeway
from edgewalk.training.calibration import FEWEST_PATIENTS, Case, fit_calibration


def readers(cine, convention, count, scale, base_odds):
    """The locator gives odds of 81 to 1 for the base at ES, and is unsure of 2% of each volume."""
    rng = np.random.default_rng(0)
    labels = cine.labels[[0, 3]]
    study = drawn_study(cine.voxels[[0, 3]], labels, cine.spacing, convention=convention)
    pixels = (labels == 1).sum(axis=(2, 3))
    base = int(np.flatnonzero(pixels[1])[0])
    leeway = Leeway(base=[BaseSlice(phase=1, slice=base, chance=81 / 82, pixels=1)], outline=[0.02, 0.02])
    cases = []
    for number in range(count):
        drawn = pixels.copy()
        drawn[1, base] *= number % (base_odds + 1) > 0
        left = drawn[1].sum() / drawn[0].sum() * (1 + scale * 0.02 * 2**0.5 * rng.standard_normal())
        cases.append(Case(study, leeway, 100 * (1 - left), drawn > 0))
    return cases


def test_it_finds_each_conventions_spread_and_how_far_to_trust_the_base(cine):
    cases = readers(cine, "narrow", 60, 0.5, base_odds=9) + readers(cine, "wide", 60, 1.5, base_odds=9)
    calibration = fit_calibration(cases + readers(cine, "rare", 1, 1, base_odds=9))
    assert calibration.base_softening == pytest.approx(2, rel=0.1)
    assert calibration.outline_scales == pytest.approx({"narrow": 0.5, "wide": 1.5}, rel=0.25)
    assert calibration.outline_scale("rare") == calibration.outline_scale("wide")


def test_too_few_patients_give_no_calibration(cine):
    assert fit_calibration(readers(cine, None, FEWEST_PATIENTS - 1, 1, base_odds=9)) is None
