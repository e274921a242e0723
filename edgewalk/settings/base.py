"""The base of all settings, the kinds of value that they hold, and the one line that a bad value gets."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from edgewalk.errors import InputError

MAPPING_KEY = "[key]"  # ends pydantic's location where a mapping's key is at fault, and not its value


class Settings(BaseModel):
    """Frozen and validated. Values come from `conf/` or a stored model, so fields have no defaults of their own.

    The exception is a field that stored runs and models lack. Its default is what they did without it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: object) -> Self:
        """Validate plain values. Raises `InputError` with the first bad key and what it allows."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error.errors()[0])) from None

    def plain(self) -> dict[str, Any]:
        """Give the values as they are stored and hashed.

        Defaults are left out, so that a new field changes no key and unfinished runs still resume.
        """
        return self.model_dump(mode="json", exclude_defaults=True)

    def replace(self, **changes: object) -> Self:
        """Return a validated copy with other values."""
        return self.parse(self.plain() | changes)


class _NotAllowed(ValueError):
    """Its text says what is allowed."""


def must_be(allowed: str) -> WrapValidator:
    """Annotate a type with the words that complete "KEY=VALUE must be ..."."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise _NotAllowed(allowed) from None

    return WrapValidator(validate)


def distinct(values: Sequence[object]) -> Sequence[object]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated")
    return values


Switch = Annotated[bool, Field(strict=True), must_be("true or false")]
Count = Annotated[int, Field(strict=True, ge=1), must_be("a whole number of at least 1")]
CountOrZero = Annotated[int, Field(strict=True, ge=0), must_be("a whole number of at least 0")]
# 40 must not become 40.0: a run's key is a hash of its settings as they were written.
_Real = Annotated[int, Field(strict=True)] | Annotated[float, Field(strict=True, allow_inf_nan=False)]
Number = Annotated[_Real, must_be("a number")]
Positive = Annotated[_Real, Field(gt=0), must_be("a number above 0")]
NotNegative = Annotated[_Real, Field(ge=0), must_be("a number of at least 0")]
Share = Annotated[_Real, Field(ge=0, le=1), must_be("a number from 0 to 1")]
Text = Annotated[str, must_be("text; quote it if it holds commas or brackets")]
Widths = Annotated[tuple[Count, ...], Field(min_length=1), must_be("a list of channel counts, such as [16,32,64]")]


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    given = f"{key or 'settings'}={as_override(problem['input'])}"
    if problem["loc"][-1:] == (MAPPING_KEY,):
        given = f"the name {as_override(problem['input'])!r} in {'.'.join(map(str, problem['loc'][:-2]))}"
    match problem["type"]:
        case "value_error" if isinstance(problem["ctx"]["error"], _NotAllowed):
            return f"{given} must be {problem['ctx']['error']}"
        case "literal_error":
            allowed = problem["ctx"]["expected"].replace("'", "")
            return f"{given} must be {allowed}"
        case "extra_forbidden":
            return f"{key} is not a setting; `edgewalk train --cfg job` lists them"
        case "missing":
            return f"the setting {key} is missing"
        case "value_error":  # from a check across fields, whose message starts with one of their names
            message = str(problem["ctx"]["error"])
            return f"{key}.{message}" if key else message
        case "tuple_type":
            return f"{given} must be a list"
        case "model_type" | "dict_type":
            return f"{given} must be a group of settings"
    return f"{given} is not allowed ({problem['msg']})"


def as_override(value: object) -> str:
    """Spell a value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_override, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)
