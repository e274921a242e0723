"""What the training procedure asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from edgewalk.datamodules.copies import Case
from edgewalk.datamodules.sets import DataSet
from edgewalk.files import atomic_write
from edgewalk.models.model import Model
from edgewalk.settings.run import RunSettings
from edgewalk.tables import write_table
from edgewalk.tracking import store
from edgewalk.tracking.runs import TrackedRun
from edgewalk.training.stages import StageTrainer

UNKNOWN_TERMS = "Its terms are those of its training data."


class Task[AnyModel: Model, AnyCase: Case](ABC):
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
        """The user's terms stand for a lone set. Of several, they stand for those whose terms are not known."""
        given = self.settings.terms
        known = list(dict.fromkeys(data_set.terms for data_set in self.sets if data_set.terms))
        if not known or (given and len(self.sets) == 1):
            return given or UNKNOWN_TERMS
        if unknown := " and ".join(data_set.name for data_set in self.sets if not data_set.terms):
            given = given or f"Also trained on {unknown}, whose terms apply too."
        return " ".join(filter(None, [*known, given]))

    def _describe_sets(self, describe: Callable[[DataSet], str]) -> str:
        if len(self.sets) == 1:
            return describe(self.sets[0])
        return "; ".join(f"{data_set.name}: {describe(data_set)}" for data_set in self.sets)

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
