import re
import struct

import numpy as np
import pydicom
import pytest
from eyepy.core.utils import from_vol_intensity
from eyepy.io.he.vol_reader import HeVolReader
from PIL import Image
from support.oct_writers import fundus, write_dicom, write_e2e, write_vol, write_xml

from edgewalk.errors import InputError
from edgewalk.imaging.oct.heidelberg import CIRCLE_SCAN, e2e_parts
from edgewalk.imaging.oct.heidelberg_xml import xml_pictures
from edgewalk.imaging.oct.image import pixel_size_um
from edgewalk.imaging.oct.readers import read_oct

SCANS = list(np.random.default_rng(0).integers(20, 250, (2, 24, 40), dtype=np.uint8))
WRITERS = {"x.vol": write_vol, "X.XML": write_xml, "x.E2E": write_e2e, "x": write_dicom}
WITH_FUNDUS = ["x.vol", "X.XML", "x"]


def written(folder, name):
    return WRITERS[name](folder / name, SCANS)


def pixels_of(images):
    return np.array([image.pixels for image in images])


def lines_of(images):
    return np.array([image.line for image in images])


def edit(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_an_export_gives_its_scans_in_order_and_the_eye(tmp_path, name):
    images = read_oct(written(tmp_path, name))
    assert np.array_equal(pixels_of(images), SCANS)
    assert [image.eye for image in images] == ["right", "right"]


@pytest.mark.parametrize("name", WITH_FUNDUS)
def test_an_export_gives_the_pixel_size_and_the_lines_on_its_fundus_picture(tmp_path, name):
    images = read_oct(written(tmp_path, name))
    rightwards = [[25, 100], [175, 100]]
    upwards = [[100, 175], [100, 25]]
    assert lines_of(images) == pytest.approx(np.array([rightwards, upwards]))
    for image in images:
        assert image.pixel_um == pytest.approx((8, 4))
        assert np.array_equal(image.fundus, fundus())


@pytest.mark.parametrize("name", WRITERS)
def test_an_export_that_is_cut_short_is_refused(tmp_path, name):
    path = written(tmp_path, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read_oct(path)


@pytest.mark.parametrize("name", ["x.vol", "x.E2E"])
def test_a_binary_circle_scan_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="circle scan"):
        read_oct(WRITERS[name](tmp_path / name, SCANS, pattern=CIRCLE_SCAN))


@pytest.mark.parametrize("sizes", [(np.inf, 0.004), (0.01, 0), (np.nan, 0.004)])
def test_a_missing_pixel_size_is_unknown(sizes):
    assert pixel_size_um(*sizes) is None


def test_a_vol_of_a_left_eye(tmp_path):
    assert read_oct(write_vol(tmp_path / "x.vol", SCANS, eye="OS"))[0].eye == "left"


def test_a_vol_pixel_without_data_is_black(tmp_path):
    path = written(tmp_path, "x.vol")
    path.write_bytes(path.read_bytes()[:-4] + np.finfo(np.float32).max.tobytes())
    assert pixels_of(read_oct(path))[-1, -1, -2:].tolist() == [SCANS[-1][-1, -2], 0]


def test_a_vol_header_past_the_limits_is_refused(tmp_path):
    path = written(tmp_path, "x.vol")
    content = bytearray(path.read_bytes())
    scan_count_offset = 16
    struct.pack_into("<I", content, scan_count_offset, 5000)
    path.write_bytes(content)
    with pytest.raises(InputError, match="5,000 pages is past the limit"):
        read_oct(path)


def test_an_e2e_gives_lines_but_no_pixel_size_or_fundus(tmp_path):
    images = read_oct(written(tmp_path, "x.E2E"))
    assert lines_of(images) == pytest.approx(np.array([[[-3, 0], [3, 0]], [[0, 3], [0, -3]]]))
    assert images[0].pixel_um is None
    assert images[0].fundus is None


def test_each_e2e_series_is_a_part(tmp_path):
    path = write_e2e(tmp_path / "x.e2e", SCANS, SCANS[1:])
    assert e2e_parts(path) == 2
    assert np.array_equal(pixels_of(read_oct(path, part=0)), SCANS)
    assert np.array_equal(pixels_of(read_oct(path, part=1)), SCANS[1:])


@pytest.mark.parametrize(
    ("declared", "used"),
    [
        ("UTF-8", "utf-8"),
        ("UTF-8", "utf-8-sig"),
        ("ISO-8859-1", "latin-1"),
        ("UTF-8", "cp1252"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-8"),
        ("ANSI", "cp1252"),
    ],
)
def test_xml_is_read_whatever_the_encoding_of_the_patients_name(tmp_path, declared, used):
    path = written(tmp_path, "X.XML")
    text = f'<?xml version="1.0" encoding="{declared}"?>' + path.read_text().replace("Doe", "Müller")
    path.write_text(text, encoding=used)
    assert np.array_equal(pixels_of(read_oct(path)), SCANS)
    assert xml_pictures(path) == {"f0.tif", "99a.tif", "98a.tif"}


@pytest.mark.parametrize("encoding", ["UTF-8", "Shift_JIS", "ISO-2022-JP"])
def test_xml_finds_pictures_whose_names_are_not_ascii(tmp_path, encoding):
    path = written(tmp_path, "X.XML")
    (tmp_path / "99A.tif").rename(tmp_path / "山田表.tif")
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + path.read_text().replace("99A", "山田表")
    path.write_text(text, encoding=encoding)
    assert np.array_equal(pixels_of(read_oct(path)), SCANS)


VOL_TEXTS = {"version": 0, "id": 104, "reference": 120, "patient": 140, "visit": 176, "progression": 224}
VOL_TEXTS["the first scan's version"] = 2048 + fundus().size


@pytest.mark.parametrize("field", VOL_TEXTS)
@pytest.mark.parametrize("text", ["Müller".encode("cp1252"), "山田".encode()])
def test_a_vol_is_read_whatever_its_text(tmp_path, field, text):
    path = written(tmp_path, "x.vol")
    content = bytearray(path.read_bytes())
    struct.pack_into("12s", content, VOL_TEXTS[field], text)
    path.write_bytes(content)
    assert np.array_equal(pixels_of(read_oct(path)), SCANS)


def test_a_vol_is_read_as_eyepy_reads_it(tmp_path):
    path = written(tmp_path, "x.vol")
    theirs = HeVolReader(path).parsed_file
    for image, scan in zip(read_oct(path), theirs.bscans, strict=True):
        assert np.array_equal(image.pixels, from_vol_intensity(scan.data.copy()))
        assert np.array_equal(image.fundus, theirs.localizer)
        assert image.pixel_um == (1000 * theirs.scale_x, 1000 * theirs.scale_y)
        assert image.line[1] * theirs.scale_x_slo == pytest.approx([scan.end_x, scan.end_y])


def test_an_e2e_is_read_whatever_its_text(tmp_path):
    patient, scan_pattern = 9, 9006
    half_a_character = struct.pack("<2I4s", 1, 4, b"\x00\xd8\xfc\x00")
    path = write_e2e(
        tmp_path / "x.e2e", SCANS, SCANS, texts=[(patient, b"\xfc" * 131), (scan_pattern, half_a_character)]
    )
    assert e2e_parts(path) == 2
    assert np.array_equal(pixels_of(read_oct(path)), SCANS)


@pytest.mark.parametrize("character_set", ["ISO_IR 192", "ISO_IR 100", "", ["", "ISO 2022 IR 87"]])
def test_dicom_is_read_whatever_its_text(tmp_path, character_set):
    path = written(tmp_path, "x")
    dataset = pydicom.dcmread(path)
    dataset.update({"SpecificCharacterSet": character_set, "Manufacturer": "Jane Doe"})
    dataset.save_as(path)
    path.write_bytes(path.read_bytes().replace(b"Jane Doe", b"M\xfcller\xff "))
    assert np.array_equal(pixels_of(read_oct(path)), SCANS)


def test_an_e2e_gives_every_grey_level(tmp_path):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(read_oct(write_e2e(tmp_path / "x.e2e", [levels]))[0].pixels, levels)


def test_a_changed_xml_file_is_read_afresh(tmp_path):
    path = written(tmp_path, "X.XML")
    assert read_oct(path)[0].eye == "right"
    assert read_oct(edit(path, ">R<", ">L<"))[0].eye == "left"


def test_xml_without_sizes_lines_or_fundus_still_gives_its_scans(tmp_path):
    path = edit(written(tmp_path, "X.XML"), r"<(ScaleX|Start)>.*?</\1>", "")
    (tmp_path / "F0.tif").unlink()
    image = read_oct(path)[0]
    assert np.array_equal(image.pixels, SCANS[0])
    assert (image.pixel_um, image.line, image.fundus) == (None, None, None)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("End>", "Center>", "circle scan"),
        ("<Series>.*</Series>", r"\g<0>\g<0>", "one OCT series"),
        ("98A", "gone", "refers to gone.tif, which is not beside it"),
        ("<X>[^<]*", "<X>left", "damaged"),
    ],
)
def test_unusable_xml_is_refused(tmp_path, pattern, replacement, message):
    with pytest.raises(InputError, match=message):
        read_oct(edit(written(tmp_path, "X.XML"), pattern, replacement))


