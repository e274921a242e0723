"""What an OCT data folder holds beside its labels, and that training or scoring must not pass over in silence."""

from collections.abc import Sequence
from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.datamodules.cscr.data import OctData
from edgewalk.datamodules.cscr.label_tables import MEASUREMENTS, all_rows
from edgewalk.datamodules.cscr.sources import DECOYS, label_table
from edgewalk.datamodules.splits import split_table
from edgewalk.errors import InputError
from edgewalk.results.row_keys import RowKey


def check_oct_folders(roots: Sequence[Path], sets: Sequence[OctData]) -> None:
    for root, data in zip(roots, sets, strict=False):  # the built-in scans have no folder
        if data.stated_parts and (table := split_table(root)):
            tell(f"{table} is not used, since the labels state folds.")
        if data.layout == DECOYS:
            tell(f"{root}: by its name, its {len(data.scans)} pictures are taken for decoys, which have no lesion.")
        table = label_table(root)
        if table and table.name.lower() == MEASUREMENTS:
            _check_up_to_date(table)


def _check_up_to_date(table: Path) -> None:
    """Refuse a table that lacks corrections which its results have, as after saving a sheet that had stayed open."""
    revisions: dict[str, int] = {}
    for row in all_rows(table).values():
        if key := RowKey.parse(row.get("row_key", "")):
            name = row.get("examination", "")
            revisions[name] = max(key.revision, revisions.get(name, 0))
    for name, revision in revisions.items():
        if revision < ExaminationFolder(table.parent / name).last_revision():
            raise InputError(f"{table} lacks later corrections of {name}; run `edgewalk revise {table.parent}` first")
