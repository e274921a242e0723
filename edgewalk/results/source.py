"""Where a result came from, and whether that input has changed since."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from edgewalk.files import file_sha256, fingerprint
from edgewalk.results.stored import Stored


def origin_of(path: Path | str, part: str = "") -> str:
    return fingerprint(os.path.realpath(path), part)


@dataclass(frozen=True)
class Input:
    """One study or examination that a batch has found."""

    path: Path  # absolute: the file or folder that a user would point to
    root: Path  # the command's argument that it was found at or below
    files: Sequence[Path]
    part: str = ""  # tells apart inputs that share a path
    label: Path | None = None  # in place of the path, for naming: a file's without its ending, say
    other_paths: Sequence[Path] = ()  # what its path was, if it had more or fewer files then
    files_are_named: bool = False  # whether the result depends on the files' names too
    payload: Any = None  # what the job's reader needs

    @cached_property
    def origin(self) -> str:
        """What makes it the same input another time."""
        return self.origin_at(self.path)

    def origin_at(self, path: Path) -> str:
        return origin_of(path, self.part)

    @cached_property
    def status_fingerprint(self) -> str:
        statuses = [(path, path.stat()) for path in self.files if path.is_file()]
        return fingerprint([(path, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for path, one in statuses])

    @cached_property
    def content_fingerprint(self) -> str:
        names = [path.name for path in self.files] if self.files_are_named else []
        return fingerprint([file_sha256(path) for path in self.files if path.is_file()], names, self.part)


class Source(Stored):
    """A result's `source.json`. It follows an input that is moved or copied."""

    id: str  # never changes, so that the tables' rows stay with the result
    origin: str
    path: str | None  # None in a version-1 result that no batch has seen again, as are the next two
    content: str | None
    settings: str | None  # a fingerprint of the model and the options
    status: str  # of the files' sizes and times; while it holds, they need not be read again
    replaced: str | None = None  # where the corrected result that this one replaced is kept

    @property
    def is_version_1(self) -> bool:
        return self.content is None
