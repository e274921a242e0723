import shutil

import numpy as np
import pytest
from support.cohorts import write_b_scan
from support.drawn_studies import drawn_study

from edgewalk.cscr.batch import Measuring, measure_all
from edgewalk.datamodules.simulation.files import phantom_cine
from edgewalk.lv.ef_range import BaseSlice, Leeway
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.results.batch import BatchOptions
from edgewalk.results.cohort import Cohort
from edgewalk.results.refreshing import refresh_tables


@pytest.fixture(scope="session")
def _hearts(tmp_path_factory):
    """Two studies of four phases. The base of `unsure` is in doubt at ES."""
    voxels, labels, spacing = phantom_cine(1001, 4, size=112)
    sure = drawn_study(voxels, labels, spacing)
    sizes = (sure.labels[sure.es_phase] == 1).sum(axis=(1, 2))
    base = int(max(np.flatnonzero(sizes)[[0, -1]], key=lambda index: sizes[index]))
    doubt = BaseSlice(phase=sure.es_phase, slice=base, chance=0.55, pixels=sizes[base])
    unsure = drawn_study(voxels, labels, spacing, leeway=Leeway(base=[doubt], outline=[0.02] * 4), confidence=0.5)
    cohort = Cohort.create(tmp_path_factory.mktemp("hearts"), LV_JOB)
    for name, study in {"sure": sure, "unsure": unsure}.items():
        StudyFolder(cohort.out / name).create(study, None, overwrite=False)
    refresh_tables(cohort)
    return cohort.out


@pytest.fixture(scope="session")
def _eyes(tmp_path_factory):
    """One eye: a pocket from 230 to 520, two lesions, and none."""
    lab = tmp_path_factory.mktemp("eyes")
    for number, spans in enumerate([[(230.0, 520.0)], [(120.0, 330.0), (480.0, 640.0)], []]):
        write_b_scan(lab / "eye" / f"{number}.png", *spans)
    measure_all([lab / "eye"], lab / "out", Measuring(pixel_size=[8.0, 4.0], radial=True), BatchOptions())
    return lab / "out"


@pytest.fixture
def hearts(_hearts, tmp_path):
    return shutil.copytree(_hearts, tmp_path / "out")


@pytest.fixture
def eyes(_eyes, tmp_path):
    return shutil.copytree(_eyes, tmp_path / "out")
