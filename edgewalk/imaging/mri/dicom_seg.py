"""Masks as DICOM Segmentations. They carry the patient's identity, so they are written only on request."""

import io
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import highdicom
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from edgewalk.errors import library_errors
from edgewalk.imaging.dicom.identity import REQUIRED, identity_of
from edgewalk.imaging.dicom.layout import Layout
from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE

SERIES_NUMBER_OFFSET = 9000  # so that viewers list the segmentation after the scanner's own series
LARGEST_SERIES_NUMBER = 2**31 - 1
DECIMALS = 9
COSINE_ROUNDING = 1e-3  # the most that a header of three decimals is off by


class Structure(NamedTuple):
    mask_label: int
    name: str
    snomed_code: str
    snomed_meaning: str


LEFT_STRUCTURES = (
    Structure(CAVITY, "LV cavity", "87878005", "Left ventricle"),
    Structure(MYOCARDIUM, "LV myocardium", "74281007", "Myocardium"),
)
RIGHT_STRUCTURE = Structure(RIGHT_VENTRICLE, "RV cavity", "53085002", "Right ventricle")


def encode_segmentations(
    scan: Scan, mask: np.ndarray, edited: bool = False, convention: str | None = None
) -> dict[str, bytes]:
    """Encode a mask of shape (phase, slice, y, x) as one file a phase, all in one series. Gives them by name."""
    # The library's own message may quote the patient's header.
    with library_errors(lambda error: f"the source's header cannot be put in a Segmentation ({type(error).__name__})"):
        series = _SegmentationSeries.of(
            scan, edited, convention, has_right_ventricle=bool((mask == RIGHT_VENTRICLE).any())
        )
        return {f"phase_{phase:02}.dcm": series.encode(phase, labels) for phase, labels in enumerate(mask)}


@dataclass(frozen=True)
class _SegmentationSeries:
    """What the files of all phases share."""

    scan: Scan
    layout: Layout
    identity: pydicom.Dataset
    stand_ins: list[pydicom.Dataset]
    segments: list[highdicom.seg.SegmentDescription]
    description: str
    uid: str
    software_version: str

    @classmethod
    def of(cls, scan: Scan, edited: bool, convention: str | None, has_right_ventricle: bool) -> _SegmentationSeries:
        layout = Layout.of([planes[0] for planes in scan.frames if planes])
        software_version = version("edgewalk")
        structures = (*LEFT_STRUCTURES, RIGHT_STRUCTURE) if has_right_ventricle else LEFT_STRUCTURES
        return cls(
            scan,
            layout,
            identity=identity_of(layout.model.frame),
            stand_ins=_stand_ins(scan, layout),
            segments=_describe_segments(structures, edited, convention, software_version),
            description=f"edgewalk {'LV and RV' if has_right_ventricle else 'LV'} (research only)",
            uid=generate_uid(),
            software_version=software_version,
        )

    def encode(self, phase: int, labels: np.ndarray) -> bytes:
        segmentation = highdicom.seg.Segmentation(
            source_images=self.stand_ins,
            pixel_array=labels,
            segmentation_type="BINARY",
            segment_descriptions=self.segments,
            series_instance_uid=self.uid,
            series_number=min(SERIES_NUMBER_OFFSET + abs(self.layout.model.series.number), LARGEST_SERIES_NUMBER),
            sop_instance_uid=generate_uid(),
            instance_number=phase + 1,
            manufacturer="edgewalk",
            manufacturer_model_name="edgewalk",
            software_versions=self.software_version,
            device_serial_number="none",
            series_description=self.description,
        )
        segmentation.update(self.identity)
        if self.scan.slab_mm:  # no one distance is true
            segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].pop("SpacingBetweenSlices", None)
        self._refer_to_sources(segmentation, phase)
        encoded = io.BytesIO()
        segmentation.save_as(encoded)
        return encoded.getvalue()

    def _refer_to_sources(self, segmentation: pydicom.Dataset, phase: int) -> None:
        """Point every reference to a stand-in at the scanner's own image. An interpolated slice has none."""
        plane_of = {
            stand_in.SOPInstanceUID: planes[phase]
            for stand_in, planes in zip(self.stand_ins, self.scan.frames, strict=True)
            if planes and _can_be_referred_to(planes[phase])
        }

        def real_sources(items: list[pydicom.Dataset]) -> list[pydicom.Dataset]:
            known = [item for item in items if item.ReferencedSOPInstanceUID in plane_of]
            return [self._source_item(item, plane_of[item.ReferencedSOPInstanceUID]) for item in known]

        for frame in segmentation.PerFrameFunctionalGroupsSequence:
            for derivation in frame.DerivationImageSequence:
                derivation.SourceImageSequence = real_sources(derivation.SourceImageSequence)
            frame.DerivationImageSequence = [one for one in frame.DerivationImageSequence if one.SourceImageSequence]
        segmentation.SourceImageSequence = real_sources(segmentation.SourceImageSequence)
        segmentation.ReferencedSeriesSequence = _series_references(list(plane_of.values()))

    def _source_item(self, item: pydicom.Dataset, plane: Plane) -> pydicom.Dataset:
        source = pydicom.Dataset()
        source.update(_reference(plane))
        if plane.frame.index is not None:
            source.ReferencedFrameNumber = plane.frame.index + 1
        if "PurposeOfReferenceCodeSequence" in item:
            source.PurposeOfReferenceCodeSequence = item.PurposeOfReferenceCodeSequence
            source.SpatialLocationsPreserved = "YES" if self.layout.is_native(plane) else "NO"
        return source


