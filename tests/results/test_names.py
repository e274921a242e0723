from pathlib import Path

import pytest

from edgewalk.results.names import candidate_names, name_parts
from edgewalk.results.source import Input

LAB = {"A": "lab/A/sa.nii", "B": "lab/B/sa.nii"}
VISITS = {"P1_m0": "lab/P1/m0", "P2_m3": "lab/P2/m3"}


@pytest.mark.parametrize(
    ("earlier", "paths", "root", "names"),
    [
        ({}, ["lab/A/sa.nii", "lab/B/sa.nii", "lab/C"], "lab", ["A", "B", "C"]),
        ({}, ["acdc/testing/patient101", "acdc/training/patient001"], "acdc", ["patient101", "patient001"]),
        ({}, ["data/test/p1", "data/train/p1", "data/train/p2"], "data", ["test_p1", "train_p1", "train_p2"]),
        (LAB, ["lab/C/sa.nii"], None, ["C"]),
        (LAB, ["lab/C/sa.nii"], "lab/C", ["C"]),
        (LAB, ["lab/C/cine.nii"], None, ["C_cine"]),
        (LAB, ["elsewhere/C/sa.nii"], None, ["sa"]),
        (VISITS, ["lab/P3/m0", "lab/P3/m6"], "lab/P3", ["P3_m0", "P3_m6"]),
        (VISITS, ["lab/P1/m6"], None, ["P1_m6"]),
        ({"x": "here/a/x.nii"}, ["there/b/y.nii"], None, ["y"]),
        ({"x": "a/x.nii"}, ["a/y.nii"], None, ["y"]),
        ({"m0": "lab/P1/m0"}, ["lab/P2/m3"], None, ["P2_m3"]),
        ({"m0": "lab/P1/m0", "m3": "lab/P1/m3"}, ["lab/P2/m0", "lab/P2/m6"], "lab/P2", ["P2_m0", "P2_m6"]),
        ({}, ["lab/Tom/m3", "lab/Val/m0"], "lab", ["Tom_m3", "Val_m0"]),
        ({"patient001": "acdc/training/patient001"}, ["acdc/testing/patient101"], None, ["patient101"]),
    ],
)
def test_names_follow_the_paths_and_the_cohorts_habit(earlier, paths, root, names):
    inputs = [
        Input(Path("/", path), Path("/", root or path), [], label=Path("/", path).with_suffix("")) for path in paths
    ]
    chosen = name_parts(inputs, {name: Path("/", path) for name, path in earlier.items()})
    assert [next(candidate_names(one, parts)) for one, parts in zip(inputs, chosen, strict=True)] == names
