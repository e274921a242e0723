"""Which patients train, validate and test. A patient is only ever in one of them."""

from pathlib import Path

import numpy as np

from edgewalk.errors import InputError
from edgewalk.tables import read_table

Split = dict[str, list[str]]
SPLIT_NAMES = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val"}
SPLIT_NAMES |= {"test": "test", "testing": "test"}
ACDC_FOLDS = [[f"patient{first + 20 * group:03}" for group in range(5)] for first in (1, 2, 4)]


def shuffled(patients: list[str], seed: int) -> list[str]:
    return [str(patient) for patient in np.random.default_rng(seed).permutation(sorted(patients))]


def standard_split(patients: list[str], root: Path | None) -> Split:
    """From `splits.csv` where there is one. Otherwise 70/10/20 by a fixed draw, keeping ACDC's `testing/` for tests."""
    if root and (table := next((path for path in root.iterdir() if path.name.lower() == "splits.csv"), None)):
        return _read_split(table, patients)
    held_out = [patient for patient in patients if root and (root / "testing" / patient).is_dir()]
    rest = shuffled([patient for patient in patients if patient not in held_out], 0)
    tests, validations = 0 if held_out else max(1, round(0.2 * len(rest))), max(1, round(0.1 * len(rest)))
    return {
        "test": held_out + rest[:tests],
        "val": rest[tests : tests + validations],
        "train": rest[tests + validations :],
    }


def _read_split(table: Path, patients: list[str]) -> Split:
    folders = {patient.lower(): patient for patient in patients} | {patient: patient for patient in patients}
    assigned: dict[str, str] = {}
    for line, row in read_table(table, ["patient", "split"]).items():
        patient, split = (
            folders.get(row["patient"]) or folders.get(row["patient"].lower()),
            SPLIT_NAMES.get(row["split"].lower()),
        )
        if patient is None:
            raise InputError(f"{table}, row {line}: there is no patient {row['patient']!r}")
        if split is None:
            raise InputError(f"{table}, row {line}: the split {row['split']!r} is not train, val or test")
        if assigned.setdefault(patient, split) != split:
            raise InputError(f"{table}, row {line}: {patient} is in both {assigned[patient]} and {split}")
    if missing := [patient for patient in patients if patient not in assigned]:
        raise InputError(f"{table}: no row for {missing[0]} ({len(missing)} patients lack one)")
    return {name: [patient for patient in patients if assigned[patient] == name] for name in ("train", "val", "test")}


def small_data_split(split: Split, fold: int, folds: int, per_fold: int, seed: int) -> Split:
    """Test on one small fold and train on the others. The usual test patients take no part."""
    if not 1 <= fold <= folds or folds < 2:
        raise InputError(f"fold={fold} is not one of {folds} folds; at least two are needed")
    pool = split["train"]
    if (folds, per_fold) == (3, 5) and set(pool) >= {patient for group in ACDC_FOLDS for patient in group}:
        groups = ACDC_FOLDS
    else:
        drawn = first_patients(pool, folds * per_fold, seed)
        groups = [drawn[start::folds] for start in range(folds)]
    others = [patient for number, group in enumerate(groups, 1) if number != fold for patient in group]
    return {"train": others, "val": split["val"], "test": groups[fold - 1]}


def first_patients(pool: list[str], count: int, seed: int) -> list[str]:
    """Smaller draws lie within larger ones, which makes a learning curve smoother."""
    if not 0 < count <= len(pool):
        raise InputError(f"{count} training patients were asked for, and the data has {len(pool)}")
    return shuffled(pool, seed)[:count]
