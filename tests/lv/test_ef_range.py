"""The EF's range, against simulated readers and on drawn studies."""

import numpy as np
import pytest
from scipy import stats
from support.drawn_studies import drawn_study

from edgewalk.lv.corrections import LeaveOut, PutIn, StudyRecord
from edgewalk.lv.ef_range import BaseSlice, Leeway, reader_ef

PIXELS = np.array([[0, 900, 1000, 900, 700, 400], [0, 600, 500, 400, 250, 100]])


def reader(*base, outline=0.02):
    leeway = Leeway(
        base=[BaseSlice(phase=p, slice=s, chance=c, pixels=n) for p, s, c, n in base], outline=[outline] * 2
    )
    return reader_ef(leeway, PIXELS, np.ones(6), np.zeros((2, 6), bool), 0, 1)


def test_the_outline_alone_gives_a_normal_interval():
    left = 1850 / 3900
    expected = stats.norm(100 * (1 - left), 100 * left * 0.02 * 2**0.5).interval(0.9)
    assert reader().range() == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("chance", [0.5, 0.8, 0.99])
def test_it_holds_nine_simulated_readers_in_ten(chance):
    rng = np.random.default_rng(0)
    left = (1250 + 600 * (rng.random(20000) < chance)) / 3900
    efs = 100 * (1 - left * (1 + 0.02 * 2**0.5 * rng.standard_normal(len(left))))
    distribution = reader((1, 1, chance, 600))
    low, high = distribution.range()
    assert np.mean((low <= efs) & (efs <= high)) == pytest.approx(0.9, abs=0.015)
    assert distribution.chance_of_agreeing() == pytest.approx(np.mean(abs(efs - distribution.own) < 5), abs=0.015)


def test_it_holds_the_studys_own_ef_and_stays_a_percentage():
    unlikely = reader((1, 1, 0.01, 600))
    assert unlikely.range()[0] <= unlikely.own < 60 < unlikely.range()[1]
    low, high = reader(outline=3).range()
    assert 0 <= low < high <= 100


def test_a_slice_is_never_counted_at_es_alone():
    assert reader((1, 0, 0.5, 600)).range() == reader().range() == reader((0, 1, 0.5, 900)).range()


@pytest.fixture
def unsure(cine):
    voxels, labels = cine.voxels[[0, 3]], cine.labels[[0, 3]]
    base = int(np.flatnonzero((labels[1] == 1).any(axis=(1, 2)))[0])
    leeway = Leeway(base=[BaseSlice(phase=1, slice=base, chance=0.55, pixels=1)], outline=[0.02, 0.02])
    return drawn_study(voxels, labels, cine.spacing, leeway=leeway), base


def test_an_unsure_base_makes_a_study_doubtful_and_gives_the_ef_either_way(unsure):
    study, base = unsure
    without = study.with_record(StudyRecord(entries=[LeaveOut(slice=base, phases=[1])]))
    assert study.doubtful and study.ef_low_percent < study.ef_percent < without.ef_percent < study.ef_high_percent
    (flag,) = [flag for flag in study.flags if flag.code == "unsure_base"]
    assert (flag.slice, flag.phases) == (base, (1,))
    assert f"without it, the ejection fraction is {without.ef_percent:.0f}%" in flag.message


@pytest.mark.parametrize(
    "answer", [lambda base: LeaveOut(slice=base, phases=[1]), lambda base: PutIn(slice=base, phases=[1], contours=[])]
)
def test_answering_the_base_narrows_the_range_and_ends_the_doubt(unsure, answer):
    study, base = unsure
    answered = study.with_record(StudyRecord(entries=[answer(base)]))
    assert (
        not answered.doubtful
        and answered.ef_high_percent - answered.ef_low_percent < 9 < 15 < study.ef_high_percent - study.ef_low_percent
    )
    assert "unsure_base" not in [flag.code for flag in answered.flags]


def test_a_model_without_a_calibration_gives_no_range(cine):
    study = drawn_study(cine.voxels, cine.labels, cine.spacing)
    assert study.ef_percent and (study.ef_low_percent, study.ef_high_percent) == (None, None)


def test_leaving_every_slice_out_gives_the_cause(unsure):
    study, _ = unsure
    nothing = study.corrected([LeaveOut(slice=index, phases=None) for index in range(study.labels.shape[1])])
    assert nothing.doubtful and "left out" in nothing.withheld["ef_percent"] and "left out" in nothing.describe()
