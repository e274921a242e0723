"""Finding the studies at or below the paths that a user gives `segment`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from edgewalk.errors import InputError
from edgewalk.imaging.archives import UNPACK, is_archive
from edgewalk.imaging.folders import (
    Folder,
    absolute_paths,
    each_once,
    folders_below,
    note_folders_without_scans,
    note_strays,
    nothing_found,
    path_order,
)
from edgewalk.imaging.mri.dicom_index import DicomIndex
from edgewalk.imaging.mri.dicom_studies import DICOMDIR, DicomSearch, dicom_file_study
from edgewalk.imaging.mri.nifti import SUFFIX
from edgewalk.imaging.mri.nifti_studies import ACDC_INFO, nifti_studies, nifti_study
from edgewalk.imaging.mri.pairs import is_phase_file, joined_in_pairs, pairs_hint, phase_folder
from edgewalk.imaging.mri.study_files import StudyFiles
from edgewalk.imaging.passed_over import Kind, PassedOver

BAR_AFTER_S = 2
UNREAD_FORMATS = {".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", ".mgz", ".mnc", ".par"}
NOT_A_SCAN = "not a NIfTI (.nii, .nii.gz) or DICOM file; OCT pictures go to `edgewalk measure`"


class FoundStudies(NamedTuple):
    studies: list[StudyFiles]  # an input that gives none is among them, with its problem
    remarks: list[str]  # lines for the user: what was passed over, and hints


def find_studies(inputs: Sequence[str | Path], pairs: bool = False, index_file: Path | None = None) -> FoundStudies:
    """Search the inputs without reading pixels. `index_file` keeps what DICOM headers said, for the next search."""
    search = _Search(pairs, DicomIndex(index_file), PassedOver())
    try:
        studies = [study for path in absolute_paths(inputs) for study in search.studies_at(path)]
    finally:  # an interrupted search continues too
        search.index.save()
    studies = each_once(studies, lambda study: (study.path, study.files, study.part), search.passed_over)
    if pairs:
        return FoundStudies(joined_in_pairs(studies), search.passed_over.lines())
    labels = [label for study in studies for label in (study.folders if study.layout == "dicom" else [])]
    hint = pairs_hint([*labels, *(study.label for study in studies)])
    return FoundStudies(studies, search.passed_over.lines() + hint)


def only_study(inputs: Sequence[str | Path], pairs: bool = False) -> StudyFiles:
    """Find the study of inputs that must hold just one."""
    studies = find_studies(inputs, pairs).studies
    if len(studies) == 1:
        return studies[0]
    dicom = [study for study in studies if study.layout == "dicom"]
    if len(dicom) == 1 and all(_lies_among(study, dicom[0]) for study in studies if study is not dicom[0]):
        return dicom[0]
    if not pairs and len(joined_in_pairs(studies)) == 1:
        raise InputError("holds ED and ES apart; pass pairs=True to join them")
    raise InputError(
        f"holds several patients or studies ({len(studies):,}); give one, or use the command `edgewalk segment`"
    )


def _lies_among(other: StudyFiles, dicom: StudyFiles) -> bool:
    """Tell a NIfTI file that lies with a DICOM study's files, as a converter leaves it, from another patient's."""
    return other.layout == "nifti" and other.path.parent in (dicom.root, dicom.path, *dicom.folders)


@dataclass(frozen=True)
class _Search:
    pairs: bool
    index: DicomIndex
    passed_over: PassedOver

    def studies_at(self, path: Path) -> list[StudyFiles]:
        if path.name.upper() == DICOMDIR and os.path.isfile(path):
            path = path.parent
        try:
            return self._studies_below(path) if os.path.isdir(path) else [_file_study(path)]
        except InputError as error:
            return [StudyFiles.unreadable(path, path, str(error))]

    def _studies_below(self, root: Path) -> list[StudyFiles]:
        folders = folders_below(root, self.passed_over)
        dicom = DicomSearch(root, self.index, lambda folder: phase_folder(folder, root) if self.pairs else None)
        with tqdm(folders, desc="Searching", unit="folder", delay=BAR_AFTER_S, leave=False, disable=None) as bar:
            studies = [study for folder in bar for study in self._sort_out(folder, root, dicom)]
        studies += dicom.studies([study.path for study in studies], self.passed_over)
        if not studies:
            raise InputError(nothing_found("NIfTI scans or DICOM MR images", folders))
        used = [folder for study in studies for folder in study.folders or [study.path]]
        note_folders_without_scans(folders, used, self.passed_over)
        return sorted(studies, key=lambda study: path_order(study.label))

    def _sort_out(self, folder: Folder, root: Path, dicom: DicomSearch) -> list[StudyFiles]:
        """Give the studies that a folder's files make by themselves, and hand its other DICOM files to `dicom`."""
        if folder.problem:
            return [StudyFiles.unreadable(folder.path, root, folder.problem)]
        studies = []
        niftis = []
        others = []
        info = None
        for name in folder.names:
            if SUFFIX.search(name):
                niftis.append(folder.path / name)
            elif name.lower() == ACDC_INFO:
                info = folder.path / name
            elif self.pairs and is_phase_file(name) and (study := dicom_file_study(folder.path / name, root)):
                studies.append(study)
            else:
                others.append(name)

        strays = dicom.add(Folder(folder.path, others), self.passed_over)
        self.passed_over.add(Kind.UNREAD_FORMAT, *(path for path in strays if path.suffix.lower() in UNREAD_FORMATS))
        note_strays((path for path in strays if path.suffix.lower() not in UNREAD_FORMATS), self.passed_over)
        return studies + nifti_studies(niftis, root, info, self.passed_over)


def _file_study(path: Path) -> StudyFiles:
    if SUFFIX.search(path.name):
        return nifti_study(path, path)
    if not os.path.exists(path):
        raise InputError("no such file or folder")
    if study := dicom_file_study(path, path):
        return study
    raise InputError(UNPACK if is_archive(path) else NOT_A_SCAN)
