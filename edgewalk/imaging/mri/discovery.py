"""Finding the studies at or below the paths that a user gives `segment`."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgewalk.imaging.mri.inputs import read_scan, studies_in, study_name
from edgewalk.imaging.mri.scan import Scan


@dataclass(frozen=True)
class StudyFiles:
    path: Path  # absolute: the file or folder that a user would point to
    root: Path  # the argument that it was found at or below
    name: str  # the path's last part, without a file's ending
    files: list[Path]  # all that its result depends on, and no others
    part: str = ""  # tells it from another study that may later lie at the same path


class FoundStudies(NamedTuple):
    studies: list[StudyFiles]
    remarks: list[str]  # lines for the user: what was passed over, and hints


def find_studies(inputs: Sequence[Path], pairs: bool = False) -> FoundStudies:
    roots = [Path(os.path.abspath(path)) for path in inputs]
    return FoundStudies([_study(path, root) for root in roots for path in studies_in(root)], [])


def only_study(path: Path) -> StudyFiles:
    return _study(path, path)


def _study(path: Path, root: Path) -> StudyFiles:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return StudyFiles(path, root, study_name(path), files)


def read_study(study: StudyFiles, series: Collection[int] | None = None) -> Scan:
    return read_scan(study.path, series)
