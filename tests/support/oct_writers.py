"""Device exports as the tests write them. No real device's file is among the tests."""

import struct
from unittest import mock

import cv2
import numpy as np
import pydicom
from eyepy.core.utils import to_vol_intensity
from eyepy.io.he.vol_reader import vol_format
from eyepy.io.utils import IntDate

from edgewalk.imaging.oct.tomography import TOMOGRAPHY

LATERAL, AXIAL, FUNDUS_PIXEL = 0.008, 0.004, 0.04  # mm


def fundus(side=200):
    rng = np.random.default_rng(0)
    picture = 120 + 25 * cv2.resize(rng.standard_normal((5, 5)), (side, side), interpolation=cv2.INTER_CUBIC)
    for _ in range(14):
        cv2.line(picture, *rng.integers(0, side, (2, 2)).tolist(), 50, max(1, side // 100))
    return (picture + rng.normal(0, 5, picture.shape)).clip(0, 255).astype(np.uint8)


def star(count):
    """Each scan's start and end in mm."""
    angles = np.arange(count) * np.pi / count
    reach = 3 * np.c_[np.cos(angles), -np.sin(angles)]
    return np.stack([4 - reach, 4 + reach], 1)


def write_vol(path, scans, eye="OD"):
    (height, width), day = scans[0].shape, "2020-01-01T00:00:00"
    bscans = [
        dict(zip(("start_x", "start_y", "end_x", "end_y"), line.ravel(), strict=True))
        | {"bscan_hdr_size": 256 + 4 * width, "num_seg": 1, "quality": 30, "shift": 0, "iv_transformation": [0] * 6}
        | {"layer_segmentations": np.zeros((1, width), np.float32), "data": to_vol_intensity(scan).astype(np.float32)}
        for scan, line in zip(scans, star(len(scans)), strict=True)
    ]
    header = {"version": "HSF-OCT-103", "size_x": width, "n_bscans": len(scans), "size_y": height, "scan_pattern": 5}
    header |= {"scale_x": LATERAL, "distance": 0, "scale_y": AXIAL, "size_x_slo": 200, "size_y_slo": 200}
    header |= {"scale_x_slo": FUNDUS_PIXEL, "scale_y_slo": FUNDUS_PIXEL, "scan_position": eye, "patient_id": "Jane Doe"}
    header |= dict.fromkeys(("id", "reference_id", "prog_id"), "") | {"dob": day, "visit_date": day}
    header |= dict.fromkeys(("grid_type", "grid_offset", "grid_type1", "grid_offset1"), 0)
    header |= {"bscan_hdr_size": 256 + 4 * width, "localizer": fundus(), "bscans": bscans}
    with mock.patch.object(type(IntDate), "_encode", return_value=0):  # eyepy cannot write this field
        path.write_bytes(vol_format.build(header))
    return path


def write_xml(path, scans):
    def image(kind, name, pixels, scale, extra=""):
        cv2.imwrite(str(path.with_name(name)), pixels)
        return (
            f"<Image><ImageType><Type>{kind}</Type></ImageType><OphthalmicAcquisitionContext><ScaleX>{scale[0]}</ScaleX>"
            f"<ScaleY>{scale[1]}</ScaleY>{extra}</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\export\\{name}</ExamURL></ImageData></Image>"
        )

    images = image("LOCALIZER", "F0.tif", fundus(), (FUNDUS_PIXEL, FUNDUS_PIXEL))
    for number, (scan, line) in enumerate(zip(scans, star(len(scans)), strict=True)):
        ends = (
            f"<{end}><Coord><X>{x}</X><Y>{y}</Y></Coord></{end}>"
            for end, (x, y) in zip(("Start", "End"), line, strict=True)
        )
        images += image("OCT", f"{99 - number}A.tif", scan, (LATERAL, AXIAL), "".join(ends))
    series = f"<Series><Laterality>R</Laterality>{images}</Series>"
    path.write_text(
        f"<HEDX><BODY><Patient><LastName>Jane Doe</LastName><Study>{series}</Study></Patient></BODY></HEDX>"
    )
    return path


def write_e2e(path, scans):
    entries = [(-1, 11, bytes(14) + b"R")]
    for number, (scan, line) in enumerate(zip(scans, star(len(scans)) - 4, strict=True)):
        meta = struct.pack("<3I4f32x3I", 0, *scan.shape, *line.ravel(), len(scans), number, 5).ljust(256, b"\0")
        linear = to_vol_intensity(scan).clip(1e-9)
        exponent = np.floor(np.log2(linear))  # an unsigned float of 6 exponent bits and 10 of mantissa
        packed = ((exponent + 63).astype(np.uint16) << 10) | ((linear / 2**exponent - 1) * 1023).astype(np.uint16)
        pixels = struct.pack("<5I", 0, 35652097, scan.size, *scan.shape) + packed.tobytes()
        entries += [(2 * number, 10004, meta), (2 * number, 2**30, pixels)]
    chunk = struct.pack("<12sI20x4I", b"MDbDir", 100, len(entries), 0, 0, 0)
    start, index, data = 36 + 2 * len(chunk) + 44 * len(entries), b"", b""
    for place, kind, content in entries:
        ids = struct.pack("<4i2H2I", 1, 1, 1, place, 0, 0, kind, 0)
        index += struct.pack("<4I", 1, start + len(data), len(content), 0) + ids
        data += struct.pack("<12s5I", b"MDbData", 0, 0, start + len(data), len(content), 0) + ids + content
    path.write_bytes(struct.pack("<12sI20x", b"CMDb", 100) + chunk + chunk + index + data)
    return path


def write_dicom(path, scans):
    def item(**values):
        (one := pydicom.Dataset()).update(values)
        return one

    def save(target, kind, pixels, **values):
        image = item(SOPClassUID=kind, PatientName="Jane Doe", ImageLaterality="R", **values)
        image.set_pixel_data(pixels, "MONOCHROME2", 8)
        image.save_as(target, enforce_file_format=True)
        return image.SOPInstanceUID

    photo = save(path.with_name("photo.dcm"), "1.2.840.10008.5.1.4.1.1.77.1.5.1", fundus(), Modality="OP")
    places = [
        item(ReferencedSOPInstanceUID=photo, ReferenceCoordinates=(line[:, ::-1].ravel() / FUNDUS_PIXEL).tolist())
        for line in star(len(scans))
    ]
    save(
        path,
        TOMOGRAPHY,
        np.stack(scans),
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=[AXIAL, LATERAL])])],
        PerFrameFunctionalGroupsSequence=[item(OphthalmicFrameLocationSequence=[place]) for place in places],
    )
    return path
