"""Masks as DICOM Segmentations. They carry the patient's identity, so they are written only on request."""

import copy
import warnings
from importlib.metadata import version
from pathlib import Path

import highdicom
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.uid import MRImageStorage, generate_uid
from pydicom.valuerep import DA, TM

from edgewalk.imaging.dicom.stacks import Plane
from edgewalk.imaging.mri.scan import Scan

# Anonymisers often delete these, though the standard wants them present even when empty.
MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
# Or they fill them with values that highdicom refuses, such as the year 0.
PARSED = {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM, "PatientSex": highdicom.PatientSexValues}
STRUCTURES = [("LV cavity", "87878005", "Left ventricle"), ("LV myocardium", "74281007", "Myocardium")]


def write_segmentations(scan: Scan, mask: np.ndarray, folder: Path, edited: bool = False) -> None:
    """One file a phase, all in one series. `mask` is (phase, slice, y, x)."""
    folder.mkdir(exist_ok=True)
    present = [index for index, planes in enumerate(scan.frames) if planes]
    series, stand_in_series, space = generate_uid(), generate_uid(), generate_uid()
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "edgewalk", codes.DCM.ArtificialIntelligence, version("edgewalk")
    )
    segments = [
        highdicom.seg.SegmentDescription(
            number,
            label,
            codes.SCT.AnatomicalStructure,
            highdicom.sr.CodedConcept(code, "SCT", meaning),
            "SEMIAUTOMATIC" if edited else "AUTOMATIC",
            algorithm,
        )
        for number, (label, code, meaning) in enumerate(STRUCTURES, 1)
    ]
    with warnings.catch_warnings(action="ignore"):
        for phase, labels in enumerate(mask):
            planes = [scan.frames[index][phase] for index in present]
            stand_ins = [_stand_in(plane, planes[0], scan, stand_in_series, space) for plane in planes]
            segmentation = highdicom.seg.Segmentation(
                stand_ins,
                labels[present],
                "BINARY",
                segments,
                series,
                9000 + planes[0].series,
                generate_uid(),
                phase + 1,
                "edgewalk",
                "edgewalk",
                version("edgewalk"),
                "none",
                series_description="edgewalk LV (research only)",
            )
            _refer_to_sources(
                segmentation, {one.SOPInstanceUID: plane for one, plane in zip(stand_ins, planes, strict=True)}
            )
            segmentation.save_as(folder / f"phase_{phase:02}.dcm")


def _stand_in(plane: Plane, first: Plane, scan: Scan, series: str, space: str) -> pydicom.Dataset:
    """highdicom wants one series of single frames; a cine may be many series, or frames of one file."""
    source = pydicom.Dataset(
        {e.tag: copy.copy(e) for e in plane.frame.header if e.tag.group < 0x5200 and not e.is_private}
    )
    source.file_meta = plane.frame.header.file_meta
    source.pop("NumberOfFrames", None)
    source.SOPClassUID, source.SOPInstanceUID, source.SeriesInstanceUID = MRImageStorage, generate_uid(), series
    source.ImageOrientationPatient, source.ImagePositionPatient = (
        first.orientation.ravel().tolist(),
        plane.origin.tolist(),
    )
    source.PixelSpacing = first.frame.get("PixelSpacing", "PixelMeasuresSequence")
    source.SliceThickness = first.frame.get("SliceThickness", "PixelMeasuresSequence") or round(
        scan.slice_spacing or 1, 3
    )
    source.FrameOfReferenceUID = first.frame.get("FrameOfReferenceUID") or space
    for name in MAY_BE_EMPTY:
        source.setdefault(name, None)
    for name, parse in PARSED.items():
        try:
            parse(source.get(name))
        except ValueError:
            setattr(source, name, None)
    return source


def _refer_to_sources(segmentation: pydicom.Dataset, planes: dict[str, Plane]) -> None:
    lists = [element.value for element in segmentation.iterall() if element.keyword == "SourceImageSequence"]
    for item, plane in [(item, planes[item.ReferencedSOPInstanceUID]) for items in lists for item in items]:
        item.update(_reference(plane))
        if plane.frame.index is not None:
            item.ReferencedFrameNumber = plane.frame.index + 1
    by_series: dict[str, dict[Path, pydicom.Dataset]] = {}
    for plane in planes.values():
        by_series.setdefault(plane.frame.header.SeriesInstanceUID, {})[plane.frame.path] = _reference(plane)
    segmentation.ReferencedSeriesSequence = [pydicom.Dataset() for _ in by_series]
    for item, (uid, references) in zip(segmentation.ReferencedSeriesSequence, by_series.items(), strict=True):
        item.SeriesInstanceUID, item.ReferencedInstanceSequence = uid, list(references.values())


def _reference(plane: Plane) -> pydicom.Dataset:
    item = pydicom.Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = (
        plane.frame.header.SOPClassUID,
        plane.frame.header.SOPInstanceUID,
    )
    return item
