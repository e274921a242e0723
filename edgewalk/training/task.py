"""What the training procedure asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from edgewalk.datamodules.copies import AnyCase, Case
from edgewalk.datamodules.sets import DataSet
from edgewalk.files import atomic_write
from edgewalk.models.model import Model
from edgewalk.settings.run import RunSettings
from edgewalk.tables import write_table
from edgewalk.tracking import store
from edgewalk.tracking.runs import TrackedRun
from edgewalk.training.stages import StageTrainer

UNKNOWN_TERMS = "Its terms are those of its training data."


AnyModel = TypeVar("AnyModel", bound=Model)


class Task(ABC, Generic[AnyModel, AnyCase]):
    """A job's data and its ways of building, fitting and scoring a model. Creating one loads and checks its data."""

    settings: RunSettings  # with whatever the data decides filled in
    sets: list[DataSet]
    data_key: str  # changes with the scans, their labels and their split, and not with where they are kept
    listing_key: str  # changes with the files' names and times, and with how they are read
    parts: dict[str, list[AnyCase]]  # train, val and test, of all sets

    @abstractmethod
    def __init__(self, settings: RunSettings) -> None: ...

    @property
    @abstractmethod
    def model_name(self) -> str: ...

    @property
    def run_name_suffix(self) -> str:
        """What tells this run from others of its model, apart from the fold."""
        return ""

    @property
    def terms(self) -> str:
        """Of the weights that the data gives."""
        return self.settings.terms or UNKNOWN_TERMS

    def patient_count(self, part: str, data_set: DataSet) -> int:
        return len({case.patient for case in data_set.own(self.parts[part])})

    @abstractmethod
    def describe_split(self) -> str: ...

    @abstractmethod
    def describe_training_data(self) -> str: ...

    @abstractmethod
    def folds(self) -> list[int]:
        """List the folds that a study runs over."""

    @abstractmethod
    def build_model(self) -> AnyModel: ...

    @abstractmethod
    def fit(self, model: AnyModel, trainer: StageTrainer) -> None: ...

    @abstractmethod
    def log_scores(self, model: AnyModel, run: TrackedRun, part: str) -> None: ...


def note_pseudonyms(data_key: str, cases: Sequence[Case]) -> None:
    """Keep the way back from pseudonyms to names on this computer, outside the store."""
    folder = store.home() / "pseudonyms"
    folder.mkdir(parents=True, exist_ok=True)
    names = {case.pseudonym: case.patient for case in cases}
    rows = [{"pseudonym": pseudonym, "patient": name} for pseudonym, name in names.items()]
    with atomic_write(folder / f"{data_key}.csv") as path:
        write_table(path, ["pseudonym", "patient"], rows)
