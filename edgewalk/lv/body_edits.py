"""A height, weight or heart rate that a user gives for a result, by an option or in `summary.csv`."""

from collections.abc import Hashable, Mapping
from typing import Literal

from edgewalk.errors import InputError
from edgewalk.imaging.mri.body import RANGES, Body, Quantity, Reading
from edgewalk.lv.body import given
from edgewalk.results.job import ROW_KEY
from edgewalk.results.record import Correction, Record


class GiveBody(Correction):
    """The field names are a stored format."""

    kind: Literal["body"] = "body"
    quantity: Quantity
    value: float | None  # None says that it is not known, whatever the header has

    def describe(self) -> str:
        allowed = RANGES[self.quantity]
        return f"{allowed.noun} is {'not known' if self.value is None else f'{self.value:g} {allowed.unit}'}"

    @property
    def subject(self) -> Hashable:
        return self.kind, self.quantity


def given_in(record: Record) -> Body:
    return {one.quantity: Reading(one.value, "given") for one in record.in_force(GiveBody)}


def body_corrections(body: Body, record: Record) -> list[Correction]:
    """Make the entries for those of a user's values that the record does not already have."""
    standing = given_in(record)
    return [GiveBody(quantity=name, value=one.value) for name, one in body.items() if standing.get(name) != one]


def body_edits(typed: Mapping[str, str], shown: Mapping[str, float | None]) -> list[Correction]:
    """Take the cells of a row that differ from what it showed."""
    may_clear = bool(typed.get(ROW_KEY))  # a row without a key may be from before the cell was filled
    edits: list[Correction] = []
    for quantity in RANGES:
        if typed.get(quantity) or (may_clear and quantity in typed):
            value = given(quantity, _number(typed[quantity], quantity), quantity).value if typed[quantity] else None
            if value != shown[quantity]:
                edits.append(GiveBody(quantity=quantity, value=value))
    return edits


def _number(cell: str, column: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} takes a number, not {cell!r}") from None
