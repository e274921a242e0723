"""Height, weight and heart rate, as scanners and ACDC state them."""

import numpy as np
import pytest
from support.cohorts import write_heart
from support.dicom_studies import changed, cine_series, write_and_read

from edgewalk.imaging.mri.inputs import read_scan

CINE = np.random.default_rng(0).integers(0, 900, (10, 3, 16, 16))  # its trigger times fill 800 ms


def body_of(folder, images):
    return {name: one.value or one.problem for name, one in write_and_read(folder, images).body.items()}


@pytest.mark.parametrize(
    ("size", "weight", "expected"),
    [
        (1.78, 80.5, {"height_cm": 178, "weight_kg": 80.5}),
        (178, None, {"height_cm": 178}),
        (0.52, 3.4, {"height_cm": 52, "weight_kg": 3.4}),
        (0, 0, {}),
        (17.8, 80, {"height_cm": "The height in the header, 17.8, cannot be right.", "weight_kg": 80}),
        (None, 80000, {"weight_kg": "The weight in the header, 80000, cannot be right."}),
        (-1, None, {"height_cm": "The height in the header, -1, cannot be right."}),
    ],
)
def test_the_size_in_a_header(size, weight, expected, tmp_path):
    assert body_of(tmp_path, cine_series(PatientSize=size, PatientWeight=weight)) == expected


@pytest.mark.parametrize(
    ("header", "rate", "origin"),
    [
        ({"HeartRate": 74}, 74, "header"),
        ({"NominalInterval": 810}, 74.1, "header"),
        ({"NominalInterval": 400, "HeartRate": 76}, 76, "header"),
        ({"HeartRate": 65}, 65, "header"),  # the phases may stop short of the next beat
        ({"HeartRate": 60, "CardiacSynchronizationTechnique": "RETROSPECTIVE"}, 75, "trigger times"),
        ({"HeartRate": 120}, 75, "trigger times"),
        ({"HeartRate": 0}, 75, "trigger times"),
        ({"HeartRate": 120, "CardiacSynchronizationTechnique": "PROSPECTIVE"}, None, "header"),
    ],
)
def test_a_stated_heart_rate_must_fit_the_cines_timing(header, rate, origin, tmp_path):
    reading = write_and_read(tmp_path, cine_series(voxels=CINE, **header)).body["heart_rate_bpm"]
    assert (reading.value, reading.origin, bool(reading.problem)) == (rate, origin, rate is None)


@pytest.mark.parametrize(
    ("header", "rate"),
    [({"HeartRate": 60}, 60), ({"HeartRate": 900}, None), ({"HeartRate": 60, "NominalInterval": 600}, None)],
)
def test_without_a_whole_cine_a_stated_rate_must_be_credible(header, rate, tmp_path):
    reading = write_and_read(tmp_path, cine_series(**header)).body["heart_rate_bpm"]
    assert (reading.value, bool(reading.problem)) == (rate, rate is None)


def test_the_heart_rate_is_the_median_of_the_breath_holds(tmp_path):
    images = cine_series(voxels=CINE)
    for index, rate in enumerate((66, 80, 72)):
        changed(images[10 * index : 10 * index + 10], HeartRate=rate)
    assert body_of(tmp_path, images) == {"heart_rate_bpm": 72}


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("ED: 1\nES: 2\nHeight: 184.0\nNbFrame: 30\nWeight: 95.0\n", "ascii", [184, 95]),
        ("Height: 1.84\r\nweight : 95", "utf-8-sig", [184, 95]),
        ("Height: 184,5\nWeight: 95,5\n", "ascii", [184.5, 95.5]),
        ("Height: nan\nWeight:\n95\n", "ascii", []),
        ("Height: 0.0\nWeight: 950\n", "ascii", [None]),
    ],
)
def test_acdcs_info_file(text, encoding, expected, tmp_path):
    write_heart(tmp_path / "patient001_4d.nii.gz")
    (tmp_path / "Info.cfg").write_bytes(text.encode(encoding))
    assert [one.value for one in read_scan(tmp_path).body.values()] == expected


def test_a_real_header_gives_its_heart_rate(real):
    body = read_scan(real / "sunnybrook-dicom/dicoms/SCD0000101").body
    assert {name: one.value for name, one in body.items()} == {"heart_rate_bpm": 79}
