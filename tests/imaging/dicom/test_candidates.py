import numpy as np
import pytest
from pydicom.uid import generate_uid
from support.dicom_studies import PIXEL_MM, VOXELS, cine_series, enhanced, flags_of, with_more_rows, write_and_read

from edgewalk.errors import InputError

ELEVEN = np.random.default_rng(2).integers(0, 900, (6, 11, 16, 16))


@pytest.mark.parametrize(
    ("first", "second", "codes"),
    [
        (range(5), range(2, 11), ["repeated_slice"]),
        (range(2, 11), range(5), ["repeated_slice"]),
        (range(8), range(3, 11), ["repeated_slice"]),
        (range(6), range(6, 11), []),
        (range(0, 11, 2), range(1, 11, 2), []),
    ],
)
def test_blocks_of_one_stack_are_joined(first, second, codes, tmp_path):
    scan = write_and_read(tmp_path, cine_series(5, first, ELEVEN) + cine_series(6, second, ELEVEN))
    assert (scan.voxels == ELEVEN).all()
    assert scan.series == [5, 6]
    assert list(flags_of(scan)) == codes


def test_where_blocks_overlap_the_later_counts_and_the_earlier_is_named(tmp_path):
    later = with_more_rows(cine_series(6, range(2, 7), VOXELS + 1))
    scan = write_and_read(tmp_path, cine_series(5, range(5)) + later)
    assert (scan.voxels[:, :, 8:-8] - VOXELS).mean(axis=(0, 2, 3)).tolist() == [0, 0, 1, 1, 1, 1, 1]
    assert "6 of the images of slice 4 in series 5" in flags_of(scan)["repeated_slice"].message


def test_two_takes_of_nearly_the_same_slices_are_not_mixed_unless_both_are_named(tmp_path):
    images = cine_series(5, range(10), ELEVEN) + cine_series(6, range(1, 11), ELEVEN)
    with pytest.raises(InputError, match=r"--series 5 .* or --series 6"):
        write_and_read(tmp_path, images)
    assert (write_and_read(tmp_path, images, series=[5, 6]).voxels == ELEVEN).all()


def test_a_file_a_slice_in_enhanced_frames_that_all_have_one_uid(tmp_path):
    files = [enhanced(cine_series(5, [index])) for index in range(7)]
    series_uid = generate_uid()
    for file in files:
        file.update({"SOPInstanceUID": "1.2.3", "InstanceNumber": 1, "SeriesInstanceUID": series_uid})
    assert (write_and_read(tmp_path, files).voxels == VOXELS).all()


def test_a_block_of_other_phases_and_size_is_joined(tmp_path):
    twice_the_phases = VOXELS.repeat(2, axis=0)
    block = with_more_rows(cine_series(6, range(4, 7), twice_the_phases))
    scan = write_and_read(tmp_path, cine_series(5, range(4)) + block)
    assert (scan.voxels == VOXELS).all()
    assert set(flags_of(scan)) == {"resampled_slices", "uneven_phases"}


def test_a_coarse_cine_of_one_slice_does_not_replace_the_stacks_own(tmp_path):
    trial = cine_series(9, [3], VOXELS[..., ::2, ::2], PixelSpacing=[2 * PIXEL_MM] * 2)
    scan = write_and_read(tmp_path, cine_series() + trial)
    assert (scan.voxels == VOXELS).all()
    assert [flag.factor for flag in scan.flags] == [1]
