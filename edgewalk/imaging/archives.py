"""Telling archives from scans. None is opened: the user is asked to unpack it."""

import os
import re
from pathlib import Path

UNPACK = "is an archive; unpack it, and give the folder or the files that it holds"
ARCHIVE_ENDING = re.compile(r"\.(zip|7z|rar|tar|tgz|tbz2?|txz|bz2|xz|zst|iso|(?<!\.nii\.)gz)$", re.IGNORECASE)
# Of zip, 7z, rar, gzip, bzip2, xz and zstd; a tar file has its own after the first name.
SIGNATURES = (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
TAR_SIGNATURE_AT = 257


def is_archive(path: Path) -> bool:
    """Go by the name's ending. Only a download without one is looked into, since office documents are zips too."""
    if not os.path.isfile(path):
        return False
    if ARCHIVE_ENDING.search(path.name):
        return True
    if path.suffix[1:].isalpha():
        return False
    try:
        with path.open("rb") as stream:
            start = stream.read(TAR_SIGNATURE_AT + len(b"ustar"))
    except OSError:
        return False
    return start.startswith(SIGNATURES) or start[TAR_SIGNATURE_AT:] == b"ustar"
