"""Prepared data on disk, keyed by everything that it was made from."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from imaging.errors import InputError

FORMAT_VERSION = 1  # raise it when preparation changes
Arrays = dict[str, np.ndarray]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def folder_state(root: Path) -> str:
    """Changes when any file below `root` is added, removed or written."""
    if not root.is_dir():
        raise InputError(f"{root}: no such data folder")
    files = sorted(Path(folder, name) for folder, _, names in os.walk(root, followlinks=True) for name in names)
    return digest(
        [(path.relative_to(root), (s := path.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for path in files]
    )


def cached(folder: Path, key: object, prepare: Callable[[], Arrays]) -> Arrays:
    path = folder / f"{digest(FORMAT_VERSION, key)}.npz"
    try:
        with np.load(path) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays = prepare()  # missing or damaged, and either way it can be made again
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{os.getpid()}-{path.name}")
    np.savez(partial, allow_pickle=False, **arrays)
    partial.replace(path)
    return arrays
