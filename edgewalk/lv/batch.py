"""`edgewalk segment`: many studies into one cohort."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.mri.body import Body
from edgewalk.imaging.mri.dicom_studies import DICOMDIR
from edgewalk.imaging.mri.discovery import find_studies
from edgewalk.imaging.mri.inputs import read_study
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.study_files import StudyFiles
from edgewalk.lv.body_edits import body_corrections, given_in
from edgewalk.lv.corrections import StudyRecord
from edgewalk.lv.dicom_source import checked_for_segmentation
from edgewalk.lv.model import LVModel
from edgewalk.lv.result import Study
from edgewalk.lv.segmentation import check_spacing, segment_scan
from edgewalk.lv.storage import DICOM_SEG, LV_JOB, StudyFolder
from edgewalk.lv.version1 import is_same_answer
from edgewalk.models.loading import load_model
from edgewalk.results import version1
from edgewalk.results.batch import BatchOptions, run_batch
from edgewalk.results.cohort import Cohort
from edgewalk.results.method import Method
from edgewalk.results.source import Input, Source


@dataclass(frozen=True, kw_only=True)
class Segmenting(Method[StudyFolder]):
    model: str | None = None
    convention: str | None = None
    device: str = "cpu"
    spacing: list[float] | None = None
    series: list[int] | None = None
    dicom_seg: bool = False
    body: Body = field(default_factory=dict)  # one patient's; it is kept as a correction, so it is no setting

    def _model(self) -> LVModel:
        return load_model(LVModel, self.model, self.device)

    def settings(self) -> tuple[object, ...]:
        model = self._model()
        settings = (model.weights_sha256, self.spacing, self.series)
        convention = model.convention_named(self.convention)  # so that naming the default changes nothing
        return (*settings, convention) if convention else settings

    def _segment(self, scan: Scan, folder: StudyFolder) -> Study:
        return segment_scan(scan, folder.path.name, self._model(), self.spacing, convention=self.convention)

    def version_1_origins(self, one: Input) -> list[str]:
        return [version1.origin_fingerprint(os.path.realpath(path)) for path in _version_1_paths(one.payload)]

    def version_1_statuses(self, one: Input, out: Path) -> Iterator[str]:
        for path, dicom_seg in itertools.product(_version_1_paths(one.payload), (False, True)):
            yield version1.status_fingerprint([path], out, (*self.settings(), dicom_seg))

    def repeats_version_1(self, one: Input, folder: StudyFolder) -> bool:
        study = self._segment(read_study(one.payload, self.series), folder)
        return is_same_answer(folder.read().answer, study.answer)

    def write_result(self, one: Input, folder: StudyFolder, source: Source, first_revision: int) -> Study:
        scan = read_study(one.payload, self.series)
        study = self._segment(scan, folder)
        if first_revision:
            study = study.with_record(StudyRecord(first_revision=first_revision))
        study = study.corrected(body_corrections(_given_earlier(folder, source) | self.body, study.record))
        create = partial(folder.create, study, source, overwrite=True)
        is_wanted = self.dicom_seg and study.status == "ok"
        study.problems = _with_dicom_seg(folder, scan, create) if is_wanted else []
        if study.problems or not is_wanted:
            create()
        return study

    def complete(self, one: Input, folder: StudyFolder) -> list[str]:
        if self.body and (corrections := body_corrections(self.body, folder.read().record)):
            folder.revise(lambda _: corrections)
            tell(f"{folder.path}: {'; '.join(correction.describe() for correction in corrections)}")
        if self.dicom_seg and not (folder.path / DICOM_SEG).exists() and folder.read_summary()["status"] == "ok":
            return _with_dicom_seg(folder, read_study(one.payload, self.series), folder.revise)
        return []


def _given_earlier(folder: StudyFolder, source: Source) -> Body:
    """Keep a user's height, weight and heart rate when the same scan is redone. Another may be another patient's."""
    with suppress(InputError):  # a damaged result is redone too, once it has been set aside
        if folder.holds_result() and (earlier := folder.read_source()) and earlier.content == source.content:
            return given_in(folder.read_record())
    return {}


def _version_1_paths(study: StudyFiles) -> list[Path]:
    """List the arguments that version 1 would have read as this study. It knew no pairs, and no shared folders."""
    if study.layout == "pair" or study.shares_folder:
        return []
    paths = [study.path, *study.other_paths]
    return paths + [path / DICOMDIR for path in paths] if study.layout == "dicom" else paths


def _with_dicom_seg(folder: StudyFolder, scan: Scan, write: Callable[[], object]) -> list[str]:
    """Write the result with DICOM Segmentations. Returns the error if that fails, which leaves the folder as it was."""
    folder.wants_dicom_seg = True
    folder.dicom_source = lambda _: checked_for_segmentation(scan)
    try:
        write()
    except (InputError, OSError) as error:
        return [f"{folder.path}: the result is kept, but without DICOM Segmentations: {first_line(error)}"]
    finally:
        folder.wants_dicom_seg = False
    return []


def segment_all(
    inputs: Sequence[Path], out: Path, method: Segmenting, options: BatchOptions, pairs: bool = False
) -> bool:
    """Segment each study at or below the inputs into `out`. Returns whether all could be read."""
    check_spacing(method.spacing)
    method.settings()  # a model that cannot be loaded, or lacks the convention, is one error, not one for each study
    cohort = Cohort.create(out, LV_JOB)
    found = find_studies(inputs, pairs, index_file=cohort.work / "dicom-index.json")
    if method.body and len(found.studies) > 1:
        raise InputError(
            f"--height, --weight and --heart-rate are one patient's, and the inputs hold {len(found.studies)} studies. "
            f"Run without them, type each patient's into {out / 'summary.csv'}, and run `edgewalk revise {out}`"
        )
    for remark in found.remarks:
        tell(remark)
    return run_batch(cohort, [_as_input(study) for study in found.studies], method, options)


def _as_input(study: StudyFiles) -> Input:
    return Input(
        study.path,
        study.root,
        [*study.files, study.info] if study.info else study.files,
        part=study.part,
        label=study.label,
        other_paths=study.other_paths,
        payload=study,
    )
