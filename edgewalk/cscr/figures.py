"""The figures of an examination, and how they are shown."""

from typing import NamedTuple

UNITS = {"px": "px", "um": "µm"}
AREA_UNITS = {"px": "px", "um": "mm2"}  # by the unit of lengths, as the keys of figures end
FRONT_AREA, VOLUME = "front_area_mm2", "volume_mm3"
LENGTHS = {
    "max_diameter": "Greatest diameter",
    "mean_diameter": "Mean diameter",
    "min_diameter": "Least diameter",
    "max_height": "Greatest height",
}


class Figure(NamedTuple):
    key: str
    label: str
    symbol: str
    decimals: int

    @property
    def name(self) -> str:
        """The key without its unit."""
        return self.key.rpartition("_")[0]


def figures_in(unit: str) -> list[Figure]:
    """List the figures that an examination can have whose lengths are in this unit."""
    lengths = [Figure(f"{name}_{unit}", label, UNITS[unit], 0) for name, label in LENGTHS.items()]
    if unit == "px":
        return [*lengths, Figure("max_area_px", "Greatest scan area", "px²", 0)]
    return [
        Figure(VOLUME, "Volume", "mm³", 3),
        Figure(FRONT_AREA, "Area from the front", "mm²", 2),
        *lengths,
        Figure("max_area_mm2", "Greatest scan area", "mm²", 3),
    ]
