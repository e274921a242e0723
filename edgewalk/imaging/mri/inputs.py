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


def _niftis(folder: Path) -> list[Path]:
    """Without ACDC's label files."""
    found = [path for path in folder.iterdir() if SUFFIX.search(path.name) and not path.name.startswith(".")]
    return sorted((path for path in found if not SUFFIX.sub("", path.name).lower().endswith("_gt")), key=natural_order)


def _is_acdc(folder: Path) -> bool:
    return folder.is_dir() and any(path.name.lower() == "info.cfg" for path in folder.iterdir())


def studies_in(path: Path) -> list[Path]:
    """A folder of ACDC patients or of NIfTI files is many studies; anything else is one."""
    if not path.is_dir() or _is_acdc(path):
        return [path]
    if patients := sorted(filter(_is_acdc, path.iterdir()), key=natural_order):
        return patients
    if niftis := _niftis(path):
        from edgewalk.imaging.dicom.frames import files_below, is_dicom

        if not any(map(is_dicom, files_below(path))):
            return niftis
    return [path]


def study_name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else SUFFIX.sub("", path.name)


def read_scan(path: Path, series: Collection[int] | None = None) -> Scan:
    if not path.exists():
        raise InputError("no such file or folder")
    if _is_acdc(path):
        return _read_acdc(path)
    if path.is_file() and SUFFIX.search(path.name):
        return read_nifti(path)
    from edgewalk.imaging.dicom.frames import files_below, is_dicom
    from edgewalk.imaging.mri.dicom_cine import read_dicom  # pydicom is slow to import

    if path.is_dir() or path.name.upper() == "DICOMDIR":
        return read_dicom(files_below(path if path.is_dir() else path.parent), series)
    if is_dicom(path):
        return read_dicom([path], series)
    raise InputError("not a NIfTI (.nii, .nii.gz) or DICOM file; OCT pictures go to `edgewalk measure`")


def _read_acdc(folder: Path) -> Scan:
    """The whole cine or, without it, the two labelled frames as a cine of two phases."""
    files = _niftis(folder)
    scans = []
    for path in [p for p in files if "_4d" in p.name.lower()][:1] or [
        p for p in files if re.search(r"(?i)_frame\d", p.name)
    ]:
        with prefix_errors(path.name):
            scans.append(read_nifti(path))
    if len({scan.voxels.shape for scan in scans}) != 1:
        raise InputError("an ACDC patient folder needs a *_4d.nii.gz, or *_frameNN.nii.gz files of one size")
    if len(scans) > 1:
        scans[0].header.set_data_shape((*scans[0].header.get_data_shape()[:3], len(scans)))
    return replace(scans[0], voxels=np.concatenate([scan.voxels for scan in scans]))
