"""The patient's height, weight and heart rate: all that a result keeps of who was scanned."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Quantity = Literal["height_cm", "weight_kg", "heart_rate_bpm"]
Origin = Literal["header", "trigger times", "Info.cfg", "given"]


class Range(NamedTuple):
    noun: str
    unit: str
    least: float
    most: float
    option: str

    def holds(self, value: float) -> bool:
        return self.least <= value <= self.most


# From a newborn to the largest adult whom a scanner takes. Judgements.
RANGES: dict[Quantity, Range] = {
    "height_cm": Range("height", "cm", 35, 240, "--height"),
    "weight_kg": Range("weight", "kg", 1.5, 300, "--weight"),
    "heart_rate_bpm": Range("heart rate", "bpm", 24, 240, "--heart-rate"),
}
CM_PER_M = 100
INFO_LINE = re.compile(r"^ *(height|weight) *:[ \t]*(\d{1,9}(?:[.,]\d*)?)\s*$", re.IGNORECASE | re.MULTILINE)
MOST_INFO_BYTES = 4096  # ACDC's have about 70


@dataclass(frozen=True)
class Reading:
    """The field names are a stored format."""

    value: float | None
    origin: Origin
    problem: str | None = None  # why there is no value


Body = dict[Quantity, Reading]  # without those that the scan does not state


def stated(quantity: Quantity, value: float, origin: Origin) -> Reading:
    """Check a number from a file. Heights are met in both metres and centimetres, whatever the standard says."""
    allowed = RANGES[quantity]
    scaled = value * CM_PER_M if quantity == "height_cm" and value < allowed.least else value
    if allowed.holds(scaled):
        return Reading(round(scaled, 1), origin)
    return Reading(None, origin, f"The {allowed.noun} in the {origin}, {value:g}, cannot be right.")


def read_acdc_info(path: Path) -> Body:
    """Read the height and weight in an ACDC patient's `Info.cfg`."""
    with path.open("rb") as stream:
        text = stream.read(MOST_INFO_BYTES).decode("utf-8-sig", errors="replace")
    body: Body = {}
    for name, number in INFO_LINE.findall(text):
        quantity: Quantity = "height_cm" if name.lower() == "height" else "weight_kg"
        if value := float(number.replace(",", ".")):
            body[quantity] = stated(quantity, value, "Info.cfg")
    return body
