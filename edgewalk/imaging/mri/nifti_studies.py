"""The studies among one folder's NIfTI files: a file each, except in an ACDC patient's folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from edgewalk.files import natural_order
from edgewalk.imaging.mri.nifti import SUFFIX
from edgewalk.imaging.mri.study_files import StudyFiles
from edgewalk.imaging.passed_over import Kind, PassedOver

ACDC_INFO = "info.cfg"
ACDC_FILE = re.compile(r"(?P<patient>.*)_(?:(?P<cine>4d)|frame\d+)(?:_0000)?", re.IGNORECASE)
# As ACDC, M&Ms, nnU-Net and BIDS name their labels, and as edgewalk names its masks.
MASK_FILE = re.compile(r"(.*[-_. ])?(gt|d?seg|segmentation|masks?|labels?)", re.IGNORECASE)
MASK_FOLDER = re.compile(r"gt|ground[-_ ]?truth|segmentations?|masks?|labels?(tr|ts)?", re.IGNORECASE)


def nifti_study(path: Path, root: Path) -> StudyFiles:
    return StudyFiles(path, root, path.parent / _stem(path), [path])


def nifti_studies(files: Sequence[Path], root: Path, info: Path | None, passed_over: PassedOver) -> list[StudyFiles]:
    """Group the NIfTI files of one folder. `info` is ACDC's `Info.cfg`, if one lies beside them."""
    if not files:
        return []
    folder = files[0].parent
    in_mask_folder = any(map(MASK_FOLDER.fullmatch, folder.relative_to(root).parts))
    masks = {path for path in files if in_mask_folder or MASK_FILE.fullmatch(_stem(path))}
    passed_over.add(Kind.MASK, *masks)
    scans = sorted(set(files) - masks, key=lambda path: (natural_order(path.name), path.name))

    matches = {path: match for path in scans if (match := ACDC_FILE.fullmatch(_stem(path)))}
    cines = [path for path, match in matches.items() if match["cine"]]
    frames = [path for path in matches if path not in cines]
    is_one_patient = len({match["patient"].casefold() for match in matches.values()}) == 1 and len(cines) <= 1
    if not is_one_patient or not (info or len(frames) == 2):
        return [nifti_study(path, root) for path in scans]
    # The frames are two of the cine's phases.
    patient = StudyFiles(folder, root, folder, cines or frames, info=info)
    return [patient] + [nifti_study(path, root) for path in scans if path not in matches]


def _stem(path: Path) -> str:
    return SUFFIX.sub("", path.name)
