"""An output folder: its results, the inputs that failed, and the locks that let commands share it."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import atomic_write, fingerprint
from edgewalk.own_files import INDEX, REPLACED, RESERVED_NAMES, WORK
from edgewalk.results.folder import PREVIOUS, ResultFolder, finish_replacing, replacing_folder
from edgewalk.results.index_page import is_index_of
from edgewalk.results.job import Job
from edgewalk.results.listing import Failure, Listing, list_results

UNUSED_REVISION = "unused-revision"


class Cohort:
    """Whoever needs both takes the tables' lock before a result's."""

    def __init__(self, out: Path, job: Job) -> None:
        self.out = out
        self.job = job
        self.work = out / WORK / job.task

    @classmethod
    def at(cls, out: Path, job: Job) -> Cohort | None:
        """Open a folder that a batch of this job wrote. Any other folder's tables are not ours to touch."""
        return cls(out, job) if is_cohort(out, job.task) else None

    @classmethod
    def create(cls, out: Path, job: Job) -> Cohort:
        cohort = cls(out, job)
        # Listed before asking whose they are: another command may be making this very cohort.
        in_the_way = ["the other job's results" for path in (out / WORK).glob("*/") if path.name != job.task]
        in_the_way += [f"{name}, which this job did not write" for name in RESERVED_NAMES if (out / name).is_file()]
        if in_the_way and not cls.at(out, job):
            raise InputError(f"{out}: already holds {in_the_way[0]}; choose another folder")
        with prefix_errors(out):
            cohort.work.mkdir(parents=True, exist_ok=True)
        return cohort

    def work_file(self, kind: str, name: str) -> Path:
        (self.work / kind).mkdir(parents=True, exist_ok=True)
        return self.work / kind / name

    def lock(self, *what: str) -> FileLock:
        """Make a lock that waits for its holder. The system releases it if that process dies."""
        return FileLock(self.work_file("locks", fingerprint(*what)))

    @contextmanager
    def locked_result(self, name: str) -> Iterator[ResultFolder]:
        with self.lock("result", name.casefold()):
            finish_replacing(self.out / name)
            yield self.job.folder_type(self.out / name)

    @contextmanager
    def set_aside(self, name: str) -> Iterator[Path]:
        """Copy a result to where no later command changes it, before the block replaces it."""
        aside = _unused(self.out / REPLACED / f"{name}-{_timestamp()}")
        with replacing_folder(aside) as copy:
            shutil.copytree(self.out / name, copy, dirs_exist_ok=True)
        try:
            yield aside
        except InputError:  # the input could not be read, so the result is still in its place
            shutil.rmtree(aside)
            raise

    def unused_revision(self) -> int:
        """Give a revision that no table has shown. A new result starts there, so no older row is taken for its edit."""
        path = self.work / UNUSED_REVISION
        return int(path.read_text()) if path.exists() else 0

    def note_revisions(self, shown: Iterable[int]) -> None:
        """Remember the revisions that the tables are about to show."""
        unused = max(shown, default=0) + 1
        if unused > self.unused_revision():
            self.work.mkdir(parents=True, exist_ok=True)
            with atomic_write(self.work / UNUSED_REVISION) as path:
                path.write_text(str(unused))

    def note_failure(self, failure: Failure) -> None:
        failure.write(self.work_file("failed", failure.origin))

    def forget_failure(self, origin: str) -> None:
        (self.work / "failed" / origin).unlink(missing_ok=True)

    def failures(self) -> list[Failure]:
        failures = []
        for path in (self.work / "failed").glob("[!.]*"):
            try:
                failures.append(Failure.read(path))
            except InputError:
                continue  # another command has just forgotten it
        return sorted(failures, key=lambda failure: failure.path)

    def results(self, earlier: dict[str, Listing] | None = None) -> dict[str, Listing]:
        """List the results by name. An `earlier` list saves reading the cache."""
        for previous in self.out.glob(f".*{PREVIOUS}"):
            with self.locked_result(previous.name[1 : -len(PREVIOUS)]):
                pass  # taking the lock puts back a result whose replacement was killed
        return list_results(self.out, self.job, self.work_file("cache", "results.json"), earlier)

    def keep_copy(self, path: Path, content: bytes) -> Path:
        """Keep a file's content under its name and the time. Returns where."""
        copy = _unused(self.work_file("saved", f"{path.stem}-{_timestamp()}{path.suffix}"))
        copy.write_bytes(content)
        return copy


def is_cohort(out: Path, task: str) -> bool:
    return (out / WORK / task).is_dir() or is_index_of(out / INDEX, task)


def _timestamp() -> str:
    return datetime.now().strftime("%Y-%m-%d_%H-%M-%S")


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_name(f"{path.stem}+{path.suffix}")
    return path
