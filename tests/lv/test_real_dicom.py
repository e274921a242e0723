"""Odd exports of one real cine, whose right figures are those of the plain export."""

import numpy as np
import pydicom
import pytest
from pydicom.uid import generate_uid
from support.dicom_studies import changed

import edgewalk
from edgewalk.flags import DOUBTFUL

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Invalid value")]
CASES = "sunnybrook-dicom/dicoms"
PHASES = 20


@pytest.fixture
def read_slices(real):
    def read():
        images = sorted(
            map(pydicom.dcmread, (real / CASES / "SCD0000101").iterdir()), key=lambda one: one.InstanceNumber
        )
        return [images[start : start + PHASES] for start in range(0, len(images), PHASES)]

    return read


def as_series(slices, number):
    images = [image for phases in slices for image in phases]
    return changed(images, SeriesNumber=number, SeriesInstanceUID=generate_uid())


def segment(folder, images):
    for name, index in enumerate(np.random.default_rng(0).permutation(len(images))):
        images[index].save_as(folder / str(name))
    return edgewalk.segment(folder)


def some_with_more_rows(read_slices):
    slices = read_slices()
    for image in as_series(slices[3:7], 0):
        image.PixelData = np.pad(image.pixel_array, ((0, 16), (0, 0))).tobytes()
        image.Rows += 16
    return [image for number, phases in enumerate(slices, start=1) for image in as_series([phases], number)]


def overlapping_blocks(read_slices):
    return as_series(read_slices()[:5], 5) + as_series(read_slices()[2:], 6)


def unnumbered_with_stills(read_slices):
    return as_series(read_slices(), None) + as_series([phases[7:8] for phases in read_slices()], None)


def constant_trigger_time(read_slices):
    images = as_series(read_slices(), 5)
    for index, image in enumerate(images):
        image.TemporalPositionIdentifier = index % PHASES + 1
    return changed(images, TriggerTime=0, NominalCardiacTriggerDelayTime=0, InstanceNumber=1)


@pytest.mark.parametrize(
    "export", [some_with_more_rows, overlapping_blocks, unnumbered_with_stills, constant_trigger_time]
)
def test_an_odd_export_gives_the_plain_figures(export, read_slices, real, tmp_path):
    plain = edgewalk.segment(real / CASES / "SCD0000101")
    odd = segment(tmp_path, export(read_slices))
    assert (odd.edv_ml, odd.ef_percent) == pytest.approx((plain.edv_ml, plain.ef_percent), abs=0.1)
    doubts = [{flag.code for flag in study.flags if flag.factor <= DOUBTFUL} for study in (odd, plain)]
    assert doubts[0] == doubts[1]


def test_a_quarter_of_the_beat_gives_no_ejection_fraction(read_slices, tmp_path):
    study = segment(tmp_path, as_series([phases[:5] for phases in read_slices()], 5))
    assert study.ef_percent is None
    assert "only part of the heartbeat" in study.describe()


def test_an_export_of_end_diastole_and_end_systole_keeps_its_ejection_fraction(real):
    study = edgewalk.segment(real / CASES / "SCD0000201")
    assert study.ef_percent is not None
    assert not study.doubtful
