"""Opening version-1 results: what both jobs share. Each job recovers its own answer and corrections."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgewalk.errors import InputError, first_line
from edgewalk.files import text_fingerprint
from edgewalk.flags import Flag
from edgewalk.results.source import Source

# Version 1 stored a flag's code and message alone. These are the factors that it used; all others were 1.
FACTORS = {
    0.0: ("no_ventricle", "not_short_axis", "not_oct", "unreadable"),
    0.5: ("not_covered", "open_trace", "impossible_spacing"),
    0.65: ("unsure_outline", "unsure_base", "unusual_spacing", "missing_slice", "other_pockets", "joined_pockets"),
    0.8: ("uneven_slices",),
    0.85: ("uneven_phases",),
    0.9: ("base_at_edge", "no_spacing"),
    0.95: ("repeated_slice",),
}
SAME_POINT_WITHIN = 1.0  # pixels; processors with and without bfloat16 give slightly different answers


def are_same_points(stored: ArrayLike, fresh: ArrayLike) -> bool:
    return np.shape(stored) == np.shape(fresh) and np.allclose(stored, fresh, rtol=0, atol=SAME_POINT_WITHIN)


@contextmanager
def damage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: this result is damaged ({type(error).__name__}: {first_line(error)})") from error


def flag_of(stored: dict[str, str]) -> Flag:
    code, message = stored["code"], stored["message"]
    factor = next((factor for factor, codes in FACTORS.items() if code in codes), 1.0)
    about_slice = re.search(r"(?i)\bslice (\d+)", message)
    about_side = re.match(r"The (left|right) tip|The lesion runs off the (left|right)", message)
    return Flag(
        code,
        message,
        factor,
        slice=int(about_slice[1]) if about_slice else None,
        side=about_side[1] or about_side[2] if about_side else None,
    )


def source_of(summary: dict[str, Any]) -> Source | None:
    stamp = summary.get("source")
    if not stamp:
        return None
    return Source(id=stamp["id"], origin=stamp["id"], path=None, content=None, settings=None, status=stamp["state"])


def origin_fingerprint(origin: object) -> str:
    return text_fingerprint(ascii(origin))


def status_fingerprint(paths: Sequence[Path], out: Path, settings: object) -> str:
    """Work out the stamp by which version 1 knew an unchanged input: its files' sizes and times, and the settings."""
    statuses = []
    for path in paths:
        below = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
        files = [file for file in below if not file.resolve().is_relative_to(out.resolve())] if below else [path]
        statuses += [file.stat() for file in files if file.is_file()]
    return origin_fingerprint([sorted((status.st_size, status.st_mtime_ns) for status in statuses), settings])
