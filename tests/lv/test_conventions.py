"""`segment --convention`. The model is untrained: what it draws is not tested here."""

import pytest
from support import configure, result_of
from support.cohorts import read_rows, write_heart
from support.drawn_studies import drawn_study

import edgewalk
from edgewalk.errors import InputError
from edgewalk.lv import putting_in
from edgewalk.lv.model import LVModel
from edgewalk.models.model import Provenance


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    settings = configure().lv.for_model("tracer", has_walls=True, conventions=("acdc", "mnms"))
    LVModel(settings).save(folder := tmp_path_factory.mktemp("model"), Provenance())
    return folder


@pytest.fixture
def segment(model, tmp_path, cli):
    scan = write_heart(tmp_path / "heart.nii.gz", phases=1)
    return lambda *options: cli("segment", scan, "-o", tmp_path / "out", "--model", model, *options)


def test_another_convention_is_treated_as_another_model_is(segment, tmp_path):
    def recorded():
        return result_of(tmp_path / "out/heart")["convention"], read_rows(tmp_path / "out/summary.csv")[0]["convention"]

    assert segment().code == 0 and recorded() == ("acdc", "acdc")
    assert "already done" in segment("--convention", "ACDC").out
    refused = segment("--convention", "mnms")
    assert refused.code and "--overwrite redoes" in refused.err
    assert result_of(tmp_path / "out/heart")["convention"] == "acdc"
    assert segment("--convention", "mnms", "--overwrite").code == 0 and recorded() == ("mnms", "mnms")
    assert "--overwrite redoes" in segment().err


def test_an_unknown_convention_is_refused_before_anything_is_written(segment, tmp_path):
    refused = segment("--convention", "ukbb")
    assert refused.code and "choose acdc or mnms" in refused.err and not (tmp_path / "out").exists()


def test_from_python_a_model_takes_only_the_conventions_that_it_has(model, tmp_path):
    scan = write_heart(tmp_path / "heart.nii.gz", phases=1)
    assert edgewalk.segment(scan, model, convention="mnms").convention == "mnms"
    plain = LVModel(configure().lv.for_model("tracer", has_walls=True))
    assert edgewalk.segment(scan, plain).convention is None
    with pytest.raises(InputError, match="draws in one way only"):
        edgewalk.segment(scan, plain, convention="mnms")


def test_a_slice_is_put_in_in_the_studys_convention(model, cine, monkeypatch):
    def name_convention(loaded, *_):
        raise InputError(loaded.convention)

    monkeypatch.setattr(putting_in, "trace_near", name_convention)
    study = drawn_study(cine.voxels[:1], cine.labels[:1], cine.spacing, convention="mnms")
    with pytest.raises(InputError, match="mnms"):
        putting_in.trace_slice(study, 0, [0], str(model))
