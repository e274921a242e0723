"""Pieces of the page that the reports' own templates draw: curves, bull's-eyes and the view from the front."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from edgewalk.results.pages import environment

TEMPLATES = Path(__file__).parent / "templates"


def fragment(name: str, **values: Any) -> str:
    return _template(name).render(values)


@cache
def _template(name: str) -> jinja2.Template:
    return environment().from_string((TEMPLATES / name).read_text(encoding="utf-8"))
