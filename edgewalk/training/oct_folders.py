"""What an OCT data folder holds beside its labels, and that training or scoring must not pass over in silence."""

from collections.abc import Sequence
from pathlib import Path

from edgewalk.console import tell
from edgewalk.datamodules.cscr.data import OctData
from edgewalk.datamodules.cscr.sources import DECOYS
from edgewalk.datamodules.splits import split_table


def check_oct_folders(roots: Sequence[Path], sets: Sequence[OctData]) -> None:
    for root, data in zip(roots, sets, strict=False):  # the built-in scans have no folder
        if data.stated_parts and (table := split_table(root)):
            tell(f"{table} is not used, since the labels state folds.")
        if data.layout == DECOYS:
            tell(f"{root}: by its name, its {len(data.scans)} pictures are taken for decoys, which have no lesion.")
