"""An OCT data set, prepared and split by patient."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edgewalk.datamodules.cache import Arrays, cached
from edgewalk.datamodules.cscr.sources import read_labelled_pictures
from edgewalk.datamodules.lv.exams import pseudonym
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.retina import ABOVE, drawn_retina, flatten, outer_band
from edgewalk.datamodules.splits import shuffled
from edgewalk.errors import InputError
from edgewalk.files import fingerprint, folder_fingerprint
from edgewalk.imaging.oct.bscans import WIDTH, denoise, prepare_bscan

FOLDS = 3


@dataclass(frozen=True, eq=False)
class LabelledScan:
    patient: str
    pseudonym: str
    fold: int
    scene: Scene
    normal: bool  # neither it nor any scan in its folder has a lesion
    drawn: bool = False

    @cached_property
    def flat(self) -> np.ndarray | None:
        """As the simulator needs it, if it can seed lesions."""
        return self.scene.image if self.drawn else None if len(self.scene.pockets) else flatten(self.scene.image)


@dataclass(frozen=True)
class OctData:
    layout: str
    key: str
    scans: list[LabelledScan]

    def split(self, fold: int, lesions_aside: float) -> dict[str, list[LabelledScan]]:
        """Test on `fold` (0 for none), and set validation patients aside from the others."""
        if fold and fold not in (folds := {scan.fold for scan in self.scans}):
            raise InputError(f"fold={fold} is not one of this data's folds {sorted(folds)}, or 0 to train on all")
        rest = [scan for scan in self.scans if scan.fold != fold]
        ill = {scan.patient for scan in rest if not scan.normal}
        healthy = shuffled(list({scan.patient for scan in rest} - ill), 0)
        with_lesion = shuffled(list({scan.patient for scan in rest if len(scan.scene.pockets)}), 0)
        aside = {*healthy[1:][: 1 + len(healthy) // 10], *with_lesion[: round(lesions_aside * len(with_lesion))]}
        return {
            "train": [scan for scan in rest if scan.patient not in aside],
            "val": [scan for scan in rest if scan.patient in aside],
            "test": [scan for scan in self.scans if scan.fold == fold],
        }


def seeds_of(scans: list[LabelledScan], part: str) -> list[np.ndarray]:
    """Flat retinas for the simulator, from this part's own scans; drawn ones where it has none to offer."""
    for candidates in ([scan for scan in scans if scan.normal], scans):
        if seeds := [scan.flat for scan in candidates if scan.flat is not None]:
            return seeds
    return [drawn_retina(1000 * (1 + ["train", "val", "test"].index(part)) + number) for number in range(16)]


def load_oct_data(root: Path | None, cache: Path, label: int | None, denoised: bool, drawn: int) -> OctData:
    return _load(
        fingerprint(folder_fingerprint(root), label) if root else fingerprint("drawn", drawn),
        root,
        cache,
        label,
        denoised,
        drawn,
    )


@lru_cache(maxsize=1)
def _load(key: str, root: Path | None, cache: Path, label: int | None, denoised: bool, drawn: int) -> OctData:
    layout, scans = _read(root, cache, key, label) if root else ("drawn", [_drawn(number) for number in range(drawn)])
    if denoised:

        def clean(scan: LabelledScan) -> LabelledScan:
            image = scan.scene.image
            stored = cached(
                cache, ("bm3d-lc", image.shape, fingerprint(image.tobytes())), lambda: {"image": denoise(image)}
            )
            return replace(scan, scene=replace(scan.scene, image=stored["image"]))

        scans = [clean(scan) for scan in tqdm(scans, "BM3D", leave=False, delay=2, mininterval=10)]
    return OctData(layout, fingerprint(key, denoised), scans)


def _drawn(number: int) -> LabelledScan:
    scene = Scene(drawn_retina(number), np.zeros((0, 2, 2)), np.full(WIDTH, ABOVE))
    return LabelledScan(
        f"drawn{number}", pseudonym(scene.image / 255), 1 + number % FOLDS, scene, normal=True, drawn=True
    )


def _read(root: Path, cache: Path, key: str, label: int | None) -> tuple[str, list[LabelledScan]]:
    def prepare() -> Arrays:
        layout, pictures = read_labelled_pictures(root, label)
        arrays: Arrays = {}
        facts = []
        for number, one in enumerate(pictures):
            scan = prepare_bscan(one.picture)
            facts.append(
                (one.patient, one.fold, str(one.path.parent), pseudonym(one.picture / (abs(one.picture).max() or 1)))
            )
            arrays |= {f"image{number}": scan.image, f"pockets{number}": scan.from_picture(one.pockets)}
            arrays[f"band{number}"] = outer_band(scan.image)
            if one.fluid is not None:
                arrays[f"fluid{number}"] = scan.cut(one.fluid)
        if not facts:
            raise InputError(f"{root}: no labelled scans")
        return arrays | {"index": np.array(json.dumps([layout, facts]))}

    arrays = cached(cache, ("oct", key), prepare)
    layout, facts = json.loads(arrays["index"].item())
    scenes = [
        Scene(arrays[f"image{n}"], arrays[f"pockets{n}"], arrays[f"band{n}"], arrays.get(f"fluid{n}"))
        for n in range(len(facts))
    ]
    own: dict[str, list[tuple[Scene, int | None]]] = defaultdict(list)
    for (patient, fold, *_), scene in zip(facts, scenes, strict=True):
        own[patient].append((scene, fold))
    if torn := [patient for patient, found in own.items() if len({fold for _, fold in found}) > 1]:
        raise InputError(f"{root}: the patient {torn[0]!r} is in more than one fold")
    # Dealt out with the ill first, so that every fold gets its share of lesions.
    dealt = sorted(shuffled(list(own), 0), key=lambda patient: not any(len(scene.pockets) for scene, _ in own[patient]))
    folds = {patient: own[patient][0][1] or 1 + place % FOLDS for place, patient in enumerate(dealt)}
    names = {patient: name for patient, _, _, name in reversed(facts)}  # from each one's first picture
    ill_folders = {folder for (_, _, folder, _), scene in zip(facts, scenes, strict=True) if len(scene.pockets)}
    return layout, [
        LabelledScan(patient, names[patient], folds[patient], scene, folder not in ill_folders)
        for (patient, _, folder, _), scene in zip(facts, scenes, strict=True)
    ]
