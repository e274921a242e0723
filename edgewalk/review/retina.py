"""What the page is told of an OCT examination."""

from typing import Any

import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.figures import AREA_UNITS, UNITS
from edgewalk.cscr.report import cards_of, diameter_chart, doubt_order, picture_of
from edgewalk.cscr.result import Examination
from edgewalk.cscr.views import front_views, scan_views
from edgewalk.errors import InputError
from edgewalk.results.report_page import Card
from edgewalk.review.fragments import fragment


def view(examination: Examination, shown: Examination | None) -> dict[str, Any]:
    """Describe an examination. To a page that has `shown`, only the scans that differ are sent."""
    scans = examination.scans
    aspects = {number: one.aspect for number, one in scan_views([examination])[0].items()}
    by_doubt = sorted(range(len(scans)), key=lambda number: doubt_order(scans[number]))
    return {
        "cards": [card._asdict() for card in cards_of(examination)],
        "flags": [
            {"message": f"Scan {number}: {flag.message}", "place": {"scan": number, "side": flag.side}}
            for number in by_doubt
            for flag in scans[number].flags
        ],
        "first": by_doubt[0],
        "scans": {
            number: _scan(scan, examination, aspects.get(number))
            for number, scan in enumerate(scans)
            if not shown or scan != shown.scans[number]
        },
    }


def _scan(scan: Measurement, examination: Examination, aspect: float | None) -> dict[str, Any]:
    copied = ("label", "status", "left", "right", "outlines", "height_line", "box", "doubtful", "edited")
    return {name: getattr(scan, name) for name in copied} | {
        "aspect": aspect,  # None without a picture
        "counts": examination.is_counted(scan),
        "problem": "" if scan.jpeg else " ".join(flag.message for flag in scan.flags),
        "cards": [card._asdict() for card in _scan_cards(scan, examination.unit)],
    }


def _scan_cards(scan: Measurement, unit: str) -> list[Card]:
    area = ("{:.3f}", "mm²") if unit == "um" else ("{:.0f}", "px²")
    figures = (
        ("Diameter", getattr(scan, f"diameter_{unit}"), "{:.0f}", UNITS[unit]),
        ("Height", getattr(scan, f"height_{unit}"), "{:.0f}", UNITS[unit]),
        ("Area", getattr(scan, f"area_{AREA_UNITS[unit]}"), *area),
    )
    return [Card(label, form.format(value), symbol) for label, value, form, symbol in figures if value is not None]


def scan_of(examination: Examination, index: int) -> Measurement:
    if not 0 <= index < len(examination.scans):
        raise InputError(f"there is no scan {index}; they count from 0 to {len(examination.scans) - 1}")
    return examination.scans[index]


def pictured_scan(examination: Examination, index: int) -> Measurement:
    scan = scan_of(examination, index)
    if not scan.jpeg:
        raise InputError(f"scan {index} has no picture, as it could not be read or shows no retina")
    return scan


def pixels(examination: Examination, index: int) -> np.ndarray:
    return picture_of(pictured_scan(examination, index))[None]


def details(examination: Examination) -> str:
    front = front_views([examination])[0]
    return fragment("retina.html", result=examination, front=front, chart=diameter_chart(examination))
