import numpy as np
import pytest
from support.dicom_studies import VOXELS, cine_series, dataset, enhanced, flags_of, write_and_read

from edgewalk.errors import InputError
from edgewalk.flags import DOUBTFUL_BELOW

SMALL = VOXELS[:3, :3]
TEN_PHASES = np.random.default_rng(5).integers(0, 900, (10, 3, 16, 16))
SIEMENS = ["ORIGINAL", "PRIMARY"]


def small_series(number=5, voxels=SMALL, **values):
    return cine_series(number, voxels=voxels, **values)


@pytest.mark.parametrize(
    "values",
    [
        {"ImageType": [*SIEMENS, "R", "ND"]},
        {"ImageType": [*SIEMENS, "P", "RETRO"]},
        {"ImageType": [*SIEMENS, "I_FFE", "I", "FFE"]},
        {"ComplexImageComponent": "REAL"},
        "GE",
    ],
)
def test_magnitude_is_taken_from_among_its_other_components(values, tmp_path):
    magnitude = small_series()
    other = small_series(voxels=SMALL + 1)
    for image in other:
        image.SeriesInstanceUID = magnitude[0].SeriesInstanceUID
        image.InstanceNumber += 100
        if values == "GE":
            image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", 3)
        else:
            image.update(values)
    for series in (None, [5]):
        scan = write_and_read(tmp_path, magnitude + other, series)
        assert (scan.voxels == SMALL).all()
        assert scan.flags == []


def test_magnitude_is_taken_from_enhanced_frames(tmp_path):
    file = enhanced(small_series() + small_series(voxels=SMALL + 1))
    file.ComplexImageComponent = "MIXED"
    for index, groups in enumerate(file.PerFrameFunctionalGroupsSequence):
        groups.MRImageFrameTypeSequence = [dataset(ComplexImageComponent="MAGNITUDE" if index < 9 else "IMAGINARY")]
    assert (write_and_read(tmp_path, [file]).voxels == SMALL).all()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ({"ScanningSequence": ["GR", "IR"]}, "inversion recovery"),
        ({"InversionTime": 280}, "inversion recovery"),
        ({"SeriesDescription": "SA 2D MDE"}, "inversion recovery"),
        ({"SeriesDescription": "DE_overview_tfi_psir"}, "inversion recovery"),
        ({"SeriesDescription": "Cine IR"}, "inversion recovery"),
        ({"ProtocolName": "LGE SAX"}, "inversion recovery"),
        ({"SeriesDescription": "ShMOLLI_192i SAX"}, "T1 or T2 mapping"),
        ({"SeriesDescription": "T2Map_TrueFISP"}, "T1 or T2 mapping"),
        ({"ImageType": ["DERIVED", "PRIMARY", "T1 MAP", "ND"]}, "T1 or T2 mapping"),
        ({"SeriesDescription": "stress_perf_sa"}, "perfusion"),
        ({"SeriesDescription": "cine_tagging_3sl_SAX"}, "tagging"),
        ({"AcquisitionContrast": "TAGGING"}, "tagging"),
        ({"SequenceName": "*fl2d1_v150in"}, "flow"),
        ({"SeriesDescription": "QFLOW cine"}, "flow"),
        ({"PhaseContrast": "YES"}, "flow"),
    ],
)
def test_another_kind_of_scan_is_passed_over_or_refused_unless_named(values, kind, tmp_path):
    other = small_series(8, SMALL + 1, **values)
    with pytest.raises(InputError, match=f"series 8 is {kind}.* --series 8"):
        write_and_read(tmp_path, other)

    named = flags_of(write_and_read(tmp_path, other, series=[8]))["not_cine"]
    assert kind in named.message
    assert named.factor < DOUBTFUL_BELOW

    beside_cine = write_and_read(tmp_path, small_series() + other)
    assert (beside_cine.voxels == SMALL).all()
    assert beside_cine.flags == []


@pytest.mark.parametrize(
    "values",
    [
        {"SeriesDescription": "CINE_segmented_SAX_b3", "SequenceName": "*tfi2d1_12", "ImageType": [*SIEMENS, "M"]},
        {"SeriesDescription": "sBTFE_BH SA", "InversionTime": 0, "ImageType": [*SIEMENS, "M_FFE", "M", "FFE"]},
        {"Manufacturer": "GE MEDICAL SYSTEMS", "ProtocolName": "Cardiac perfusion LGE", "InversionTime": 0},
        {"SeriesDescription": "SA stack post perfusion"},
        {"SeriesDescription": "SAX cine before MOLLI and LGE"},
        {"SeriesDescription": "SA flow comp, low voltage, outflow, stage 2"},
        {"SeriesDescription": "cine fat sat", "InversionTime": 120},
        {"SeriesDescription": "eje corto de VI", "ImageType": "PRIMARY"},
    ],
)
def test_real_cines_are_not_refused(values, tmp_path):
    assert write_and_read(tmp_path, small_series(**values)).flags == []


