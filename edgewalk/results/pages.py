"""Self-contained HTML pages. Everything that is put into one is escaped."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from edgewalk.files import atomic_write


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters["figure"] = lambda value, form=".1f": "\N{EN DASH}" if value is None else format(value, form)
    templates.filters["data_url"] = lambda jpeg: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    return templates


def write_page(path: Path, template: str, **values: Any) -> None:
    path.write_text(_templates().get_template(template).render(values), encoding="utf-8", errors="replace")


def write_index(out: Path, task: str, key: str, figures: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> None:
    shown = {name: label for name, label in figures.items() if any(row.get(name) is not None for row in rows)}
    with atomic_write(out / "index.html") as path:
        write_page(path, "index.html", task=task, key=key, figures=shown, rows=rows)
