"""Atomic writes, fingerprints and format versions, for everything that edgewalk stores."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgewalk.errors import InputError, prefix_errors

FINGERPRINT_LENGTH = 16  # hexadecimal digits


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` in one move once the block has ended without an error."""
    # The name keeps its ending, from which libraries choose the format. Two processes may write the same file.
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        with prefix_errors(path):
            yield partial
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def text_fingerprint(text: str) -> str:
    return sha256(text.encode())[:FINGERPRINT_LENGTH]


def fingerprint(*parts: object) -> str:
    """Hash plain values. Stored runs and checkpoints are found again by these, so the encoding must never change."""
    return text_fingerprint(json.dumps(parts, sort_keys=True, default=str))


def check_format_version(source: object, found: object, current: int) -> None:
    """Refuse what a later release wrote, and what states no version."""
    if not isinstance(found, int):
        raise InputError(f"{source}: not a file of edgewalk's, or damaged (it has no format version)")
    if found > current:
        raise InputError(f"{source}: written by a newer edgewalk (format {found}); upgrade to open it")


def natural_order(name: object) -> list[int | str]:
    """Give a sort key that orders names as people number files: 2 before 10."""
    parts = re.split(r"([0-9]+)", str(name).lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
