"""Which patients train, validate and test. A patient is only ever in one of them."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from edgewalk.errors import InputError
from edgewalk.tables import read_table

Split = dict[str, list[str]]  # the patients of each part
PARTS = ("train", "val", "test")
SPLIT_TABLE = "splits.csv"
PART_OF_SPELLING = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
PARTS_IN_FOLDER = {"training/": {"train", "val"}, "testing/": {"test"}}  # of ACDC's download
# The proportions of the ACDC split in docs/training.md.
VALIDATION_SHARE = 0.1
TEST_SHARE = 0.2
# Judgements. Corrected patients are dear, and so few could show little in a test.
FEWEST_REVIEWED_TO_TEST = 20
FEW_VALIDATION_SHARE = 0.2
# ACDC numbers its patients by diagnosis, twenty to each, so every fold has one patient with each of the five.
ACDC_FOLDS = [
    ["patient001", "patient021", "patient041", "patient061", "patient081"],
    ["patient002", "patient022", "patient042", "patient062", "patient082"],
    ["patient004", "patient024", "patient044", "patient064", "patient084"],
]


def shuffled(patients: list[str], seed: int) -> list[str]:
    """Put patients in an order that depends on the seed, and not on the order in which they came."""
    return np.random.default_rng(seed).permutation(sorted(patients)).tolist()


def standard_split(patients: list[str], root: Path | None) -> Split:
    """Follow `splits.csv` where there is one. Otherwise make a fixed draw, keeping ACDC's `testing/` for tests."""
    if root is None:
        return _draw_split(patients, held_out=[])
    if table := split_table(root):
        return read_split(table, patients)
    return _draw_split(patients, _held_out(patients, root))


def reviewed_split(person_of: Mapping[str, str], root: Path, others: Collection[str]) -> Split:
    """Split an output folder's results, keeping each person's together. A few are not tested on, and one only trains.

    `splits.csv` names persons, and may name `others` as in `read_split`.
    """
    persons = list(dict.fromkeys(person_of.values()))
    if table := split_table(root):
        split = read_split(table, persons, others)
    elif len(persons) >= FEWEST_REVIEWED_TO_TEST:
        split = _draw_split(persons, held_out=[])
    else:
        pool = shuffled(persons, seed=0)
        aside = min(max(1, round(FEW_VALIDATION_SHARE * len(pool))), len(pool) - 1)
        split = {"train": pool[aside:], "val": pool[:aside], "test": []}
    return {part: [name for name, person in person_of.items() if person in split[part]] for part in PARTS}


def split_table(root: Path) -> Path | None:
    return next((path for path in root.iterdir() if path.name.lower() == SPLIT_TABLE), None)


def _held_out(patients: list[str], root: Path) -> list[str]:
    return [patient for patient in patients if (root / "testing" / patient).is_dir()]


def stated_parts(split: Split, root: Path | None) -> dict[str, str]:
    """Give each patient's part where the data set states it. What `standard_split` drew is not included."""
    part_of = {patient: part for part, patients in split.items() for patient in patients}
    if root and split_table(root):
        return part_of
    if root and _held_out(split["test"], root):
        return {patient: "testing/" if part == "test" else "training/" for patient, part in part_of.items()}
    return {}


def _draw_split(patients: list[str], held_out: list[str]) -> Split:
    """Test on the held-out patients, or on drawn ones if there are none."""
    pool = shuffled([patient for patient in patients if patient not in held_out], seed=0)
    test_end = 0 if held_out else max(1, round(TEST_SHARE * len(pool)))
    validation_end = test_end + max(1, round(VALIDATION_SHARE * len(pool)))
    return {
        "test": held_out + pool[:test_end],
        "val": pool[test_end:validation_end],
        "train": pool[validation_end:],
    }


def read_split(table: Path, patients: list[str], others: Collection[str] = ()) -> Split:
    """Read each patient's part. The table may also name `others`, in lower case, who have nothing to learn from."""
    # A name in another letter case will do, but an exact match comes first.
    by_name = {patient.lower(): patient for patient in patients} | {patient: patient for patient in patients}
    part_of: dict[str, str] = {}
    for line, row in read_table(table, ["patient", "split"]).items():
        patient = by_name.get(row["patient"]) or by_name.get(row["patient"].lower())
        if patient is None and row["patient"].lower() in others:
            continue
        if patient is None:
            raise InputError(f"{table}, row {line}: there is no patient {row['patient']!r}")
        part = PART_OF_SPELLING.get(row["split"].lower())
        if part is None:
            raise InputError(f"{table}, row {line}: the split {row['split']!r} is not train, val or test")
        if patient in part_of and part_of[patient] != part:
            raise InputError(f"{table}, row {line}: {patient} is in both {part_of[patient]} and {part}")
        part_of[patient] = part

    missing = [patient for patient in patients if patient not in part_of]
    if missing:
        raise InputError(f"{table}: no row for {missing[0]} ({len(missing)} patients lack one)")
    split: Split = {part: [] for part in PARTS}
    for patient in patients:
        split[part_of[patient]].append(patient)
    return split


def small_data_split(split: Split, fold: int, folds: int, per_fold: int, seed: int) -> Split:
    """Test on one small fold and train on the others. The usual test patients take no part."""
    if not 1 <= fold <= folds:
        raise InputError(f"fold={fold} must be from 1 to lv.folds={folds}")
    train: list[str] = []
    test: list[str] = []
    for number, patients in enumerate(_small_folds(split["train"], folds, per_fold, seed), start=1):
        if number == fold:
            test += patients
        else:
            train += patients
    return {"train": train, "val": split["val"], "test": test}


def _small_folds(pool: list[str], folds: int, per_fold: int, seed: int) -> list[list[str]]:
    """Take the fixed ACDC folds if they are of the size asked for and all in the pool. Otherwise draw."""
    acdc_size = folds == len(ACDC_FOLDS) and per_fold == len(ACDC_FOLDS[0])
    if acdc_size and all(set(patients) <= set(pool) for patients in ACDC_FOLDS):
        return ACDC_FOLDS
    drawn = first_patients(pool, folds * per_fold, seed)
    return [drawn[start::folds] for start in range(folds)]


def first_patients(pool: list[str], count: int, seed: int) -> list[str]:
    """Draw patients so that smaller draws lie within larger ones, which makes a learning curve smoother."""
    if not 0 < count <= len(pool):
        raise InputError(f"{count} training patients were asked for, and the data has {len(pool)}")
    return shuffled(pool, seed)[:count]
