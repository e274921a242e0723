"""Reinforcement-learning agents that find boundaries in medical scans. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgewalk.errors import InputError

if TYPE_CHECKING:
    from edgewalk.cscr.measurement import Examination, Measurement, measure
    from edgewalk.lv.segmentation import Segmentation, SliceContours, segment

__all__ = ["Examination", "InputError", "Measurement", "Segmentation", "SliceContours", "measure", "segment"]


def __getattr__(name: str) -> Any:
    """Torch takes a second to import, which `edgewalk --help` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'edgewalk' has no attribute {name!r}")
    module = "cscr.measurement" if name in ("Examination", "Measurement", "measure") else "lv.segmentation"
    return getattr(import_module(f"edgewalk.{module}"), name)
