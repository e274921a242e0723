"""A search through everything that a command wrote, for checking that it does not say who was scanned."""

import base64
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

DATA_URL = re.compile(rb";base64,([A-Za-z0-9+/]+={0,2})")


def texts_in(folder: Path) -> Iterator[bytes]:
    """Yield the content of every file under the folder, decompressed if .gz, and what each page embeds as base64."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    assert files, f"nothing to search in {folder}"
    for file in files:
        content = file.read_bytes()
        yield gzip.decompress(content) if file.suffix == ".gz" else content
        if file.suffix == ".html":
            for encoded in DATA_URL.findall(content):
                yield base64.b64decode(encoded)
