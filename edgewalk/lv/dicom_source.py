"""Finding again the DICOM images that a study was made from, for its DICOM Segmentations."""

from pathlib import Path

import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.mri.discovery import find_studies
from edgewalk.imaging.mri.inputs import read_study
from edgewalk.imaging.mri.scan import Scan
from edgewalk.lv.result import Study

# Of the stored image with the scan. Clipping and version 1's JPEG leave over 0.95; another patient gives under 0.7.
SAME_IMAGE_CORRELATION = 0.85


def find_dicom(path: Path, study: Study) -> Scan:
    """Read the study at or below `path` whose pixels are this result's."""
    with prefix_errors(path):
        problem = InputError("those DICOM images are not the ones that this result was made from")
        found = find_studies([path], pairs=study.answer.is_ed_and_es).studies
        for files in found:
            try:
                scan = read_study(files, study.series)
            except InputError as error:
                problem = error if len(found) == 1 else problem
                continue
            if _is_same_image(scan, study):
                return checked_for_segmentation(scan)
        raise problem


def recorded_dicom(path: str | None, study: Study) -> Scan:
    """Read the study again from where its result says that it lay."""
    if path is None:
        cause = "it is not recorded where their source images are"
    elif not Path(path).exists():
        cause = f"their source images are no longer at {path}"
    else:
        try:
            return find_dicom(Path(path), study)
        except InputError as error:
            cause = f"their source images cannot be used ({error})"
    raise InputError(
        f"holds DICOM Segmentations, which must be made again too, but {cause}: add --dicom-seg DICOM_FOLDER"
    )


def checked_for_segmentation(scan: Scan) -> Scan:
    if not scan.frames or not scan.spacing:
        raise InputError("--dicom-seg needs DICOM input that states its pixel spacing")
    return scan


def _is_same_image(scan: Scan, study: Study) -> bool:
    stored = study.image.pixels
    if scan.voxels.shape != stored.shape:
        return False
    shown = (stored[0] > 0) & (stored[0] < 255)
    return bool(np.corrcoef(stored[0][shown], scan.voxels[0][shown])[0, 1] > SAME_IMAGE_CORRELATION)