@pytest.mark.parametrize(
    ("varying", "step", "kind"),
    [("InversionTime", 10, "inversion"), ("EchoTime", 2, "mapping"), ("TriggerTime", 1400, "perfusion")],
)
def test_images_that_are_not_phases_give_no_ejection_fraction(varying, step, kind, tmp_path):
    images = small_series(TriggerTime=600)
    for index, image in enumerate(images):
        setattr(image, varying, step * (index % 3))
    with pytest.raises(InputError, match=kind):
        write_and_read(tmp_path, images)
    assert flags_of(write_and_read(tmp_path, images, series=[5]))["not_a_beat"].withholds == "beat"


@pytest.mark.parametrize(
    "values",
    [
        {"Manufacturer": "SIEMENS", "ProtocolName": "CMR stress perfusion"},
        {"SeriesDescription": "SAX stack (for LGE planning)"},
        {"SeriesDescription": "SA, copy to T1 map"},
    ],
)
def test_the_timing_of_a_cine_outweighs_its_name(values, tmp_path):
    assert write_and_read(tmp_path, small_series(voxels=TEN_PHASES, **values)).flags == []


@pytest.mark.parametrize(
    ("values", "times", "kind"),
    [
        ({"SeriesDescription": "MOLLI"}, [100, 180, 260, 900, 980, 1060, 1700, 1780, 1860, 2400], "mapping"),
        ({"SeriesDescription": "stress perf"}, range(400, 500, 10), "perfusion"),
        ({"SeriesDescription": "tagging"}, range(0, 800, 80), "tagging"),
        ({"ScanningSequence": ["GR", "IR"]}, range(0, 800, 80), "inversion"),
    ],
)
def test_many_timed_images_are_not_always_a_cine(values, times, kind, tmp_path):
    images = small_series(voxels=TEN_PHASES, **values)
    for image, time in zip(images, [*times] * 3, strict=True):
        image.TriggerTime = time
    with pytest.raises(InputError, match=kind):
        write_and_read(tmp_path, images)


@pytest.mark.parametrize(
    "name",
    ["DE_overview_tfi_MAG SA", "SAX DE", "tfl25_DE_high-res", "SA viability", "IR-TFE SA", "EGE", "realce tardio"],
)
def test_stills_named_as_late_enhancement_are_refused(name, tmp_path):
    with pytest.raises(InputError, match="late enhancement"):
        write_and_read(tmp_path, small_series(voxels=SMALL[:1], SeriesDescription=name))


@pytest.mark.parametrize("name", ["eje corto de VI", "petit axe, fin de diastole", "SA cine viability", "SA pre DE"])
def test_stills_from_a_cine_are_not_refused(name, tmp_path):
    assert write_and_read(tmp_path, small_series(voxels=SMALL[:1], SeriesDescription=name)).flags == []


def test_inversion_recovery_in_enhanced_frames_is_refused(tmp_path):
    file = enhanced(small_series())
    file.SharedFunctionalGroupsSequence[0].MRModifierSequence = [dataset(InversionRecovery="YES")]
    with pytest.raises(InputError, match="inversion recovery"):
        write_and_read(tmp_path, [file])


def test_axial_stills_are_not_measured_in_place_of_late_enhancement(tmp_path):
    axial = cine_series(2, voxels=VOXELS[:1], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    with pytest.raises(InputError, match="series 8 is inversion recovery"):
        write_and_read(tmp_path, axial + cine_series(8, voxels=VOXELS[:1], InversionTime=300))


@pytest.mark.parametrize("values", [{"ScanningSequence": "SE"}, {"SeriesDescription": "SA scout"}])
def test_dark_blood_stills_and_localisers_are_refused(values, tmp_path):
    with pytest.raises(InputError, match="no short-axis cine"):
        write_and_read(tmp_path, small_series(voxels=SMALL[:1], **values))


def test_of_a_named_series_the_magnitude_images_are_measured(tmp_path):
    real = small_series(voxels=SMALL + 1, InversionTime=300, ImageType=[*SIEMENS, "R"])
    magnitude = small_series(InversionTime=300, ImageType=[*SIEMENS, "M"])
    for image in magnitude:
        image.SeriesInstanceUID = real[0].SeriesInstanceUID
        image.InstanceNumber += 100
    assert (write_and_read(tmp_path, real + magnitude, series=[5]).voxels == SMALL).all()
