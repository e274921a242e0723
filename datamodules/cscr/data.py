"""An OCT data set, prepared and split by patient."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import cycle
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edgewalk.datamodules.cache import content_key
from edgewalk.datamodules.cscr.preparation import PreparedScan, denoised_scene, prepared_scans
from edgewalk.datamodules.cscr.sources import DECOYS, REPLACED, listed_patients, outside_scans
from edgewalk.datamodules.fingerprints import thumbnail
from edgewalk.datamodules.listing import file_statuses, listing_key
from edgewalk.datamodules.pseudonyms import pseudonym
from edgewalk.datamodules.sets import REVIEWED
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.retina import ABOVE, drawn_retina, flatten
from edgewalk.datamodules.splits import (
    FEWEST_REVIEWED_TO_TEST,
    PARTS,
    read_split,
    reviewed_split,
    shuffled,
    split_table,
)
from edgewalk.errors import InputError
from edgewalk.files import fingerprint
from edgewalk.imaging.oct.bscans import WIDTH

FOLDS = 3  # for data that states none
NO_TEST_FOLD = 0
DECOY_PARTS = ("test", "train", "train") * 2 + ("test", "train", "val")  # dealt out in turn, so a third is tested on
HEALTHY_PER_VALIDATION_PATIENT = 10  # about a tenth validate, as in the cardiac split
# Drawn retinas for a part that has no scan to seed lesions on. No two parts share one.
SPARE_RETINAS = 16
FIRST_SPARE_RETINA = {"train": 1000, "val": 2000, "test": 3000}


@dataclass(frozen=True, eq=False)
class LabelledScan:
    patient: str
    pseudonym: str
    fold: int
    scene: Scene
    normal: bool  # neither it nor any scan in its folder has a lesion, and it is no decoy
    drawn: bool = False
    name: str = ""  # of its file, for messages
    own_pseudonym: str = ""  # from this picture alone
    thumbnails: Sequence[np.ndarray] = ()  # one, unless its lesion is simulated
    row_height: float = 1.0  # in widths of a pixel, in the picture as it came; scores undo the standard height by it

    @cached_property
    def flat(self) -> np.ndarray | None:
        """Lay the retina flat for the simulator. Returns None if it cannot seed lesions."""
        if self.drawn:
            return self.scene.image
        if len(self.scene.pockets) or self.scene.is_decoy:
            return None
        return flatten(self.scene.image)


@dataclass(frozen=True)
class OctData:
    layout: str
    key: str  # of the scans, their labels and their folds
    listing_key: str  # of the files' names and times, and how they are read
    scans: list[LabelledScan]
    stated_parts: dict[str, str]  # each patient's fold, if the data set states them
    fixed_split: dict[str, str] = field(default_factory=dict)  # each patient's part, in a set that has no folds

    def split(self, fold: int, lesions_aside: float) -> dict[str, list[LabelledScan]]:
        """Follow the fixed split. Without one, test on `fold`, and set validation patients aside from the others."""
        if self.fixed_split:
            return {part: [scan for scan in self.scans if self.fixed_split[scan.patient] == part] for part in PARTS}
        rest = [scan for scan in self.scans if scan.fold != fold]
        aside = _validation_patients(rest, lesions_aside)
        return {
            "train": [scan for scan in rest if scan.patient not in aside],
            "val": [scan for scan in rest if scan.patient in aside],
            "test": [scan for scan in self.scans if scan.fold == fold],
        }


def _validation_patients(scans: list[LabelledScan], lesions_aside: float) -> set[str]:
    """Draw some healthy patients, and the share `lesions_aside` of those with a lesion."""
    everyone = {scan.patient for scan in scans}
    ill = {scan.patient for scan in scans if not scan.normal}
    healthy = shuffled(list(everyone - ill), seed=0)
    healthy_count = 1 + len(healthy) // HEALTHY_PER_VALIDATION_PATIENT
    healthy_to_spare = healthy[1:]  # training keeps at least one

    with_lesion = shuffled(list({scan.patient for scan in scans if len(scan.scene.pockets)}), seed=0)
    lesion_count = round(lesions_aside * len(with_lesion))
    return set(healthy_to_spare[:healthy_count] + with_lesion[:lesion_count])


def seeds_of(scans: list[LabelledScan], part: str) -> list[np.ndarray]:
    """Give the simulator flat retinas: this part's normal scans, or else its others, or else drawn ones."""
    normal = [scan for scan in scans if scan.normal]
    for candidates in (normal, scans):
        seeds = [scan.flat for scan in candidates if scan.flat is not None]
        if seeds:
            return seeds
    return [drawn_retina(FIRST_SPARE_RETINA[part] + number) for number in range(SPARE_RETINAS)]


def load_oct_data(
    root: Path | None, cache: Path, label: int | None, denoised: bool, drawn: int, standard_height: bool = False
) -> OctData:
    """Read the data set in `root`, or draw retinas if there is none. The folder round `cache` holds no data."""
    if root is None:
        return _load(fingerprint("drawn", drawn), "", root, cache, label, denoised, drawn, standard_height)
    key = fingerprint(listing_key(root, left_out=[cache, cache.parent, root / REPLACED]), label)
    outside_key = fingerprint(list(file_statuses(outside_scans(root))))
    return _load(key, outside_key, root, cache, label, denoised, drawn, standard_height)


