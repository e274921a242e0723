"""Undoing in order. A pin stores its contours, so they cannot follow when what they were traced from is undone."""

from edgewalk.errors import InputError
from edgewalk.lv.corrections import Draw, Paint, Pin, PutIn
from edgewalk.results.record import Correction, Record

BOTH_VENTRICLES = ("left", "right")


def check_undone_pins(record: Record) -> None:
    """Refuse a record's last entry, an undo, if it takes away or brings back contours that later pins rest on."""
    before, after = set(record.at(record.revision - 1).numbers_in_force()), set(record.numbers_in_force())
    for later in sorted(before & after, reverse=True):
        pin = record.entries[later - 1]
        if not isinstance(pin, Pin | Draw):
            continue
        for number in sorted(before ^ after):
            if number < later and _redrawn(pin) & _redrawn(record.entries[number - 1]):
                raise InputError(
                    f"correction {later} was traced from contours that {number} changes; "
                    f"undo {later} first, or use --pin and --unpin"
                )


def _redrawn(entry: Correction) -> set[tuple[int, int, str]]:
    """List the phases, slices and ventricles in which a correction draws."""
    if isinstance(entry, Pin | Draw):
        ventricle = "right" if entry.contour == "right_ventricle" else "left"
        phases = entry.phases if isinstance(entry, Pin) else [entry.phase]
        return {(phase, entry.slice, ventricle) for phase in phases}
    if isinstance(entry, PutIn):
        return {(one.phase, one.slice, "left") for one in entry.contours}
    if isinstance(entry, Paint):
        return {(one.phase, one.slice, ventricle) for one in entry.slices for ventricle in BOTH_VENTRICLES}
    return set()
