"""Every compression that scanners and archives use, whichever library decodes it."""

import subprocess
import sys
from itertools import product
from typing import NamedTuple

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from support.dicom_studies import dataset

from edgewalk.datamodules.simulation.files import dicom_images, write_dicom
from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import read_frames, read_images
from edgewalk.imaging.mri.inputs import read_scan
from edgewalk.imaging.oct.tomography import TOMOGRAPHY, read_oct_dicom


class Compression(NamedTuple):
    syntax: uid.UID
    bit_depths: tuple[int, ...]
    options: dict
    tolerance: int = 0  # in grey levels


COMPRESSIONS = {
    "JPEG baseline": Compression(uid.JPEGBaseline8Bit, (8,), {"level": 98}, tolerance=4),
    "JPEG extended": Compression(uid.JPEGExtended12Bit, (8, 12), {"level": 98}, tolerance=4),
    "JPEG lossless": Compression(uid.JPEGLossless, (8, 12, 16), {"lossless": True, "predictor": 6}),
    "JPEG lossless SV1": Compression(uid.JPEGLosslessSV1, (8, 12, 16), {"lossless": True, "predictor": 1}),
    "JPEG-LS": Compression(uid.JPEGLSLossless, (8, 12, 16), {}),
    "JPEG-LS near-lossless": Compression(uid.JPEGLSNearLossless, (8, 12, 16), {"jls_error": 2}, tolerance=2),
    "JPEG 2000 lossless": Compression(uid.JPEG2000Lossless, (8, 12, 16), {}),
    "JPEG 2000": Compression(uid.JPEG2000, (8, 12), {"j2k_cr": [2]}, tolerance=4),
    "RLE": Compression(uid.RLELossless, (8, 12, 16), {}),
}
AT_EACH_DEPTH = [(name, bits) for name, compression in COMPRESSIONS.items() for bits in compression.bit_depths]


def waves(frames, bits, signed=False):
    """Smooth pictures that differ from one another and use most of the range."""
    frame, y, x = np.mgrid[:frames, :40, :48]
    values = np.round(0.4 * 2**bits * np.sin(x / 7 + frame) * np.cos(y / 5))
    if not signed:
        values += 2 ** (bits - 1)
    return values.astype(f"{'int' if signed else 'uint'}{8 if bits == 8 else 16}")


def set_frames(image, encoded, syntax):
    image.PixelData = encapsulate(encoded)
    image["PixelData"].VR = "OB"
    image.file_meta.TransferSyntaxUID = syntax


def compress(image, name):
    compression = COMPRESSIONS[name]
    if compression.syntax not in uid.JPEGTransferSyntaxes:
        image.compress(compression.syntax, **compression.options)
        return
    # pydicom has no JPEG encoder. JPEG knows no sign, so negative values are stored as their bit patterns.
    frames = image.pixel_array.reshape(-1, image.Rows, image.Columns)
    patterns = frames.view(f"u{frames.itemsize}") & (2**image.BitsStored - 1)
    encoded = [imagecodecs.jpeg8_encode(one, bitspersample=image.BitsStored, **compression.options) for one in patterns]
    set_frames(image, encoded, compression.syntax)


def compressed_image(pixels, bits, name):
    image = dataset(SOPClassUID=TOMOGRAPHY)
    image.set_pixel_data(pixels.squeeze(), "MONOCHROME2", bits)
    compress(image, name)
    return image


def save(image, folder):
    image.save_as(folder / "scan.dcm", enforce_file_format=True)
    return folder / "scan.dcm"


def grey_values(path):
    return np.stack([pixels for _, pixels in read_images(read_frames([path]))])


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("name", "bits"), AT_EACH_DEPTH)
def test_pixels_come_back(name, bits, signed, frames, tmp_path):
    pixels = waves(frames, bits, signed)
    tolerance = COMPRESSIONS[name].tolerance
    if signed and tolerance:  # near zero, a small loss would wrap the bit pattern round
        pixels = -abs(pixels) - 10
    path = save(compressed_image(pixels, bits, name), tmp_path)
    assert abs(grey_values(path) - pixels).max() <= tolerance


@pytest.mark.parametrize("name", COMPRESSIONS)
def test_a_compressed_oct_volume(name, tmp_path):
    pixels = waves(3, bits=8)
    scans = read_oct_dicom(save(compressed_image(pixels, 8, name), tmp_path))
    assert abs(np.stack([scan.pixels for scan in scans]) - pixels).max() <= COMPRESSIONS[name].tolerance


def test_a_cine_in_lossless_jpeg(tmp_path):
    voxels = waves(10, bits=16).reshape(2, 5, 40, 48)
    images = dicom_images(voxels, 1.5)
    for image in images:
        compress(image, "JPEG lossless SV1")
    assert (read_scan(write_dicom(tmp_path, images)).voxels == voxels).all()


def test_a_colour_photograph(tmp_path):
    photograph = np.stack(waves(3, bits=8), axis=-1)
    image = dataset(SOPClassUID=uid.OphthalmicPhotography8BitImageStorage)
    image.set_pixel_data(photograph, "RGB", 8)
    set_frames(image, [imagecodecs.jpeg8_encode(photograph, 98, subsampling="422")], uid.JPEGBaseline8Bit)
    image.PhotometricInterpretation = "YBR_FULL_422"
    assert abs(grey_values(save(image, tmp_path)) - photograph.mean(axis=-1)).mean() < 1


DAMAGE = {
    "cut in its header": lambda frame: frame[:12],
    "cut in its pixels": lambda frame: frame[: len(frame) // 2],
    "zeros": lambda frame: bytes(len(frame)),
    "noise": lambda frame: frame[:2] + np.random.default_rng(0).bytes(len(frame)) + frame[-2:],
}
# The JPEG-LS decoder takes seconds to refuse these.
SLOW_TO_REFUSE = {("JPEG-LS", "cut in its pixels"), ("JPEG-LS near-lossless", "cut in its pixels")}


@pytest.mark.parametrize(("name", "damage"), sorted(set(product(COMPRESSIONS, DAMAGE)) - SLOW_TO_REFUSE))
def test_a_damaged_frame_gives_a_message_and_nothing_else(name, damage, tmp_path, capfd):
    image = compressed_image(waves(1, bits=8), 8, name)
    frame = next(generate_frames(image.PixelData))
    set_frames(image, [DAMAGE[damage](frame)], COMPRESSIONS[name].syntax)
    with pytest.raises(InputError, match=r"^scan.dcm is damaged or cut short .*\Z"):
        grey_values(save(image, tmp_path))
    assert capfd.readouterr() == ("", "")


def test_a_frame_larger_than_its_file_says_is_refused(tmp_path):
    image = compressed_image(waves(1, bits=8), 8, "JPEG lossless")
    image.Rows = 20
    with pytest.raises(InputError, match="damaged"):
        grey_values(save(image, tmp_path))


def test_a_users_own_folders_do_not_break_a_decoders_import(tmp_path):
    for name in ("dl", "DLFCN"):  # python-gdcm takes these for modules of Python 2, and so breaks `import pydicom`
        (tmp_path / name).mkdir()
    subprocess.run([sys.executable, "-c", "import edgewalk.imaging.dicom.frames"], cwd=tmp_path, check=True)
