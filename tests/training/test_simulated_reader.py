"""The reader of `python -m benchmarks.loop`."""

import numpy as np
from support import ROOT
from support.drawn_studies import drawn_study

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.files import phantom_cine
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, Stack
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.corrections import LeaveOut, Pin, PutIn


def test_it_decides_on_slices_and_pins_only_what_is_off(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.reader import SimulatedReader

    heart = phantom_cine(1001, phases=1, size=112)
    true, drawn = heart.labels.copy(), heart.labels.copy()
    surplus, missed, narrow, *_ = np.flatnonzero((true[0] == CAVITY).any(axis=(1, 2))).tolist()
    true[0, surplus] = drawn[0, missed] = 0
    is_cavity = drawn[0, narrow] == CAVITY
    drawn[0, narrow][is_cavity & ~np.roll(is_cavity, 6, axis=1)] = MYOCARDIUM
    study = drawn_study(heart.voxels, drawn, heart.spacing)
    exam = Exam("p", "", Stack.from_voxels(heart.voxels[0], (heart.spacing,) * 2), true[0], has_walls=True)

    corrections = SimulatedReader([exam], "shipped").corrections(study)
    made = {(type(one), one.slice) for one in corrections}
    assert made - {(Pin, missed)} == {(LeaveOut, surplus), (PutIn, missed), (Pin, narrow)}
    before, after = (
        dice(one.labels[0, narrow] == CAVITY, true[0, narrow] == CAVITY)
        for one in (study, study.corrected(corrections))
    )
    assert after > max(before, 0.93)
