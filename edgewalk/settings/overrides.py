"""What a command's overrides say, read with Hydra's own grammar."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override


def named_values(overrides: Iterable[str]) -> dict[str, Any]:
    """Give each dotted key that the overrides set, with its value. `a={b:1}` sets `a.b`. Hydra's own are left out."""
    values: dict[str, Any] = {}
    for override in map(_parse, overrides):
        if not override.is_hydra_override():
            values.update(_leaves(override.key_or_group, override.value()))
    return values


@cache  # every job of a study repeats most of them
def _parse(override: str) -> Override:
    (parsed,) = OverridesParser.create().parse_overrides([override])
    return parsed


def _leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    else:
        yield key, value


def jobs_of_sweep(overrides: Iterable[str]) -> list[list[str]]:
    """Spell out each job's overrides: `seed=0,1` gives two jobs. Hydra must be initialised."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    choices = []
    for override in parser.parse_overrides(list(overrides)):
        if override.is_discrete_sweep():
            choices.append([f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()])
        elif not override.is_sweep_override():  # an interval's values are its sweeper's to choose
            choices.append([str(override.input_line)])
    return [list(job) for job in product(*choices)]


def is_within(key: str, section: str) -> bool:
    """Tell whether a dotted key is `section` itself or lies below it."""
    return key == section or key.startswith(f"{section}.")


def value_at(values: dict[str, Any], key: str) -> Any:
    """Follow a dotted key. Gives None below a part that is absent, such as a baseline's agent."""
    found: Any = values
    for name in key.split("."):
        found = found.get(name) if isinstance(found, dict) else None
    return found
