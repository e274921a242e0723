"""Reading a study that a search has found, as one scan."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.flags import FOR_INFORMATION, Reason
from edgewalk.imaging.limits import check_mri_size
from edgewalk.imaging.mri.body import read_acdc_info
from edgewalk.imaging.mri.discovery import only_study
from edgewalk.imaging.mri.nifti import read_nifti
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.study_files import StudyFiles

# Phases of one cine share their grid. These judgements allow only for how converters round.
SAME_SPACING_WITHIN = 0.001  # as a share
SAME_STEP_WITHIN_MM = 0.01
SAME_ORIGIN_WITHIN_MM = 0.5

ONE_OF_SEVERAL = Reason(
    "one_of_several", FOR_INFORMATION, "Its folder holds several studies; this is the one with the file {}."
)


def read_scan(path: Path, series: Collection[int] | None = None) -> Scan:
    return read_study(only_study([path]), series)


def read_study(study: StudyFiles, series: Collection[int] | None = None) -> Scan:
    if study.problem:
        raise InputError(study.problem)
    if study.layout == "dicom":
        return _read_dicom_study(study, series)
    if study.layout == "pair":
        return as_pair(_read_each(study, series))
    if not study.path.exists():
        raise InputError("no such file or folder")
    if study.files == [study.path]:
        return read_nifti(study.path)
    scans = _read_each(study, series)
    scan = _as_phases(scans) if len(scans) > 1 else scans.popitem()[1]
    return replace(scan, body=read_acdc_info(study.info)) if study.info else scan


def _read_dicom_study(study: StudyFiles, series: Collection[int] | None) -> Scan:
    from edgewalk.imaging.mri.dicom_cine import read_dicom  # pydicom is slow to import

    scan = read_dicom(study.files, series)
    if not study.shares_folder:
        return scan
    return replace(scan, flags=[*scan.flags, ONE_OF_SEVERAL.flag(study.files[0].relative_to(study.path))])


def _read_each(study: StudyFiles, series: Collection[int] | None) -> dict[str, Scan]:
    """Read the two studies of a pair, or the files of an ACDC patient, each under a short name for messages."""
    members = study.pair or [replace(study, path=path, files=[path]) for path in study.files]
    has_own_names = len({member.path.name for member in members}) == len(members)
    scans = {}
    for member in members:
        name = member.path.name if has_own_names else str(member.path)
        with prefix_errors(name):
            scans[name] = read_study(member, series)
    return scans


def as_pair(scans: Mapping[str, Scan]) -> Scan:
    """Join the volumes at ED and ES, in that order. Each stands under a name for messages."""
    return replace(_as_phases(scans), is_ed_and_es=True)


def _as_phases(scans: Mapping[str, Scan]) -> Scan:
    """Join single volumes into a cine."""
    first_name, first = next(iter(scans.items()))
    for name, scan in scans.items():
        if len(scan.voxels) > 1:
            raise InputError(f"{name} is named as one phase, but holds {len(scan.voxels)}; give it on its own")
        if difference := grid_difference(first, scan):
            raise InputError(
                f"{first_name} and {name} are not on one grid, so they give no ejection fraction: they differ in "
                f"{difference}. Export both from the same cine, or give each alone, without --pairs, for its volume"
            )
    _, slices, height, width = first.voxels.shape
    check_mri_size(width, height, slices * len(scans))
    header = first.header.copy()
    header.set_data_shape((*(*header.get_data_shape(), 1)[:3], len(scans)))
    phases = scans.values()
    planes_by_slice = zip(*(scan.frames for scan in phases), strict=True) if all(one.frames for one in phases) else ()
    return replace(
        first,
        voxels=np.concatenate([scan.voxels for scan in phases]),
        header=header,
        series=sorted({number for scan in phases for number in scan.series}),
        flags=list(dict.fromkeys(flag for scan in phases for flag in scan.flags)),
        frames=[[plane for planes in by_phase for plane in planes] for by_phase in planes_by_slice],
    )


def grid_difference(one: Scan, other: Scan) -> str | None:
    if one.voxels.shape != other.voxels.shape:
        sizes = [" x ".join(map(str, scan.voxels.shape[:0:-1])) for scan in (one, other)]
        return f"size ({sizes[0]} and {sizes[1]})"
    spacings = [np.array([*(scan.spacing or (0, 0)), scan.slice_spacing or 0]) for scan in (one, other)]
    if not np.allclose(spacings[0], spacings[1], rtol=SAME_SPACING_WITHIN):
        sizes = [" x ".join(f"{mm:.4g}" if mm else "?" for mm in spacing) for spacing in spacings]
        return f"voxel size ({sizes[0]} and {sizes[1]} mm)"
    if one.missing != other.missing:
        return "the slices that they lack"
    apart = abs(one.header.get_best_affine() - other.header.get_best_affine())[:3]
    if one.axes != other.axes or apart[:, :3].max() > SAME_STEP_WITHIN_MM:
        return "orientation"
    return "position" if apart[:, 3].max() > SAME_ORIGIN_WITHIN_MM else None
