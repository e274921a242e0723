"""Reinforcement-learning agents that find boundaries in medical scans. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgewalk.errors import InputError

if TYPE_CHECKING:
    from edgewalk.cscr.answer import Measurement
    from edgewalk.cscr.measurement import measure
    from edgewalk.cscr.result import Examination
    from edgewalk.lv.answer import SliceContours
    from edgewalk.lv.segmentation import Segmentation, segment

__all__ = ["Examination", "InputError", "Measurement", "Segmentation", "SliceContours", "measure", "segment"]

_MODULES = {
    "Examination": "edgewalk.cscr.result",
    "Measurement": "edgewalk.cscr.answer",
    "Segmentation": "edgewalk.lv.segmentation",
    "SliceContours": "edgewalk.lv.answer",
    "measure": "edgewalk.cscr.measurement",
    "segment": "edgewalk.lv.segmentation",
}


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used. Torch takes a second, which `edgewalk --help` should not wait for."""
    if name not in _MODULES:
        raise AttributeError(f"module 'edgewalk' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