def relocated_dicom(folder, **attributes):
    """Write a DICOM export and change where its first scan lies."""
    path = written(folder, "x")
    dataset = pydicom.dcmread(path)
    dataset.PerFrameFunctionalGroupsSequence[0].OphthalmicFrameLocationSequence[0].update(attributes)
    dataset.save_as(path)
    return path


def test_a_dicom_line_of_several_points_runs_from_the_first_to_the_last(tmp_path):
    path = relocated_dicom(tmp_path, ReferenceCoordinates=[10, 20, 30, 50, 50, 80])
    assert read_oct(path)[0].line.tolist() == [[20, 10], [80, 50]]


def test_a_transverse_dicom_frame_has_no_line(tmp_path):
    assert read_oct(relocated_dicom(tmp_path, OphthalmicImageOrientation="TRANSVERSE"))[0].line is None


def test_a_dicom_circle_scan_is_refused(tmp_path):
    path = relocated_dicom(tmp_path, ReferenceCoordinates=[50, 100, 100, 150, 150, 100, 100, 50, 51, 95])
    with pytest.raises(InputError, match="circle scan"):
        read_oct(path)


def test_dicom_with_a_damaged_fundus_picture_still_gives_its_scans(tmp_path):
    path = written(tmp_path, "x")
    photo = tmp_path / "photo.dcm"
    photo.write_bytes(photo.read_bytes()[:2000])
    images = read_oct(path)
    assert np.array_equal(pixels_of(images), SCANS)
    assert images[0].fundus is None


def test_other_dicom_is_refused(tmp_path):
    written(tmp_path, "x")
    with pytest.raises(InputError, match="not ophthalmic tomography"):
        read_oct(tmp_path / "photo.dcm")


def test_a_picture_gives_only_its_pixels_whatever_its_suffix(tmp_path):
    Image.fromarray(SCANS[0]).save(tmp_path / "scan", format="PNG")
    [image] = read_oct(tmp_path / "scan")
    assert np.array_equal(image.pixels, SCANS[0])
    assert (image.pixel_um, image.line, image.fundus, image.eye) == (None, None, None, None)
