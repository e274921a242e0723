"""Small inputs for cohorts, and what users and accidents do to an output folder."""

import csv
import re
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import cv2
import nibabel
import numpy as np

from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina


@cache
def _heart(seed, phases):
    return phantom_cine(seed, phases, size=112)


def write_heart(path, seed=1001, phases=2):
    heart = _heart(seed, phases)
    return write_nifti(path, heart.voxels, heart.spacing)


@cache
def _b_scan(spans):
    return simulate(drawn_retina(3), np.random.default_rng(9), list(spans)).image[-300:]


def write_b_scan(path, *spans):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), _b_scan(spans))
    return path


def write_eye(folder, width=290.0):
    """Two scans with a lesion."""
    write_b_scan(folder / "1.png", (230.0, 230.0 + width))
    write_b_scan(folder / "2.png", (200.0, 200.0 + width))
    return folder


def read_rows(table):
    text = table.read_text(encoding="utf-8-sig")
    separator = ";" if ";" in text.partition("\n")[0] else ","
    return list(csv.DictReader(text.splitlines(keepends=True), delimiter=separator))


def row_of(table, **cells):
    (row,) = (row for row in read_rows(table) if cells.items() <= row.items())
    return row


def write_rows(table, rows, separator=","):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with table.open("w", newline="", encoding="utf-8-sig") as stream:
        writer = csv.DictWriter(stream, columns, delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)


def edit_row(table, where, **cells):
    rows = read_rows(table)
    (row,) = (row for row in rows if where.items() <= row.items())
    row.update(cells)
    write_rows(table, rows)


def save_in_spreadsheet(table):
    """Open and save it as a German spreadsheet would, sorted the other way."""

    def mangled(cell):
        if date := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", cell):
            return f"{int(date[2])}/{int(date[3])}/{date[1]}"
        if re.fullmatch(r"\d+(\.\d+)?", cell):
            return f"{float(cell):g}".replace(".", ",")
        return cell.upper() if cell in ("True", "False") else cell

    rows = [{column: mangled(cell) for column, cell in row.items()} for row in read_rows(table)]
    write_rows(table, rows[::-1], separator=";")


def read_mask(folder):
    return np.asarray(nibabel.load(folder / "mask.nii.gz").dataobj)


@contextmanager
def painting(folder):
    image = nibabel.load(folder / "mask.nii.gz")
    mask = np.asarray(image.dataobj).copy()
    yield mask
    nibabel.save(nibabel.Nifti1Image(mask, image.affine), folder / "mask.nii.gz")


@contextmanager
def killed(out, after_moves):
    """Leave `out` as `kill -9` would have, just before a file or folder was moved into place. Yields the moves made.

    The command does run to its end, since no exception could skip its tidying up. What it did from then on is erased.
    """
    snapshot = out.with_name("snapshot")
    moves = []

    def counted(move):
        def moving(path, target):
            if len(moves) == after_moves:
                shutil.copytree(out, snapshot)
            moves.append(target)
            return move(path, target)

        return moving

    with mock.patch.multiple(Path, replace=counted(Path.replace), rename=counted(Path.rename)):
        yield moves
    if snapshot.exists():
        shutil.rmtree(out)
        snapshot.rename(out)
