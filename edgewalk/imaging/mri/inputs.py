"""Whatever users give `segment`, as studies and then as scans."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.mri.nifti import SUFFIX, read_nifti
from edgewalk.imaging.mri.scan import Scan

ACDC_FRAME = re.compile(r"_frame\d", re.IGNORECASE)


def studies_in(path: Path) -> list[Path]:
    """Split an input into studies: a folder of ACDC patients or of NIfTI files is many, and anything else is one."""
    if not path.is_dir() or _is_acdc_patient(path):
        return [path]
    patients = sorted(filter(_is_acdc_patient, path.iterdir()), key=natural_order)
    if patients:
        return patients
    niftis = _nifti_scans(path)
    if niftis and not _holds_dicom(path):
        return niftis
    return [path]


def study_name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else SUFFIX.sub("", path.name)


def read_scan(path: Path, series: Collection[int] | None = None) -> Scan:
    if not path.exists():
        raise InputError("no such file or folder")
    if _is_acdc_patient(path):
        return _read_acdc_patient(path)
    if path.is_file() and SUFFIX.search(path.name):
        return read_nifti(path)
    return _read_dicom_study(path, series)


def _is_acdc_patient(folder: Path) -> bool:
    return folder.is_dir() and any(path.name.lower() == "info.cfg" for path in folder.iterdir())


def _nifti_scans(folder: Path) -> list[Path]:
    """List a folder's NIfTI files, without hidden ones and ACDC's labels."""
    scans = []
    for path in folder.iterdir():
        is_label = SUFFIX.sub("", path.name).lower().endswith("_gt")
        if SUFFIX.search(path.name) and not path.name.startswith(".") and not is_label:
            scans.append(path)
    return sorted(scans, key=natural_order)


def _read_acdc_patient(folder: Path) -> Scan:
    """Read the whole cine or, without it, the two labelled frames as a cine of two phases."""
    files = _nifti_scans(folder)
    cines = [path for path in files if "_4d" in path.name.lower()]
    frames = [path for path in files if ACDC_FRAME.search(path.name)]
    scans = []
    for path in cines[:1] or frames:
        with prefix_errors(path.name):
            scans.append(read_nifti(path))
    if len({scan.voxels.shape for scan in scans}) != 1:
        raise InputError("an ACDC patient folder needs a *_4d.nii.gz, or *_frameNN.nii.gz files of one size")

    first = scans[0]
    if len(scans) > 1:
        volume_shape = first.header.get_data_shape()[:3]
        first.header.set_data_shape((*volume_shape, len(scans)))
    return replace(first, voxels=np.concatenate([scan.voxels for scan in scans]))


def _holds_dicom(folder: Path) -> bool:
    from edgewalk.imaging.dicom.frames import files_below, is_dicom  # pydicom is slow to import

    return any(map(is_dicom, files_below(folder)))


def _read_dicom_study(path: Path, series: Collection[int] | None) -> Scan:
    from edgewalk.imaging.dicom.frames import files_below, is_dicom  # pydicom is slow to import
    from edgewalk.imaging.mri.dicom_cine import read_dicom

    if path.is_dir():
        return read_dicom(files_below(path), series)
    if path.name.upper() == "DICOMDIR":
        return read_dicom(files_below(path.parent), series)
    if is_dicom(path):
        return read_dicom([path], series)
    raise InputError("not a NIfTI (.nii, .nii.gz) or DICOM file; OCT pictures go to `edgewalk measure`")
