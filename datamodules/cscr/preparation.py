"""Labelled pictures brought into the networks' grid, and kept in the cache."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.cache import Arrays, cached
from edgewalk.datamodules.cscr.sources import LabelledPicture, read_labelled_pictures
from edgewalk.datamodules.fingerprints import thumbnail
from edgewalk.datamodules.pseudonyms import pseudonym
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.retina import outer_band
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import fingerprint
from edgewalk.imaging.oct.bscans import denoise, prepare_bscan


class Origin(NamedTuple):
    """Where a scan came from. The cache stores it as a JSON list, in this order."""

    patient: str
    fold: int | None  # if the data set states one
    folder: str
    pseudonym: str  # from this picture alone
    name: str  # for messages


class PreparedScan(NamedTuple):
    origin: Origin
    scene: Scene
    thumbnail: np.ndarray  # of the picture as it came


def prepared_scans(root: Path, cache: Path, key: str, label: int | None) -> tuple[str, list[PreparedScan]]:
    """Read and prepare a data set, unless the cache has it. Returns the layout's name, and its scans."""

    def prepare() -> Arrays:
        layout, pictures = read_labelled_pictures(root, label)
        scans = [_prepare(picture) for picture in pictures]
        if not scans:
            raise InputError(f"{root}: no labelled scans")
        return _pack(layout, scans)

    return _unpack(cached(cache, ("oct", key), prepare))


def denoised_scene(scene: Scene, cache: Path) -> Scene:
    """Apply BM3D, which is slow enough for each image to be cached by itself."""
    key = ("bm3d-lc", scene.image.shape, fingerprint(scene.image.tobytes()))
    stored = cached(cache, key, lambda: {"image": denoise(scene.image)})
    return replace(scene, image=stored["image"])


def _prepare(labelled: LabelledPicture) -> PreparedScan:
    with prefix_errors(labelled.path):
        bscan = prepare_bscan(labelled.picture)
    scene = Scene(
        image=bscan.image,
        pockets=bscan.from_picture(labelled.pockets),
        band=outer_band(bscan.image),
        fluid=None if labelled.fluid is None else bscan.cut(labelled.fluid),
    )
    # The name comes from the raw pixels, so that it outlasts a change in preparation.
    brightest = abs(labelled.picture).max() or 1
    name = pseudonym(labelled.picture / brightest)
    origin = Origin(labelled.patient, labelled.fold, str(labelled.path.parent), name, labelled.path.name)
    return PreparedScan(origin, scene, thumbnail(labelled.picture))


def _pack(layout: str, scans: Iterable[PreparedScan]) -> Arrays:
    arrays = {}
    origins = []
    for number, (origin, scene, small) in enumerate(scans):
        origins.append(origin)
        arrays[f"thumbnail{number}"] = small
        arrays[f"image{number}"] = scene.image
        arrays[f"pockets{number}"] = scene.pockets
        arrays[f"band{number}"] = scene.band
        if scene.fluid is not None:
            arrays[f"fluid{number}"] = scene.fluid
    arrays["index"] = np.array(json.dumps([layout, origins]))
    return arrays


def _unpack(arrays: Arrays) -> tuple[str, list[PreparedScan]]:
    layout, origins = json.loads(arrays["index"].item())
    scans = []
    for number, origin in enumerate(origins):
        scene = Scene(
            image=arrays[f"image{number}"],
            pockets=arrays[f"pockets{number}"],
            band=arrays[f"band{number}"],
            fluid=arrays.get(f"fluid{number}"),
        )
        scans.append(PreparedScan(Origin(*origin), scene, arrays[f"thumbnail{number}"]))
    return layout, scans
