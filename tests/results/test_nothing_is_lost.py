"""Random sequences of batches, edits, spreadsheet saves and kills lose no correction or note."""

import csv
import random
from contextlib import nullcontext

import pytest
from support import result_of
from support.cohorts import (
    edit_row,
    killed,
    painting,
    read_mask,
    read_rows,
    save_in_spreadsheet,
    write_eye,
    write_heart,
    write_rows,
)

from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.lv.storage import StudyFolder

NAMES = ("001", "2024-01-15", "P3")
STEPS = 24


class Lab:
    """Acts as a user would, and remembers what they have done."""

    def __init__(self, cli, folder, seed):
        self.cli, self.random = cli, random.Random(seed)
        self.inputs, self.out = folder / "lab", folder / "out"
        self.table = self.out / self.table_name
        self.versions = dict.fromkeys(NAMES, 0)
        self.edits = {name: {} for name in NAMES}  # that the present answer should have
        self.edits_set_aside = []
        self.remarks = {}
        self.notes = {name: [] for name in NAMES}  # that the present answer should have
        self.notes_set_aside = []
        for name in NAMES:
            self.write_input(name)
        self.cli(self.command, self.inputs, "-o", self.out)

    def run(self, *arguments):
        """Run a command, and half the time kill it part-way."""
        kill = self.random.random() < 0.5
        with killed(self.out, self.random.randrange(14)) if kill else nullcontext():
            ran = self.cli(*arguments)
        assert ran.code == 0, ran.err
        return not kill

    def batch(self, name, step):
        self.run(self.command, self.inputs, "-o", self.out, "--overwrite")

    def change_input(self, name, step):
        self.versions[name] += 1
        self.write_input(name)
        if self.edits[name]:
            self.edits_set_aside.append((name, self.edits[name]))
        self.notes_set_aside += self.notes[name]
        self.edits[name], self.notes[name] = {}, []
        if not self.run(self.command, self.inputs, "-o", self.out, "--overwrite"):
            assert self.cli(self.command, self.inputs, "-o", self.out, "--overwrite").code == 0

    def revise(self, name, step):
        self.run("revise", self.random.choice([self.out, self.out / name]))

    def note(self, name, step):
        if self.run("revise", self.out / name, "--note", f"note {step}."):
            self.notes[name].append(f"note {step}.")

    def move_inputs(self, name, step):
        self.inputs = self.inputs.rename(self.inputs.with_name(f"lab-{step}"))
        assert self.cli(self.command, self.inputs, "-o", self.out).code == 0

    def sheet_left_open(self, name, step):
        """Save a table that was opened before another command wrote it."""
        opened = self.table.read_bytes()
        self.random.choice([self.note, self.revise, self.batch])(name, step)
        self.table.write_bytes(opened)
        self.spreadsheet(name, step)

    def spreadsheet(self, name, step):
        save_in_spreadsheet(self.table)

    def remark(self, name, step):
        rows = read_rows(self.table)
        next(row for row in rows if row["source"] == self.source(name))["My Remark"] = self.remarks[name] = f"-{step} x"
        write_rows(self.table, rows)

    def check(self):
        assert self.cli("revise", self.out).code == 0
        rows = read_rows(self.table)
        for name in NAMES:
            self.check_edits(self.out / name, self.edits[name])
            assert result_of(self.out / name)["edited"] == bool(self.edits[name])  # and nothing was taken for an edit
            assert all(note in result_of(self.out / name)["verdict_note"] for note in self.notes[name])
            (row,) = (row for row in rows if row["source"] == self.source(name))
            assert row.get("My Remark", "") == self.remarks.get(name, "")
        for name, edits in self.edits_set_aside:
            assert any(self.has_edits(folder, edits) for folder in self.out.glob(f"replaced/{name}-*"))
        set_aside = "".join(path.read_text() for path in self.out.glob("replaced/*/corrections.json"))
        assert all(note in set_aside for note in self.notes_set_aside)

    def check_edits(self, folder, edits):
        assert self.has_edits(folder, edits)


class HeartLab(Lab):
    command, table_name = "segment", "summary.csv"

    def source(self, name):
        return str(self.inputs / f"{name}.nii")

    def write_input(self, name):
        write_heart(self.inputs / f"{name}.nii", seed=1001 + NAMES.index(name) + 3 * self.versions[name])

    def edit(self, name, step):
        with painting(self.out / name) as mask:
            mask[step, 0, step % 3, 0] = self.edits[name][step] = 1

    def has_edits(self, folder, edits):
        self.cli("revise", folder)
        recorded = StudyFolder(folder).read().mask
        return all(mask[step, 0, step % 3, 0] == 1 for step in edits for mask in (recorded, read_mask(folder)))


class EyeLab(Lab):
    command, table_name = "measure", "measurements.csv"

    def source(self, name):
        return str(self.inputs / name / "1.png")

    def write_input(self, name):
        write_eye(self.inputs / name, width=300.0 - 10 * NAMES.index(name) - 30 * self.versions[name])

    def edit(self, name, step):
        scan = step % 2
        self.edits[name][scan] = 100.5 + step
        edit_row(self.table, {"source": str(self.inputs / name / f"{scan + 1}.png")}, left_x=str(100.5 + step))

    def has_edits(self, folder, edits):
        scans = ExaminationFolder(folder).read().scans
        return all(scans[scan].left[0] == x for scan, x in edits.items())

    def check_edits(self, folder, edits):
        super().check_edits(folder, edits)
        shown = [row["left_x"] for row in csv.DictReader(self.table.open()) if row["examination"] == folder.name]
        assert all(float(shown[scan]) == x for scan, x in edits.items())


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 10))])
@pytest.mark.parametrize("kind", [HeartLab, EyeLab])
def test_random_sequences(kind, seed, cli, tmp_path):
    lab = kind(cli, tmp_path, seed)
    actions = [lab.edit, lab.edit, lab.remark, lab.note, lab.spreadsheet, lab.revise, lab.batch, lab.change_input]
    actions += [lab.move_inputs, lab.sheet_left_open]
    for step in range(STEPS):
        name = lab.random.choice([name for name in NAMES if (lab.out / name).exists()])
        lab.random.choice(actions)(name, step)
    lab.check()
