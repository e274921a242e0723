"""`edgewalk measure`: many examinations into one cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.corrections import ExaminationRecord
from edgewalk.cscr.measurement import check_pixel_size, measure_examination
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.result import Examination
from edgewalk.cscr.storage import CSCR_JOB, ExaminationFolder
from edgewalk.cscr.version1 import is_same_answer
from edgewalk.errors import InputError
from edgewalk.files import fingerprint
from edgewalk.imaging.oct.inputs import ExaminationFiles, find_examinations
from edgewalk.models.loading import load_model
from edgewalk.results import version1
from edgewalk.results.batch import BatchOptions, run_batch
from edgewalk.results.cohort import Cohort
from edgewalk.results.method import Method
from edgewalk.results.source import Input, Source


@dataclass(frozen=True, kw_only=True)
class Measuring(Method[ExaminationFolder]):
    model: str | None = None
    device: str = "cpu"
    pixel_size: list[float] | None = None
    radial: bool = False

    def _model(self) -> CscrModel:
        return load_model(CscrModel, self.model, self.device)

    def settings(self) -> tuple[object, ...]:
        return self._model().weights_sha256, self.pixel_size, self.radial

    def version_1_origins(self, one: Input) -> list[str]:
        part = one.payload.part
        known_by = [one.files] if one.payload.visit else [[one.path], one.files]
        if one.payload.is_alone_in_folder:
            known_by.append([one.path.parent])
        return [version1.origin_fingerprint(([str(path) for path in paths], part)) for paths in known_by]

    def version_1_statuses(self, one: Input, out: Path) -> Iterator[str]:
        yield version1.status_fingerprint(one.files, out, self.settings())

    def repeats_version_1(self, one: Input, folder: ExaminationFolder) -> bool:
        answer = measure_examination(one.payload, self._model(), self.pixel_size, self.radial)
        return is_same_answer(folder.read().answer, answer)

    def write_result(self, one: Input, folder: ExaminationFolder, source: Source, first_revision: int) -> Examination:
        if one.payload.problem:
            raise InputError(one.payload.problem)
        answer = measure_examination(one.payload, self._model(), self.pixel_size, self.radial)
        examination = Examination(folder.path.name, answer, ExaminationRecord(first_revision=first_revision))
        folder.create(examination, source, overwrite=True)
        return examination

    def complete(self, one: Input, folder: ExaminationFolder) -> list[str]:
        return folder.read().errors() if folder.read_summary()["counts"]["error"] else []


def measure_all(inputs: Sequence[Path], out: Path, method: Measuring, options: BatchOptions) -> bool:
    """Measure each examination at or below the inputs into `out`. Returns whether all could be read."""
    check_pixel_size(method.pixel_size)
    method.settings()  # a model that cannot be loaded is one error, not one for each examination
    cohort = Cohort.create(out, CSCR_JOB)
    found = find_examinations(inputs)
    for remark in found.remarks:
        tell(remark)
    return run_batch(cohort, [_as_input(files) for files in found.examinations], method, options)


def _as_input(examination: ExaminationFiles) -> Input:
    # Another choice of pictures from one folder is another examination.
    selection = [path.name for path in examination.files] if examination.is_selection else []
    visit = [examination.visit] if examination.visit else []
    return Input(
        examination.path,
        examination.root,
        examination.files,
        part=fingerprint(examination.part, selection, *visit),
        label=examination.label,
        files_are_named=len(examination.files) > 1,  # their names give their order
        payload=examination,
    )
