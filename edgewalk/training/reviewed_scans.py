"""The accepted and corrected B-scans of `edgewalk measure`, as labelled scans."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.doubt import NOT_A_B_SCAN
from edgewalk.cscr.result import Examination
from edgewalk.cscr.storage import CSCR_JOB, EXAMINATIONS, MEASUREMENTS
from edgewalk.datamodules.cscr.data import OctData, reviewed_oct_data
from edgewalk.datamodules.cscr.label_tables import Row
from edgewalk.datamodules.cscr.masks import tips_of_mask
from edgewalk.datamodules.cscr.preparation import prepare_scan
from edgewalk.datamodules.cscr.sets import OctSets
from edgewalk.datamodules.cscr.sources import LabelledPicture, label_table, read_pages_of, with_fluid
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.contours import rasterise
from edgewalk.imaging.oct.bscans import Box, prepare_bscan, widened
from edgewalk.imaging.oct.tip_tables import whole_number
from edgewalk.models.model import Model
from edgewalk.settings.sets import SetSettings
from edgewalk.tracking import store
from edgewalk.training.reviewed import ACCEPTED, CORRECTED, REJECTED, ReviewedFolder, is_output_folder, state_of

NO_RETINA = "without a retina"
OFF_THE_PICTURE = (np.nan, np.nan)
# The correlation of a file with the result's own copy, both at this size. A judgement: JPEG costs far less.
COMPARED_SIZE = (64, 64)
SAME_SCAN_ABOVE = 0.98


def load_oct_sets(
    sets: Sequence[SetSettings], denoised: bool, standard_height: bool, drawn: int, scored: Model | None = None
) -> OctSets:
    """Read a run's sets, of which any may be an output folder. `scored` is the model of an evaluation."""
    cache = store.home() / "cache"
    reviewed = {
        given: _read_folder(given.folder, cache, denoised, standard_height, scored)
        for given in sets
        if given.folder and is_output_folder(given.folder, CSCR_JOB) and not _has_own_labels(given.folder)
    }
    return OctSets(sets, cache, denoised, standard_height, drawn, reviewed)


def _has_own_labels(root: Path) -> bool:
    table = label_table(root)
    return table is not None and table.name.lower() == "labels.csv"


def _read_folder(root: Path, cache: Path, denoised: bool, standard_height: bool, scored: Model | None) -> OctData:
    reviewed = ReviewedFolder(root, CSCR_JOB, "scans", scored)
    by_examination = reviewed.users_columns(EXAMINATIONS)
    by_scan = reviewed.users_columns(MEASUREMENTS, "scan")
    read_pages = lru_cache(maxsize=1)(read_pages_of)  # a volume's scans follow each other
    prepared = []
    everyone = set()
    for folder, _ in reviewed.results():
        with prefix_errors(folder.path):
            examination: Examination = folder.read()
            name = examination.name
            for index, scan in enumerate(examination.scans):
                about = {"patient": name} | by_examination.get((name,), {}) | by_scan.get((name, str(index)), {})
                everyone.add(about["patient"].lower())
                state = _state(examination, scan)
                if state not in (ACCEPTED, CORRECTED):
                    reviewed.count(state)
                    continue
                reviewed.count(state, examination.model)
                picture = _picture(scan, partial(read_pages, part=examination.part))
                prepared.append(prepare_scan(_labelled(scan, picture, about), standard_height))
    reviewed.tell_counts()
    return reviewed_oct_data(prepared, root, everyone, cache, denoised)


def _state(examination: Examination, scan: Measurement) -> str:
    if examination.verdict == REJECTED:
        return REJECTED
    if not scan.jpeg or not scan.shows_retina or scan.has_flag(NOT_A_B_SCAN):
        return NO_RETINA  # which is no example of a retina without fluid
    return state_of(scan.verdict, scan.edited)


def _picture(scan: Measurement, read_pages: Callable[[Path], list[np.ndarray]]) -> np.ndarray:
    """Read the scan from its own file, since the result keeps only a compressed part of it."""
    path = Path(scan.source)
    if not path.is_file():
        raise InputError(f"{path} is gone; put it back, or run `edgewalk measure` on it where it is now")
    with prefix_errors(path):
        pages = read_pages(path)
        page = scan.page or 0
        if page >= len(pages) or not _is_same_scan(scan, pages[page]):
            raise InputError("is no longer the scan that was measured; put that back, or reject this result")
    return pages[page]


def _is_same_scan(scan: Measurement, picture: np.ndarray) -> bool:
    if list(picture.shape[::-1]) != scan.size:
        return False
    kept = cv2.imdecode(np.frombuffer(scan.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    both = (kept, widened(prepare_bscan(picture), picture, Box(*scan.box)).image)
    small = [cv2.resize(image, COMPARED_SIZE, interpolation=cv2.INTER_AREA).ravel() for image in both]
    return bool(np.corrcoef(small)[0, 1] > SAME_SCAN_ABOVE)


def _labelled(scan: Measurement, picture: np.ndarray, about: Row) -> LabelledPicture:
    """Take the tips, and the outlines too if they agree with them."""
    tips = [[scan.left or OFF_THE_PICTURE, scan.right or OFF_THE_PICTURE]] if scan.has_fluid else []
    pockets = np.array(tips, float).reshape(-1, 2, 2)
    labelled = LabelledPicture(
        Path(scan.source), about["patient"].lower(), whole_number(about, "fold"), picture, pockets
    )
    if scan.area_px is None:
        return labelled
    is_fluid = np.any([rasterise(np.array(outline), picture.shape) for outline in scan.outlines], axis=0)
    fluid = is_fluid.astype(np.uint8) * 255
    return with_fluid(labelled, fluid, scan.label) if len(tips_of_mask(fluid)) else labelled
