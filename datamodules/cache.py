"""Prepared data on disk, keyed by everything that it was made from."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from edgewalk.files import atomic_write, fingerprint

FORMAT_VERSION = 2  # raise it when preparation changes
Arrays = dict[str, np.ndarray]


def cached(folder: Path, key: object, prepare: Callable[[], Arrays]) -> Arrays:
    """Load the arrays that are stored under `key`, or prepare and store them."""
    path = folder / f"{fingerprint(FORMAT_VERSION, key)}.npz"
    try:
        with np.load(path) as stored:
            return dict(stored)
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        arrays = prepare()  # missing or damaged, and either way it can be made again
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)
    return arrays


def content_key(arrays: Iterable[np.ndarray], *plain: object) -> str:
    """Hash prepared data, which stays the same when its files are moved, copied or joined by others."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(array.tobytes())
    return fingerprint(digest.hexdigest(), *plain)