@lru_cache(maxsize=4)  # the jobs of a study follow each other in one process, each with a few sets
def _load(
    key: str,
    outside_key: str,
    root: Path | None,
    cache: Path,
    label: int | None,
    denoised: bool,
    drawn: int,
    standard_height: bool,
) -> OctData:
    if root is None:
        layout = "drawn"
        stated, fixed = {}, {}
        scans = [_drawn_scan(number) for number in range(drawn)]
    else:
        layout, prepared = prepared_scans(root, cache, key + outside_key, label, standard_height)
        scans = _labelled_scans(prepared, root)
        stated = _stated_folds(prepared)
        fixed = {} if stated else _fixed_split(root, layout, list(dict.fromkeys(scan.patient for scan in scans)))
    return _oct_data(layout, key, scans, stated, fixed, cache, denoised)


def reviewed_oct_data(
    prepared: list[PreparedScan], root: Path, others: Collection[str], cache: Path, denoised: bool
) -> OctData:
    """Make a data set of an output folder's scans. `others` are its patients who give none, in lower case."""
    scans = _labelled_scans(prepared, root)
    stated = _stated_folds(prepared)
    patients = {scan.patient: scan.patient for scan in scans}
    fixed = {}
    if not stated and (split_table(root) or len(patients) < FEWEST_REVIEWED_TO_TEST):
        fixed = {patient: part for part, own in reviewed_split(patients, root, others).items() for patient in own}
    data = _oct_data(REVIEWED, "", scans, stated, fixed, cache, denoised)
    return replace(data, listing_key=data.key)  # it follows the content, so no revision can be missed


def _stated_folds(prepared: list[PreparedScan]) -> dict[str, str]:
    return {origin.patient: f"fold {origin.fold}" for origin, *_ in prepared if origin.fold}


def _oct_data(
    layout: str,
    key: str,
    scans: list[LabelledScan],
    stated: dict[str, str],
    fixed: dict[str, str],
    cache: Path,
    denoised: bool,
) -> OctData:
    content = _content_key(scans)  # before BM3D, whose last digits differ between computers
    if fixed:
        content = fingerprint(content, fixed)
    if denoised:
        progress = tqdm(scans, "BM3D", leave=False, delay=2, mininterval=10)
        scans = [replace(scan, scene=denoised_scene(scan.scene, cache)) for scan in progress]
    return OctData(layout, fingerprint(content, denoised), fingerprint(key, denoised), scans, stated, fixed)


def _fixed_split(root: Path, layout: str, patients: list[str]) -> dict[str, str]:
    """Give each patient the part that `splits.csv` states. Decoys without one get a fixed draw, and others none."""
    if table := split_table(root):
        split = read_split(table, patients, others=listed_patients(root))
        return {patient: part for part, own in split.items() for patient in own}
    if layout == DECOYS:
        return dict(zip(shuffled(patients, seed=0), cycle(DECOY_PARTS)))
    return {}


def _content_key(scans: list[LabelledScan]) -> str:
    arrays = (array for scan in scans for array in (scan.scene.image, scan.scene.pockets, scan.scene.fluid))
    about = [(scan.patient, scan.fold, scan.normal) for scan in scans]
    return content_key((array for array in arrays if array is not None), about)


def _drawn_scan(number: int) -> LabelledScan:
    scene = Scene(drawn_retina(number), pockets=np.zeros((0, 2, 2)), band=np.full(WIDTH, ABOVE))
    own_pseudonym = pseudonym(scene.image / 255)
    return LabelledScan(
        patient=f"drawn{number}",
        pseudonym=own_pseudonym,
        fold=1 + number % FOLDS,
        scene=scene,
        normal=True,
        drawn=True,
        own_pseudonym=own_pseudonym,
        thumbnails=[thumbnail(scene.image)],
    )


def _labelled_scans(prepared: list[PreparedScan], root: Path) -> list[LabelledScan]:
    """Settle what depends on other scans: each patient's fold and pseudonym, and which scans are normal."""
    by_patient = defaultdict(list)
    for scan in prepared:
        by_patient[scan.origin.patient].append(scan)
    for patient, own_scans in by_patient.items():
        if len({scan.origin.fold for scan in own_scans}) > 1:
            raise InputError(f"{root}: the patient {patient!r} is in more than one fold")

    dealt_folds = _deal_folds(by_patient)
    folders_with_lesion = {origin.folder for origin, scene, _ in prepared if len(scene.pockets)}
    scans = []
    for origin, scene, small in prepared:
        first_scan = by_patient[origin.patient][0]
        labelled = LabelledScan(
            patient=origin.patient,
            pseudonym=first_scan.origin.pseudonym,
            fold=origin.fold or dealt_folds[origin.patient],
            scene=scene,
            normal=origin.folder not in folders_with_lesion and not scene.is_decoy,
            name=origin.name,
            own_pseudonym=origin.pseudonym,
            thumbnails=[small],
            row_height=origin.row_height,
        )
        scans.append(labelled)
    return scans


def _deal_folds(by_patient: dict[str, list[PreparedScan]]) -> dict[str, int]:
    """Deal patients out to the folds with the ill first, so that every fold gets its share of lesions."""
    ill = []
    healthy = []
    for patient in shuffled(list(by_patient), seed=0):
        if any(len(scan.scene.pockets) for scan in by_patient[patient]):
            ill.append(patient)
        else:
            healthy.append(patient)
    return {patient: 1 + place % FOLDS for place, patient in enumerate(ill + healthy)}
