import numpy as np
import pytest
from support.dicom_studies import PIXEL_MM, VOXELS, cine_series, flags_of, regridded, with_more_rows, write_and_read

from edgewalk.datamodules.simulation.files import SHORT_AXIS


def series_a_slice(change, voxels=VOXELS):
    """Slices 0, 3 and 4 are changed."""
    slices = [cine_series(10 + index, [index], voxels) for index in range(7)]
    return [image for index, one in enumerate(slices) for image in (change(one) if index in (0, 3, 4) else one)]


def transposed(images):
    return regridded(images, np.transpose, ImageOrientationPatient=[*SHORT_AXIS[3:], *SHORT_AXIS[:3]])


@pytest.mark.parametrize("change", [with_more_rows, transposed])
def test_series_of_another_grid_lose_no_pixel(change, tmp_path):
    plain = write_and_read(tmp_path / "plain", cine_series())
    scan = write_and_read(tmp_path, series_a_slice(change))
    assert (scan.voxels == VOXELS).all()
    assert scan.header.get_best_affine() == pytest.approx(plain.header.get_best_affine(), abs=0.01)
    assert list(flags_of(scan)) == ["resampled_slices"]
    assert "10,13,14" in scan.flags[0].message


def test_a_moved_field_of_view_is_moved_back(tmp_path):
    def moved(images):
        return regridded(images, lambda pixels: np.roll(pixels, 5, axis=0), shift_mm=(0, -5 * PIXEL_MM))

    scan = write_and_read(tmp_path, series_a_slice(moved))
    assert (scan.voxels == VOXELS)[:, :, :-5].all()
    assert list(flags_of(scan)) == ["resampled_slices"]


def test_series_of_another_pixel_size_are_scaled(tmp_path):
    def ramp(pixel_mm):
        y, x = np.mgrid[:40, :48] * pixel_mm
        return (4 * x + 8 * y).astype(np.uint16)

    def coarser(images):
        return regridded(images, lambda _: ramp(2), PixelSpacing=[2, 2])

    voxels = np.broadcast_to(ramp(PIXEL_MM), VOXELS.shape)
    scan = write_and_read(tmp_path, series_a_slice(coarser, voxels))
    assert scan.spacing == (PIXEL_MM, PIXEL_MM)
    assert abs(scan.voxels - voxels)[..., 2:-2, 2:-2].max() < 3  # a pixel's shift would give 6 or 12


@pytest.mark.parametrize(
    ("shifts_mm", "codes"),
    [(np.arange(7) * 3, ["sheared_stack"]), (np.arange(7) * 0.1, []), ([0, 0, 0, 9, 0, 0, 0], ["uneven_slices"])],
)
def test_shifts_within_a_series_are_flagged(shifts_mm, codes, tmp_path):
    images = cine_series()
    for index, shift in enumerate(shifts_mm):
        regridded(images[6 * index : 6 * index + 6], np.copy, shift_mm=(shift, 0))
    scan = write_and_read(tmp_path, images)
    assert list(flags_of(scan)) == codes
    assert (scan.voxels == VOXELS).all()
    assert scan.slice_spacing == pytest.approx(10, abs=0.01)


def test_rows_and_columns_that_are_not_at_right_angles_are_flagged(tmp_path):
    along_x, along_y = np.reshape(SHORT_AXIS, (2, 3))
    slanted = (0.98 * along_y + 0.2 * along_x).round(4)
    scan = write_and_read(tmp_path, cine_series(ImageOrientationPatient=[*along_x, *slanted]))
    assert list(flags_of(scan)) == ["sheared_stack"]
