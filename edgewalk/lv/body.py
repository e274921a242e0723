"""The figures that need the patient's height, weight or heart rate: indexed volumes and mass, and cardiac output."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from edgewalk.errors import InputError
from edgewalk.imaging.mri.body import CM_PER_M, RANGES, Body, Quantity, Reading
from edgewalk.lv.volumes import Figures

BSA_FORMULA = "Mosteller"  # the root of cm times kg over 3600; it holds for children too
MOSTELLER_DIVISOR = 3600
ML_PER_L = 1000
INDEXED = {
    "edv_index_ml_m2": "edv_ml",
    "esv_index_ml_m2": "esv_ml",
    "sv_index_ml_m2": "sv_ml",
    "mass_index_g_m2": "mass_g",
    "rv_edv_index_ml_m2": "rv_edv_ml",
    "rv_esv_index_ml_m2": "rv_esv_ml",
}

# A body mass index outside these is a placeholder, a wrong unit or a swap. Judgements.
LEAST_BMI = 8
MOST_BMI = 80
CHILD_UNDER_CM = 130
MOST_CHILD_BMI = 40
REFILLED_SHARE = 0.75  # of the stroke volume, by the last phase of a whole beat; the atrium's kick gives the rest
PART_OF_BEAT = "The header states no heart rate that fits, and the phases may not fill a whole beat."


@dataclass(kw_only=True)
class BodyFigures:
    """A figure is None where it cannot be known. The field names are keys of `result.json`."""

    height_cm: float | None = None
    weight_kg: float | None = None
    heart_rate_bpm: float | None = None
    bsa_m2: float | None = None
    edv_index_ml_m2: float | None = None
    esv_index_ml_m2: float | None = None
    sv_index_ml_m2: float | None = None
    mass_index_g_m2: float | None = None
    rv_edv_index_ml_m2: float | None = None
    rv_esv_index_ml_m2: float | None = None
    cardiac_output_l_min: float | None = None
    cardiac_index_l_min_m2: float | None = None
    body_origins: dict[Quantity, str] = field(default_factory=dict)  # of those of the first three that are known
    body_causes: dict[Quantity, str] = field(default_factory=dict)  # why the others are not


def given_body(height: float | None, weight: float | None, heart_rate: float | None) -> Body:
    """Check a user's options, in cm, kg and beats a minute."""
    values = zip(RANGES, (height, weight, heart_rate), strict=True)
    body = {
        quantity: given(quantity, value, RANGES[quantity].option) for quantity, value in values if value is not None
    }
    if height and weight and (mismatch := _mismatch(height, weight)):
        raise InputError(f"{mismatch} --height takes cm and --weight kg")
    return body


def given(quantity: Quantity, value: float, name: str) -> Reading:
    """Check a number that a user gave as the option or the column `name`."""
    allowed = RANGES[quantity]
    if not allowed.holds(value):
        span = f"from {allowed.least:g} to {allowed.most:g}"
        raise InputError(f"{name} takes a {allowed.noun} in {allowed.unit}, {span}, not {value:g}")
    return Reading(round(float(value), 2), "given")


def _mismatch(height_cm: float, weight_kg: float) -> str | None:
    most = MOST_CHILD_BMI if height_cm < CHILD_UNDER_CM else MOST_BMI
    if LEAST_BMI <= weight_kg / (height_cm / CM_PER_M) ** 2 <= most:
        return None
    return f"A height of {height_cm:g} cm and a weight of {weight_kg:g} kg cannot both be right."


def body_figures(figures: Figures, body: Mapping[Quantity, Reading]) -> BodyFigures:
    readings = _believed(figures, body)
    known = {quantity: one.value for quantity, one in readings.items() if one.value}
    result = BodyFigures(
        height_cm=known.get("height_cm"),
        weight_kg=known.get("weight_kg"),
        heart_rate_bpm=known.get("heart_rate_bpm"),
        body_origins={quantity: readings[quantity].origin for quantity in known},
        body_causes={
            quantity: _cause(quantity, readings.get(quantity)) for quantity in RANGES if quantity not in known
        },
    )
    output = figures.sv_ml * result.heart_rate_bpm / ML_PER_L if figures.sv_ml and result.heart_rate_bpm else None
    result.cardiac_output_l_min = output and round(output, 2)
    if not result.height_cm or not result.weight_kg:
        return result
    if mismatch := _mismatch(result.height_cm, result.weight_kg):
        result.body_causes["height_cm"] = result.body_causes["weight_kg"] = f"{mismatch} Give --height and --weight."
        return result

    bsa = math.sqrt(result.height_cm * result.weight_kg / MOSTELLER_DIVISOR)
    result.bsa_m2 = round(bsa, 3)
    result.cardiac_index_l_min_m2 = output and round(output / bsa, 2)
    for name, plain in INDEXED.items():
        if (value := getattr(figures, plain)) is not None:
            setattr(result, name, round(value / bsa, 2))
    return result


def _believed(figures: Figures, body: Mapping[Quantity, Reading]) -> Body:
    """Drop a file's height or weight that does not go with the other, and a rate that rests on part of a beat."""
    readings = dict(body)
    height, weight, rate = (body.get(quantity) for quantity in RANGES)
    if height and weight and height.value and weight.value and (mismatch := _mismatch(height.value, weight.value)):
        for quantity in ("height_cm", "weight_kg"):
            if body[quantity].origin != "given":
                readings[quantity] = replace(body[quantity], value=None, problem=mismatch)
    if rate and rate.origin == "trigger times" and not _refills(figures.relative_curve):
        readings["heart_rate_bpm"] = replace(rate, value=None, problem=PART_OF_BEAT)
    return readings


def _refills(curve: list[float] | None) -> bool:
    return curve is not None and curve[-1] - min(curve) >= REFILLED_SHARE * (curve[0] - min(curve)) > 0


def _cause(quantity: Quantity, reading: Reading | None) -> str:
    allowed = RANGES[quantity]
    problem = reading.problem if reading and reading.problem else f"The {allowed.noun} is not known."
    return f"{problem} Give {allowed.option}."
