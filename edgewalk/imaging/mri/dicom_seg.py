"""Masks as DICOM Segmentations. They carry the patient's identity, so they are written only on request."""

import copy
import warnings
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import highdicom
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.uid import MRImageStorage, generate_uid
from pydicom.valuerep import DA, TM

from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM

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
FUNCTIONAL_GROUPS_TAG_GROUP = 0x5200  # from here on, a header describes all frames of its file
SERIES_NUMBER_OFFSET = 9000  # so that viewers list the segmentation after the scanner's own series


class Structure(NamedTuple):
    mask_label: int
    name: str
    snomed_code: str
    snomed_meaning: str


STRUCTURES = (
    Structure(CAVITY, "LV cavity", "87878005", "Left ventricle"),
    Structure(MYOCARDIUM, "LV myocardium", "74281007", "Myocardium"),
)


def write_segmentations(scan: Scan, mask: np.ndarray, folder: Path, edited: bool = False) -> None:
    """Write a mask of shape (phase, slice, y, x) as one file a phase, all in one series."""
    folder.mkdir(exist_ok=True)
    present = [index for index, planes in enumerate(scan.frames) if planes]
    series_uid = generate_uid()
    stand_in_series_uid = generate_uid()
    spare_frame_of_reference_uid = generate_uid()
    segments = _describe_segments(edited)
    software_version = version("edgewalk")
    with warnings.catch_warnings(action="ignore"):  # they may quote the patient's header
        for phase, labels in enumerate(mask):
            planes = [scan.frames[index][phase] for index in present]
            stand_ins = _stand_ins(planes, scan.slice_spacing, stand_in_series_uid, spare_frame_of_reference_uid)
            segmentation = highdicom.seg.Segmentation(
                source_images=stand_ins,
                pixel_array=labels[present],
                segmentation_type="BINARY",
                segment_descriptions=segments,
                series_instance_uid=series_uid,
                series_number=SERIES_NUMBER_OFFSET + planes[0].series,
                sop_instance_uid=generate_uid(),
                instance_number=phase + 1,
                manufacturer="edgewalk",
                manufacturer_model_name="edgewalk",
                software_versions=software_version,
                device_serial_number="none",
                series_description="edgewalk LV (research only)",
            )
            _refer_to_sources(segmentation, stand_ins, planes)
            segmentation.save_as(folder / f"phase_{phase:02}.dcm")


def _describe_segments(edited: bool) -> list[highdicom.seg.SegmentDescription]:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        name="edgewalk", family=codes.DCM.ArtificialIntelligence, version=version("edgewalk")
    )
    return [
        highdicom.seg.SegmentDescription(
            segment_number=structure.mask_label,
            segment_label=structure.name,
            segmented_property_category=codes.SCT.AnatomicalStructure,
            segmented_property_type=highdicom.sr.CodedConcept(structure.snomed_code, "SCT", structure.snomed_meaning),
            algorithm_type="SEMIAUTOMATIC" if edited else "AUTOMATIC",
            algorithm_identification=algorithm,
        )
        for structure in STRUCTURES
    ]


def _stand_ins(
    planes: list[Plane], slice_spacing: float | None, series_uid: str, spare_frame_of_reference_uid: str
) -> list[pydicom.Dataset]:
    """Make the one series of single frames that highdicom wants; a cine may be many series, or frames of one file."""
    first = planes[0]
    thickness = first.frame.get("SliceThickness", "PixelMeasuresSequence") or round(slice_spacing or 1, 3)
    stand_ins = []
    for plane in planes:
        stand_in = _single_frame_copy(plane.frame.header)
        stand_in.SOPClassUID = MRImageStorage
        stand_in.SOPInstanceUID = generate_uid()
        stand_in.SeriesInstanceUID = series_uid
        stand_in.ImageOrientationPatient = first.orientation.ravel().tolist()
        stand_in.ImagePositionPatient = plane.origin.tolist()
        stand_in.PixelSpacing = first.frame.get("PixelSpacing", "PixelMeasuresSequence")
        stand_in.SliceThickness = thickness
        stand_in.FrameOfReferenceUID = first.frame.get("FrameOfReferenceUID") or spare_frame_of_reference_uid
        _mend_anonymised(stand_in)
        stand_ins.append(stand_in)
    return stand_ins


def _single_frame_copy(header: pydicom.Dataset) -> pydicom.Dataset:
    single = pydicom.Dataset()
    for element in header:
        if element.tag.group < FUNCTIONAL_GROUPS_TAG_GROUP and not element.is_private:
            single.add(copy.copy(element))
    single.file_meta = header.file_meta
    single.pop("NumberOfFrames", None)
    return single


def _mend_anonymised(header: pydicom.Dataset) -> None:
    for name in MAY_BE_EMPTY:
        header.setdefault(name, None)
    for name, parse in PARSED.items():
        try:
            parse(header.get(name))
        except ValueError:
            setattr(header, name, None)


def _refer_to_sources(segmentation: pydicom.Dataset, stand_ins: list[pydicom.Dataset], planes: list[Plane]) -> None:
    """Point every reference to a stand-in at the scanner's own image."""
    plane_of = {stand_in.SOPInstanceUID: plane for stand_in, plane in zip(stand_ins, planes, strict=True)}
    references = []
    for element in segmentation.iterall():
        if element.keyword == "SourceImageSequence":
            references += [(item, plane_of[item.ReferencedSOPInstanceUID]) for item in element.value]
    for item, plane in references:
        item.update(_reference(plane))
        if plane.frame.index is not None:
            item.ReferencedFrameNumber = plane.frame.index + 1
    segmentation.ReferencedSeriesSequence = _series_references(planes)


def _series_references(planes: list[Plane]) -> list[pydicom.Dataset]:
    """List each source series with its files, a multi-frame file once."""
    files_by_series: dict[str, dict[Path, pydicom.Dataset]] = defaultdict(dict)
    for plane in planes:
        files_by_series[plane.frame.header.SeriesInstanceUID][plane.frame.path] = _reference(plane)
    items = []
    for series_uid, files in files_by_series.items():
        item = pydicom.Dataset()
        item.SeriesInstanceUID = series_uid
        item.ReferencedInstanceSequence = list(files.values())
        items.append(item)
    return items


def _reference(plane: Plane) -> pydicom.Dataset:
    item = pydicom.Dataset()
    item.ReferencedSOPClassUID = plane.frame.header.SOPClassUID
    item.ReferencedSOPInstanceUID = plane.frame.header.SOPInstanceUID
    return item
