"""What the names of folders say of a visit and an eye."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Literal, NamedTuple

# Only visits of one kind can be ordered. `baseline` comes before a `time` or a `number`.
Kind = Literal["date", "time", "number", "baseline", "phase", "unclear"]

DAYS_IN = {"d": 1, "w": 7, "m": 30.4375, "y": 365.25}
MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
EYES = {"od": "right", "right": "right", "os": "left", "left": "left"}
EYES_ALONE = {"r": "right", "re": "right", "l": "left", "le": "left"}  # within a longer name, these may be initials
SEPARATORS = " _-.,()"

_GAP = "[-_ .]"
_YEAR = r"(20\d\d)"
_MONTH = f"({'|'.join(f'{month}|{month[:3]}' for month in MONTHS)}|sept)"
_UNIT = "(day|week|wk|month|mo|year|yr)s?"
_COUNT = r"(\d{1,3}(?:\.\d)?)"


class When(NamedTuple):
    kind: Kind
    value: float  # in days, for a date or a time
    text: str
    is_abbreviated: bool = False  # `m3` and `v2` may as well be a mouse and a volunteer


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


def _day(year: str, month: str, day: str | None) -> float:
    number = int(month) if month.isdecimal() else 1 + [name[:3] for name in MONTHS].index(month[:3].lower())
    return date(int(year), number, int(day or 1)).toordinal()


def _days(unit: str, count: str) -> float:
    return DAYS_IN[unit[0].lower()] * float(count)


class _Form(NamedTuple):
    kind: Kind
    pattern: re.Pattern[str]
    value: Callable[..., float]  # of the pattern's groups


# Where a name holds several, the first of these orders the visit.
_SPELT_OUT = (
    _Form("date", _word(rf"{_YEAR}{_GAP}(\d\d?){_GAP}(\d\d?)"), _day),
    _Form("date", _word(rf"{_YEAR}(\d\d)(\d\d)"), _day),
    _Form("date", _word(rf"(?:(\d\d?){_GAP}?)?{_MONTH}{_GAP}?{_YEAR}"), lambda d, m, y: _day(y, m, d)),
    _Form("date", _word(rf"{_YEAR}{_GAP}?{_MONTH}(?:{_GAP}?(\d\d?))?"), _day),
    _Form("unclear", _word(r"\d\d?[-_./]\d\d?[-_./](?:20)?\d\d"), lambda: 0),  # day or month first?
    _Form("date", _word(rf"{_YEAR}-(\d\d)()"), _day),
    _Form("time", _word(f"{_UNIT}{_GAP}?{_COUNT}"), _days),
    _Form("number", _word(rf"(?:visit|session|ses|timepoint){_GAP}?(\d{{1,3}})"), float),
    _Form("time", _word(f"{_COUNT}{_GAP}?{_UNIT}"), lambda count, unit: _days(unit, count)),
    _Form("baseline", _word("baseline"), lambda: -1),
    _Form("phase", _word("before|pre"), lambda: 0),
    _Form("phase", _word("after|post"), lambda: 1),
)
_ABBREVIATED = (
    _Form("time", _word(f"([dwmy]){_COUNT}"), _days),
    _Form("time", _word(f"{_COUNT}([dwmy])"), lambda count, unit: _days(unit, count)),
    _Form("number", _word(r"(?:v|t|fu)(\d{1,2})"), float),
    _Form("baseline", _word("bl"), lambda: -1),
    _Form("unclear", _word(_MONTH), lambda _: 0),  # of which year?
)
_EYE = _word(f"({'|'.join(EYES)})(?:{_GAP}?eye)?")


def take_visit(name: str, abbreviated: bool = False) -> tuple[When | None, str]:
    """Find the visit in a name, such as `visit2_2026-03-01`. Returns it and the rest of the name."""
    found: dict[Kind, When] = {}
    for form in _ABBREVIATED if abbreviated else _SPELT_OUT:
        matches = list(form.pattern.finditer(name))
        if form.kind in found or not matches or (abbreviated and found):
            continue
        match = matches[-1]  # a date of birth comes before that of a visit
        try:
            found[form.kind] = When(form.kind, form.value(*match.groups()), match[0], abbreviated)
        except ValueError:
            continue  # a number that is no date
        name = _without(name, match)
    return min(found.values(), key=lambda when: when.kind == "unclear", default=None), name


def find_visit(names: Sequence[str]) -> tuple[When | None, int, list[str]]:
    """Find the visit in the last of a path's names that has one. Returns it, that name's index, and what is left."""
    for abbreviated in (False, True):
        for index in reversed(range(len(names))):
            when, rest = take_visit(names[index], abbreviated)
            if when:
                return when, index, [*names[:index], rest, *names[index + 1 :]]
    return None, len(names), list(names)


def take_eyes(name: str) -> tuple[set[str], str]:
    """Find the eyes that a name states. Returns them and the rest of the name."""
    if name.lower() in EYES_ALONE:
        return {EYES_ALONE[name.lower()]}, ""
    eyes = set()
    while match := _EYE.search(name):
        eyes.add(EYES[match[1].lower()])
        name = _without(name, match)
    return eyes, name


def _without(name: str, match: re.Match[str]) -> str:
    pieces = name[: match.start()].rstrip(SEPARATORS), name[match.end() :].lstrip(SEPARATORS)
    return "_".join(filter(None, pieces))


def can_be_ordered(whens: Sequence[When | None]) -> bool:
    kinds = {when.kind if when else "unclear" for when in whens}
    if "baseline" in kinds and not kinds & {"date", "phase"}:
        kinds = kinds - {"baseline"} or kinds
    return len(kinds) == 1 and kinds != {"unclear"}


def days_since_first(whens: Sequence[When | None]) -> list[float] | None:
    """Place visits in time, if their names give that and they are in its order."""
    if not can_be_ordered(whens) or not any(when and when.kind in ("date", "time") for when in whens):
        return None
    days = [max(when.value, 0) for when in whens if when]
    return [day - days[0] for day in days] if days == sorted(set(days)) else None
