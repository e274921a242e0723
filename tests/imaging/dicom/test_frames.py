import pytest
from pydicom.uid import JPEG2000Lossless, JPEGLSLossless, RLELossless
from support.dicom_studies import PIXEL_MM, VOXELS, enhanced, write_and_read

from edgewalk.datamodules.simulation.files import dicom_images, write_dicom
from edgewalk.errors import InputError
from edgewalk.imaging.mri.inputs import read_scan


def test_enhanced_multi_frame(tmp_path):
    last_first = dicom_images(VOXELS, PIXEL_MM)[::-1]
    scan = write_and_read(tmp_path, [enhanced(last_first)])
    assert (scan.voxels == VOXELS).all()
    assert scan.spacing == (PIXEL_MM, PIXEL_MM)


@pytest.mark.parametrize("syntax", [RLELossless, JPEG2000Lossless, JPEGLSLossless])
def test_compressed_pixels(syntax, tmp_path):
    voxels = VOXELS[:2] // 8
    images = dicom_images(voxels, PIXEL_MM)
    for image in images:
        image.compress(syntax)
    assert (write_and_read(tmp_path, images).voxels == voxels).all()


@pytest.mark.parametrize("bytes_kept", [200, 420, 1500])
def test_a_cut_file_is_named(bytes_kept, tmp_path):
    folder = write_dicom(tmp_path, dicom_images(VOXELS, PIXEL_MM))
    file = folder / "IM7"
    file.write_bytes(file.read_bytes()[:bytes_kept])
    with pytest.raises(InputError, match="IM7 is damaged or cut short"):
        read_scan(folder)
