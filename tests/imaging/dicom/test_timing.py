import numpy as np
import pytest
from support.dicom_studies import PHASES, VOXELS, cine_series, dataset, enhanced, flags_of, write_and_read

TWENTY = np.random.default_rng(3).integers(0, 900, (20, 4, 16, 16))  # 40 ms apart
COUNT = {"CardiacNumberOfImages": 20}
BEAT = {"NominalInterval": 800}


def withholds_beat(scan):
    return any(flag.withholds == "beat" for flag in scan.flags)


@pytest.mark.parametrize("name", ["TemporalPositionIdentifier", "InstanceNumber", "AcquisitionTime"])
def test_the_first_attribute_that_varies_orders_the_phases(name, tmp_path):
    images = cine_series(TriggerTime=0, InstanceNumber=1)
    for index, image in enumerate(images):
        setattr(image, name, str(101010 + index % PHASES))
    scan = write_and_read(tmp_path, images)
    assert (scan.voxels == VOXELS).all()
    assert scan.flags == []


def test_enhanced_frames_with_a_constant_trigger_delay(tmp_path):
    file = enhanced(cine_series(TriggerTime=0)[::-1])
    for index, groups in enumerate(file.PerFrameFunctionalGroupsSequence):
        groups.FrameContentSequence = [dataset(TemporalPositionIndex=PHASES - index % PHASES)]
    assert (write_and_read(tmp_path, [file]).voxels == VOXELS).all()


def test_phases_in_no_known_order_give_no_ejection_fraction(tmp_path):
    scan = write_and_read(tmp_path, cine_series(TriggerTime=0, InstanceNumber=1))
    assert flags_of(scan)["unordered_phases"].withholds == "beat"


@pytest.mark.parametrize(
    ("phases", "values", "is_withheld"),
    [
        (range(5), COUNT, True),
        (range(5), COUNT | BEAT, True),
        (range(5), {"HeartRate": 75}, True),
        (range(0, 20, 4), COUNT | BEAT, True),
        (range(14), COUNT | BEAT, True),
        (range(7, 20), BEAT, True),
        ([*range(5), *range(11, 20)], COUNT | BEAT, True),
        ([0, 1], COUNT | BEAT, True),
        ([0, 7], COUNT | BEAT, False),  # end-diastole and end-systole
        ([7, 19], COUNT, False),
        (range(0, 20, 2), COUNT | BEAT, False),
        (range(19), COUNT, False),
        (range(15), {"CardiacNumberOfImages": 15} | BEAT, False),  # prospective triggering
        (range(20), {"CardiacNumberOfImages": 1, "HeartRate": 0}, False),
        (range(20), {"CardiacNumberOfImages": 80}, False),  # it counts all slices
        (range(5), {}, True),
        (range(5), {"CardiacNumberOfImages": 5}, True),
        (range(8), {}, True),
        (range(12, 20), {}, True),
        (range(4, 14), {}, True),
        (range(4, 14), BEAT, True),
        (range(10), COUNT, True),
        ([0, 13, 16], BEAT, True),
        ([0, 13, 16], {}, True),
        (range(0, 20, 5), BEAT, True),  # it steps over end-systole
        ([*range(7), *range(14, 20)], {}, True),
        ([0, 2], {}, True),
        ([0, 13], BEAT, True),
        ([0, 7], {}, False),
        ([6, 17], {}, False),  # those two of a faster heart
        (range(0, 20, 2), {}, False),
        (range(1, 20, 2), COUNT, False),
        (range(15), {}, False),
        ([*range(9), *range(10, 20)], {}, False),
    ],
)
def test_part_of_a_beat_gives_no_ejection_fraction(phases, values, is_withheld, tmp_path):
    scan = write_and_read(tmp_path, cine_series(voxels=TWENTY, phases=phases, **values))
    assert withholds_beat(scan) == is_withheld
    assert (scan.voxels == TWENTY[list(phases)]).all()


@pytest.mark.parametrize("states_rate", [False, True])
@pytest.mark.parametrize(
    ("beat_ms", "phases"),
    [(300, range(20)), (400, range(0, 20, 2)), (400, range(16)), (500, range(14)), (1500, range(16))],
)
def test_a_fast_or_slow_heart_keeps_its_ejection_fraction(beat_ms, phases, states_rate, tmp_path):
    images = cine_series(slices=[0], voxels=TWENTY, phases=phases, NominalInterval=beat_ms * states_rate)
    for image in images:
        image.TriggerTime = round((image.TriggerTime + 20) * beat_ms / 800)
    assert write_and_read(tmp_path, images).flags == []


def test_a_count_of_all_slices_does_not_vouch_for_the_beat(tmp_path):
    voxels = np.tile(TWENTY, (1, 4, 1, 1))
    images = cine_series(slices=range(13), voxels=voxels, phases=range(5), CardiacNumberOfImages=65)
    assert withholds_beat(write_and_read(tmp_path, images))


@pytest.mark.parametrize(
    ("name", "step"),
    [("TemporalPositionIdentifier", 1), ("InstanceNumber", 1), ("NominalPercentageOfCardiacPhase", 5)],
)
@pytest.mark.parametrize(
    ("phases", "is_withheld"), [(range(0, 20, 2), False), (range(10), True), (range(0, 20, 4), True)]
)
def test_phases_without_times_are_placed_by_their_numbers(name, step, phases, is_withheld, tmp_path):
    images = cine_series(slices=[0], voxels=TWENTY, phases=phases, TriggerTime=0, InstanceNumber=1, **COUNT)
    for image, phase in zip(images, phases, strict=True):
        setattr(image, name, step * phase + 1)
    assert withholds_beat(write_and_read(tmp_path, images)) == is_withheld


@pytest.mark.parametrize("values", [{}, COUNT | BEAT])
@pytest.mark.parametrize("phases_left", [1, 6])
def test_a_slice_that_is_cut_short_is_not_stretched_over_the_beat(values, phases_left, tmp_path):
    images = cine_series(voxels=TWENTY, **values)
    del images[20 + phases_left : 40]
    scan = write_and_read(tmp_path, images)
    assert scan.missing == [1]
    assert f"series 5 with only {phases_left} of its phases" in flags_of(scan)["broken_slice"].message


def test_many_slices_that_are_cut_short_give_no_ejection_fraction(tmp_path):
    images = cine_series(5, [0, 1], TWENTY) + cine_series(6, [2, 3], TWENTY, phases=range(6))
    assert withholds_beat(write_and_read(tmp_path, images))


def test_a_repeat_that_was_broken_off_is_not_mixed_in(tmp_path):
    again = cine_series(5, [1], TWENTY + 1, phases=range(3))
    images = cine_series(voxels=TWENTY)
    for image in again:
        image.update({"SeriesInstanceUID": images[0].SeriesInstanceUID, "TriggerTime": 1.05 * image.TriggerTime})
        image.InstanceNumber += 100
    scan = write_and_read(tmp_path, images + again)
    assert (scan.voxels == TWENTY).all()
    assert "3 of the images of slice 1" in flags_of(scan)["repeated_slice"].message
