"""One MRI study as it lies on disk, before any of its pixels are read."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

Layout = Literal["nifti", "dicom", "pair"]


@dataclass(frozen=True)
class StudyFiles:
    path: Path  # absolute, and the same from whichever folder above it the study is found
    root: Path  # the argument that it was found at or below
    label: Path  # the path that its result is named after, without a file's ending
    files: list[Path]  # with `info`, all that its result depends on, and no others
    layout: Layout = "nifti"  # several NIfTI files are the phases of one cine
    part: str = ""  # tells it from another study that may lie at the same path
    pair: tuple[StudyFiles, ...] = ()  # end-diastole, then end-systole
    other_paths: tuple[Path, ...] = ()  # the folders above and below `path` that hold no other DICOM study
    shares_folder: bool = False  # with other DICOM studies
    info: Path | None = None  # an ACDC patient's `Info.cfg`
    problem: str | None = None  # why it cannot be read, if the search could tell

    @classmethod
    def unreadable(cls, path: Path, root: Path, problem: str) -> StudyFiles:
        return cls(path, root, label=path, files=[], problem=problem)

    @property
    def name(self) -> str:
        return self.label.name

    @cached_property
    def folders(self) -> list[Path]:
        """Those that hold its files."""
        return [Path(folder) for folder in dict.fromkeys(map(os.path.dirname, self.files))]
