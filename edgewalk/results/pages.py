"""Self-contained HTML pages. Everything that is put into one is escaped."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from edgewalk.files import atomic_write

TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, template: str, **values: Any) -> None:
    page = environment().get_template(template).render(values)
    with atomic_write(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


@cache
def asset(name: str) -> Markup:
    """Read a script or a style sheet, which goes into a page as it is."""
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))


@cache
def environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(TEMPLATES)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, optimized=False, auto_reload=False
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["asset"] = asset
    templates.filters["figure"] = _figure
    templates.filters["data_url"] = _data_url
    return templates


def _figure(value: float | None, form: str = ".1f") -> str:
    return "\N{EN DASH}" if value is None else format(value, form)


def _data_url(jpeg: bytes) -> Markup:
    return Markup("data:image/jpeg;base64," + base64.b64encode(jpeg).decode())
