"""What a batch asks of a job."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from edgewalk.results.folder import ResultFolder
from edgewalk.results.result import Result
from edgewalk.results.source import Input, Source


class Method[AnyFolder: ResultFolder](ABC):
    """A job's model with the command's options. It is sent to worker processes, so it names the model."""

    @abstractmethod
    def settings(self) -> object:
        """Give the plain values that change a result."""

    @abstractmethod
    def version_1_statuses(self, one: Input, out: Path) -> Iterator[str]:
        """Yield each `status` that version 1 could have stored for this input, unchanged."""

    @abstractmethod
    def version_1_origins(self, one: Input) -> list[str]:
        """List the fingerprints that version 1 could have known this input by."""

    @abstractmethod
    def repeats_version_1(self, one: Input, folder: AnyFolder) -> bool:
        """Run the model, and tell whether it answers as in this result. Version 1 kept no fingerprint of content."""

    @abstractmethod
    def write_result(self, one: Input, folder: AnyFolder, source: Source, first_revision: int) -> Result:
        """Run the model on the input, and create its result's folder."""

    def complete(self, one: Input, folder: AnyFolder) -> list[str]:
        """Add to a finished result any extra files that were asked for. Returns errors that it holds."""
        return []
