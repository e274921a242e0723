"""How far the area from the front and the volume are off, on simulated fluid. It writes a table of docs/fluid.md."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import edgewalk
from benchmarks.timing import table
from edgewalk.cscr.extent import Extent
from edgewalk.cscr.figures import FRONT_AREA, VOLUME
from edgewalk.datamodules.simulation.domes import FIELD_MM, PIXEL_UM, Dome, radial_lines, raster_lines, true_size
from edgewalk.datamodules.simulation.files import write_dome_scans
from edgewalk.evaluation.doc_tables import replace_table
from edgewalk.evaluation.dome_scans import dome_examination

DOCS_PAGE = Path(__file__).parents[1] / "docs" / "fluid.md"
LESIONS = 100
PAINTED = 20  # of them, for the model
FIRST_RETINA = 9000  # no training draws these
STAR = radial_lines(np.arange(12) * 15)
SEED = 1  # the thresholds were set with 0
WITHIN = 0.05
HALF = FIELD_MM / 2


def _uneven(rng: np.random.Generator, count: int) -> np.ndarray:
    """Spread shares from 0 to 1, each up to 0.4 steps from its even place."""
    return (np.arange(count) + 0.5 + rng.uniform(-0.4, 0.4, count)) / count


PATTERNS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "6 radial": lambda _: radial_lines(np.arange(6) * 30),
    "12 radial": lambda _: STAR,
    "12 radial, uneven": lambda rng: radial_lines(180 * _uneven(rng, 12)),
    "24 radial": lambda _: radial_lines(np.arange(24) * 7.5),
    "Raster of 13": lambda _: raster_lines(np.linspace(-HALF, HALF, 13)),
    "Raster of 25": lambda _: raster_lines(np.linspace(-HALF, HALF, 25)),
    "Raster of 25, uneven": lambda rng: raster_lines(FIELD_MM * _uneven(rng, 25) - HALF),
    "Raster of 49": lambda _: raster_lines(np.linspace(-HALF, HALF, 49)),
}


def random_lesion(rng: np.random.Generator) -> list[Dome]:
    """Draw one to three pockets inside the field. The first is the largest, and in half of the eyes near the centre."""
    domes: list[Dome] = []
    for _ in range(rng.choice([1, 1, 2, 3])):
        radius = rng.uniform(0.3, 0.7) if domes else rng.uniform(0.5, 1.7)
        room = HALF - 0.2 - 1.45 * radius
        distance = rng.uniform(0, room if domes or rng.random() < 0.5 else min(room, 0.3))
        angle, turn = rng.uniform(0, 2 * np.pi, 2)
        x, y = distance * np.cos(angle), distance * np.sin(angle)
        lobes = tuple(rng.uniform(0, 0.04, 3))
        height = radius * rng.uniform(0.1, 0.3)
        domes.append(Dome(x, y, radius, height, rng.uniform(1, 1.6), turn, lobes, rng.uniform(0.5, 2)))
    return domes


def volumes_table() -> str:
    rng = np.random.default_rng(SEED)
    lesions = [random_lesion(rng) for _ in range(LESIONS)]
    sizes = [true_size(lesion) for lesion in lesions]
    rows = [
        _row(name, [dome_examination(lesion, lines(rng)).extent for lesion in lesions], sizes)
        for name, lines in PATTERNS.items()
    ]
    rows.append(_row("12 radial, by the model", _measured(lesions[:PAINTED]), sizes[:PAINTED]))
    columns = ["Both within 5%", "Median error: area, volume"]
    return table(["Scans", "Given", *columns, "Called rough", *columns, "Withheld"], rows)


def _measured(lesions: list[list[Dome]]) -> list[Extent]:
    """Paint each lesion's scans, and let the shipped model outline them."""
    with TemporaryDirectory() as work:
        folders = [
            write_dome_scans(Path(work, f"{number:03}"), lesion, STAR, FIRST_RETINA + number)
            for number, lesion in enumerate(lesions)
        ]
        return [one.extent for one in edgewalk.measure(folders, pixel_size=PIXEL_UM, radial=True)]


def _row(name: str, extents: list[Extent], sizes: list[tuple[float, float]]) -> list[object]:
    errors: dict[bool, list[np.ndarray]] = {False: [], True: []}  # by whether they are called rough
    for extent, size in zip(extents, sizes, strict=True):
        if VOLUME in extent.figures:
            found = extent.figures[FRONT_AREA], extent.figures[VOLUME]
            errors[bool(extent.caution)].append(abs(np.divide(found, size) - 1))
    withheld = len(sizes) - len(errors[False]) - len(errors[True])
    return [name, *_cells(errors[False]), *_cells(errors[True]), withheld]


def _cells(errors: list[np.ndarray]) -> list[object]:
    if not errors:
        return [0, "", ""]
    medians = ", ".join(f"{median:.1%}" for median in np.median(errors, axis=0))
    return [len(errors), int((np.max(errors, axis=1) <= WITHIN).sum()), medians]


if __name__ == "__main__":
    print(measured := volumes_table())
    replace_table(f"{DOCS_PAGE}#volumes", measured)
