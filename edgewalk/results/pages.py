"""Self-contained HTML pages. Everything that is put into one is escaped."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from edgewalk.files import atomic_write


def write_page(path: Path, template: str, **values: Any) -> None:
    page = _templates().get_template(template).render(values)
    with atomic_write(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters["figure"] = _figure
    templates.filters["data_url"] = _data_url
    return templates


def _figure(value: float | None, form: str = ".1f") -> str:
    return "\N{EN DASH}" if value is None else format(value, form)


def _data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
