"""A key that changes with a data folder's files, and costs no reading of them."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.files import fingerprint


def listing_key(root: Path, left_out: Collection[Path]) -> str:
    """Hash the names, sizes and times of the files below `root`, but for hidden folders and those `left_out`."""
    if not root.is_dir():
        raise InputError(f"{root}: no such data folder")
    files = sorted(_files_below(root, {folder.resolve() for folder in left_out}))
    return fingerprint([(path.relative_to(root), *status) for path, status in file_statuses(files)])


def _files_below(root: Path, left_out: set[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root, followlinks=True):
        shown = (name for name in folders if not name.startswith("."))
        folders[:] = [name for name in shown if Path(parent, name).resolve() not in left_out]
        yield from (Path(parent, name) for name in names)


def file_statuses(files: Iterable[Path]) -> Iterator[tuple[Path, tuple[int, int, int]]]:
    """Give each file's size and times. One that is not there is left to the reader, which names it if it needs it."""
    for path in files:
        try:
            status = path.stat()
        except OSError:
            continue
        yield path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