def _describe_segments(
    structures: tuple[Structure, ...], edited: bool, convention: str | None, software_version: str
) -> list[highdicom.seg.SegmentDescription]:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        name="edgewalk",
        family=codes.DCM.ArtificialIntelligence,
        version=software_version,
        parameters={"convention": convention} if convention else None,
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
        for structure in structures
    ]


def _stand_ins(scan: Scan, layout: Layout) -> list[pydicom.Dataset]:
    """Make the one series of single frames that highdicom wants; a cine may be many series, or frames of one file.

    They hold the measured geometry and nothing else of the source, whose other values may be wrong or invalid.
    """
    model = layout.model
    # A voxel stands for the slab up to the next slice, and readers multiply by either attribute.
    slab_mm = _decimal(scan.slice_spacing or model.thickness)
    shared = dict.fromkeys(REQUIRED) | {
        "SOPClassUID": MRImageStorage,
        "Modality": "MR",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "Columns": model.size[0],
        "Rows": model.size[1],
        "ImageOrientationPatient": list(map(_decimal, _at_right_angles(model.orientation).ravel())),
        "PixelSpacing": list(map(_decimal, np.flip(model.spacing or ()))),
        "SliceThickness": slab_mm,
        "SpacingBetweenSlices": slab_mm,
    }
    stand_ins = []
    for origin in _origins(scan, layout):
        stand_in = pydicom.Dataset()
        stand_in.file_meta = pydicom.FileMetaDataset()
        stand_in.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        stand_in.update(shared)
        stand_in.SOPInstanceUID = generate_uid()
        stand_in.ImagePositionPatient = list(map(_decimal, origin))
        stand_ins.append(stand_in)
    return stand_ins


def _at_right_angles(orientation: np.ndarray) -> np.ndarray:
    """Undo the rounding of a header's two directions, since readers build a volume only on orthonormal axes."""
    left, _, right = np.linalg.svd(orientation, full_matrices=False)
    nearest = left @ right
    # A truly sheared image keeps its directions, or the mask would not lie on it.
    return nearest if abs(nearest - orientation).max() < COSINE_ROUNDING else orientation


def _origins(scan: Scan, layout: Layout) -> np.ndarray:
    """Find each slice's first pixel. That of a missing slice lies between its neighbours'."""
    present = [index for index, planes in enumerate(scan.frames) if planes]
    known = np.array([layout.origin_of(scan.frames[index][0]) for index in present])
    return np.column_stack([np.interp(range(len(scan.frames)), present, along) for along in known.T])


def _decimal(value: float) -> str:
    return format_number_as_ds(round(float(value), DECIMALS))


def _can_be_referred_to(plane: Plane) -> bool:
    return all(plane.frame.texts(name) for name in ("SOPInstanceUID", "SeriesInstanceUID"))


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
    item.ReferencedSOPClassUID = plane.frame.get("SOPClassUID") or MRImageStorage
    item.ReferencedSOPInstanceUID = plane.frame.header.SOPInstanceUID
    return item
