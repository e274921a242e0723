"""Putting a generated table into a Markdown page."""

from pathlib import Path

from edgewalk.outputs import replacing_file
from imaging.errors import InputError


def replace_table(target: str, text: str) -> None:
    """`target` is FILE#NAME; the text goes between the page's `<!-- NAME -->` and `<!-- /NAME -->`."""
    file, _, name = target.rpartition("#")
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, _, rest = (Path(file).read_text(encoding="utf-8") if file else "").partition(start)
    if end not in rest:
        raise InputError(f"{target}: expected FILE#NAME, and in that file {start.strip()} followed by {end}")
    with replacing_file(Path(file)) as path:
        path.write_text(before + start + text + rest[rest.index(end) :], encoding="utf-8")
