"""Device exports as the tests write them. No real device's file is among the tests.

Each holds radial scans of a patient named Jane Doe, so that tests can search results for that name.
"""

import struct

import cv2
import numpy as np
import pydicom
from eyepy.core.utils import to_vol_intensity

from edgewalk.imaging.oct.tomography import TOMOGRAPHY

# Pixel sizes in mm
LATERAL = 0.008
AXIAL = 0.004
FUNDUS_PIXEL = 0.04

FUNDUS_SIDE = 200
PATIENT = "Jane Doe"
RADIAL_SCAN = 5  # Heidelberg's pattern number
PHOTOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.1"  # the SOP class of a fundus picture

# The kinds of record in an `.e2e` file
E2E_LATERALITY = 11
E2E_BSCAN_META = 10004
E2E_IMAGE = 2**30


def fundus(side=FUNDUS_SIDE):
    """Draw dark vessels on a mottled ground."""
    rng = np.random.default_rng(0)
    picture = 120 + 25 * cv2.resize(rng.standard_normal((5, 5)), (side, side), interpolation=cv2.INTER_CUBIC)
    for _ in range(14):
        start, end = rng.integers(0, side, (2, 2)).tolist()
        cv2.line(picture, start, end, color=50, thickness=max(1, side // 100))
    return (picture + rng.normal(0, 5, picture.shape)).clip(0, 255).astype(np.uint8)


def star(count):
    """Lay scans of 6 mm through the fundus picture's centre. Returns (scan, start or end, xy) in mm."""
    centre = FUNDUS_SIDE * FUNDUS_PIXEL / 2
    angles = np.arange(count) * np.pi / count
    reach = 3 * np.column_stack([np.cos(angles), -np.sin(angles)])
    return np.stack([centre - reach, centre + reach], axis=1)


def write_vol(path, scans, eye="OD", pattern=RADIAL_SCAN, pixel_mm=(LATERAL, AXIAL)):
    height, width = scans[0].shape
    layer = bytes(4 * width)  # one empty segmentation line follows each scan's fields
    scan_header_size = 256 + len(layer)

    header = bytearray(2048)
    struct.pack_into("<12s3I", header, 0, b"HSF-OCT-103", width, len(scans), height)
    struct.pack_into("<d8xd", header, 24, *pixel_mm)
    struct.pack_into("<2I2d", header, 48, FUNDUS_SIDE, FUNDUS_SIDE, FUNDUS_PIXEL, FUNDUS_PIXEL)
    struct.pack_into("<4s", header, 84, eye.encode())
    struct.pack_into("<iI", header, 96, pattern, scan_header_size)
    struct.pack_into("<24s", header, 140, PATIENT.encode())

    pieces = [header, fundus().tobytes()]
    for scan, (start, end) in zip(scans, star(len(scans)), strict=True):
        layer_count = 1
        fields = struct.pack("<12sI4dI", b"HSF-BS-103", scan_header_size, *start, *end, layer_count)
        pieces += [fields.ljust(256, b"\0"), layer, to_vol_intensity(scan).astype(np.float32).tobytes()]
    path.write_bytes(b"".join(pieces))
    return path


def write_xml(path, scans, pixel_mm=(LATERAL, AXIAL)):
    """Write the XML file and its pictures, whose names count down so that only the XML gives their order."""
    images = _xml_image(path.with_name("F0.tif"), "LOCALIZER", fundus(), FUNDUS_PIXEL, FUNDUS_PIXEL)
    for number, (start, end) in enumerate(star(len(scans))):
        ends = _xml_point("Start", *start) + _xml_point("End", *end)
        images += _xml_image(path.with_name(f"{99 - number}A.tif"), "OCT", scans[number], *pixel_mm, ends)
    series = f"<Series><Laterality>R</Laterality>{images}</Series>"
    patient = f"<Patient><LastName>{PATIENT}</LastName><Study>{series}</Study></Patient>"
    path.write_text(f"<HEDX><BODY>{patient}</BODY></HEDX>")
    return path


def _xml_point(tag, x, y):
    return f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"


def _xml_image(path, kind, pixels, scale_x, scale_y, ends=""):
    """Save a picture. Returns the element that describes it."""
    cv2.imwrite(str(path), pixels)
    context = f"<ScaleX>{scale_x}</ScaleX><ScaleY>{scale_y}</ScaleY>{ends}"
    return (
        f"<Image><ImageType><Type>{kind}</Type></ImageType>"
        f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>"
        f"<ImageData><ExamURL>file:///C:\\export\\{path.name}</ExamURL></ImageData></Image>"
    )


def write_e2e(path, *series, pattern=RADIAL_SCAN, texts=()):
    """Write a series for each list of scans. `texts` are further records of each, as (kind, content)."""
    records = []
    for series_id, scans in enumerate(series, start=1):
        records += _e2e_records(series_id, scans, pattern, texts)

    version = 100
    file_header = struct.pack("<12sI20x", b"CMDb", version)
    directory = struct.pack("<12sI20xI12x", b"MDbDir", version, len(records))
    front = file_header + directory + directory  # the main directory, and the one chunk that it leads to
    index_entry_size = 44
    data_start = len(front) + index_entry_size * len(records)
    index = b""
    data = b""
    for ids, content in records:
        position = data_start + len(data)
        index += struct.pack("<3I4x", 1, position, len(content)) + ids
        data += struct.pack("<12s8x2I4x", b"MDbData", position, len(content)) + ids + content
    path.write_bytes(front + index + data)
    return path


def _e2e_records(series_id, scans, pattern, texts):
    """List one series' records, each as its packed ids and its content."""

    def ids(slice_id, kind):
        patient_id = study_id = 1
        return struct.pack("<4i4xI4x", patient_id, study_id, series_id, slice_id, kind)

    whole_series = -1
    records = [(ids(whole_series, E2E_LATERALITY), bytes(14) + b"R")]
    records += [(ids(whole_series, kind), content) for kind, content in texts]
    lines = star(len(scans)) - FUNDUS_SIDE * FUNDUS_PIXEL / 2  # this format counts from the centre
    for number, (scan, line) in enumerate(zip(scans, lines, strict=True)):
        height, width = scan.shape
        meta = struct.pack("<4x2I4f36x3I", height, width, *line.ravel(), len(scans), number, pattern)
        bscan_type = 35652097
        image = struct.pack("<4x4I", bscan_type, scan.size, height, width) + _e2e_floats(scan).tobytes()
        slice_id = 2 * (len(scans) - number)  # counts down, so that only `number` gives the order
        records.append((ids(slice_id, E2E_BSCAN_META), meta.ljust(256, b"\0")))
        records.append((ids(slice_id, E2E_IMAGE), image))
    return records


def _e2e_floats(scan):
    """Encode reflectivity as unsigned floats with 6 bits of exponent and 10 of mantissa."""
    linear = to_vol_intensity(scan).clip(1e-9)
    exponent = np.floor(np.log2(linear))
    mantissa = ((linear / 2**exponent - 1) * 1024).astype(int)
    return ((exponent + 63).astype(np.uint16) << 10) | mantissa.astype(np.uint16)


def write_dicom(path, scans, pixel_mm=(LATERAL, AXIAL), **attributes):
    """Write the scans as one file, and the fundus picture beside it as `photo.dcm`."""
    photo_uid = _save_dicom(path.with_name("photo.dcm"), PHOTOGRAPHY, fundus(), Modality="OP")
    per_frame = []
    for (start_x, start_y), (end_x, end_y) in (star(len(scans)) / FUNDUS_PIXEL).tolist():
        location = _dataset(ReferencedSOPInstanceUID=photo_uid, ReferenceCoordinates=[start_y, start_x, end_y, end_x])
        per_frame.append(_dataset(OphthalmicFrameLocationSequence=[location]))
    shared = _dataset(PixelMeasuresSequence=[_dataset(PixelSpacing=list(pixel_mm[::-1]))])
    _save_dicom(
        path,
        TOMOGRAPHY,
        np.stack(scans),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=per_frame,
        **attributes,
    )
    return path


def _dataset(**attributes):
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return dataset


def _save_dicom(path, sop_class, pixels, **attributes):
    """Save an image. Returns its UID."""
    image = _dataset(SOPClassUID=sop_class, **{"PatientName": PATIENT, "ImageLaterality": "R"} | attributes)
    image.set_pixel_data(pixels, "RGB" if pixels.ndim == 4 else "MONOCHROME2", bits_stored=8)
    image.save_as(path, enforce_file_format=True)
    return image.SOPInstanceUID
