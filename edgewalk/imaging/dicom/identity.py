"""The attributes by which an archive files a derived object with its source: patient, study and frame of reference."""

import pydicom
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, TM

from edgewalk.imaging.dicom.frames import Frame

# The standard wants these present even when empty. Anonymisers often delete them.
REQUIRED = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)
OPTIONAL = (
    "StudyInstanceUID",
    "FrameOfReferenceUID",
    "PositionReferenceIndicator",
    "StudyDescription",
    "IssuerOfPatientID",
    "PatientAge",
    "PatientSize",
    "PatientWeight",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "LossyImageCompression",
)
UTF_8 = "ISO_IR 192"


def _check_sex(value: str) -> None:
    if value not in ("M", "F", "O"):
        raise ValueError("not a defined term")


# Anonymisers also leave values that readers refuse, such as the year 0.
CHECKS = {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM, "PatientSex": _check_sex}


def identity_of(frame: Frame) -> pydicom.Dataset:
    """Copy those values that are valid. Text is decoded, and is written as UTF-8 whatever set it came in."""
    identity = pydicom.Dataset()
    for name in (*REQUIRED, *OPTIONAL):
        if not frame.texts(name):
            continue
        value = frame.get(name)
        text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
        try:
            CHECKS.get(name, str)(text)
            setattr(identity, name, text)
        except ValueError:
            continue
        if not text.isascii():
            identity.SpecificCharacterSet = UTF_8
    return identity
