"""Putting a generated table into a Markdown page."""

from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.files import atomic_write


def replace_table(target: str, table: str) -> None:
    """Replace the text between `<!-- NAME -->` and `<!-- /NAME -->` in a page. `target` is FILE#NAME."""
    file, _, name = target.rpartition("#")
    start = f"<!-- {name} -->\n"
    end = f"<!-- /{name} -->"
    page = Path(file).read_text(encoding="utf-8") if file else ""
    before, _, rest = page.partition(start)
    _, found_end, after = rest.partition(end)
    if not found_end:
        raise InputError(f"{target}: expected FILE#NAME, and in that file {start.strip()} followed by {end}")
    with atomic_write(Path(file)) as path:
        path.write_text(before + start + table + end + after, encoding="utf-8")
