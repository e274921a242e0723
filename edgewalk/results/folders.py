"""An output folder that never loses a result and never holds half of one."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edgewalk.errors import InputError, first_line, prefix_errors
from edgewalk.files import check_format_version, text_fingerprint

FORMAT_VERSION = 1  # of result.json, contours.json and the tables
RESULT = "result.json"
RESERVED = ("index.html", "summary.csv", "measurements.csv", "examinations.csv")
PAGE_MARK = '<meta name="generator" content="edgewalk">'


def write_json(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=indent, allow_nan=False, default=_plain)
    path.write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else vars(value)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format_version")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a file of edgewalk's, or damaged ({first_line(error)})") from error
    check_format_version(path, version, FORMAT_VERSION)
    return content


def results_in(out: Path, task: str) -> dict[str, dict[str, Any]]:
    """By folder name. Folders that are not edgewalk's are passed over."""
    found = {path.parent.name: _result(path.parent) for path in sorted(out.glob(f"[!.]*/{RESULT}"))}
    return {name: result for name, result in found.items() if result.get("task") == task}


def _result(folder: Path) -> dict[str, Any]:
    try:
        return read_json(folder / RESULT)
    except InputError:
        return {}


@contextmanager
def replacing(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A folder to fill, which takes `folder`'s place only once it is whole. Files that users added are carried over."""
    folder = folder.resolve()
    if folder.exists() and any(folder.iterdir()) and not (overwrite and _result(folder)):
        raise InputError(f"{folder}: is not empty, and only an earlier result can be overwritten, on request")
    partial, previous = (folder.with_name(f".{folder.name}.{ending}") for ending in ("partial", "previous"))
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():
            written = {path.name for path in partial.iterdir()} | {"dicom-seg", "fundus.jpg"}  # old ones would be stale
            shutil.copytree(
                folder, partial, dirs_exist_ok=True, ignore=lambda at, _: written if Path(at) == folder else ()
            )
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        partial.rename(folder)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        if previous.exists() and not folder.exists():
            previous.rename(folder)


@contextmanager
def lock_output(out: Path, task: str) -> Iterator[None]:
    """One command at a time, and never over a page or table that is not this task's."""
    with prefix_errors(out):
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError("another edgewalk command is writing here") from None
    try:
        index = out / "index.html"
        mark = f'{PAGE_MARK}<meta name="task" content="{task}">'
        ours = mark in index.read_text(errors="replace") if index.exists() else bool(results_in(out, task))
        if not ours and (taken := [name for name in RESERVED if (out / name).exists()]):
            raise InputError(f"{out}: already holds a {taken[0]} from something else; choose another folder")
        for previous in out.glob(".*.previous"):  # a kill between the two renames of `replacing`
            if not (folder := out / previous.name[1 : -len(".previous")]).exists():
                previous.rename(folder)
        yield
    finally:
        lock.release()


def _digest(value: object) -> str:
    return text_fingerprint(ascii(value))


@dataclass
class Job:
    """One input. `label` names it in messages; `run` fills a folder and returns a line for the user."""

    name: str
    label: str
    origin: object  # what makes it the same input another time
    paths: Sequence[Path]
    run: Callable[[Path, str, dict[str, str]], str]  # from the folder to fill, its final name, and the source stamp


@dataclass
class Outcome:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)


def run_batch(
    out: Path, jobs: Sequence[Job], settings: object, overwrite: bool, tell: Callable[[str, bool], None]
) -> Outcome:
    """Run each job whose result is not there yet. One that fails does not stop the others."""
    outcome = Outcome()
    for job in jobs:
        try:
            with prefix_errors(job.label):
                source = {"id": _digest(job.origin), "state": _digest([_state(job.paths, out), settings])}
                folder = _folder_for(out, job.name, source["id"])
                if folder.exists() and not overwrite:
                    if _result(folder)["source"] != source:
                        raise InputError(
                            f"{folder} is from other settings or an older file; pass --overwrite to replace it"
                        )
                    outcome.kept.append(folder.name)
                    tell(f"{folder}: already done", False)
                    continue
                with replacing(folder, overwrite) as partial:
                    line = job.run(partial, folder.name, source)
            outcome.written.append(folder.name)
            tell(f"{folder}: {line}", False)
        except Exception as error:  # whatever one odd file sets off in a library, the others must still run
            unforeseen = f"{job.label}: could not be processed ({type(error).__name__}: {first_line(error)[:200]})"
            outcome.errors[job.label] = str(error) if isinstance(error, InputError) else unforeseen
            tell(outcome.errors[job.label], True)
    return outcome


def _state(paths: Sequence[Path], out: Path) -> list[tuple[int, int]]:
    files = [
        found for path in paths for found in ([Path(a, n) for a, _, names in os.walk(path) for n in names] or [path])
    ]
    own = [path for path in files if path in paths or not path.resolve().is_relative_to(out.resolve())]
    return sorted((stat.st_size, stat.st_mtime_ns) for path in own if path.is_file() and (stat := path.stat()))


def _folder_for(out: Path, name: str, source_id: str) -> Path:
    """The input's own folder if it has one, else the first free of `name`, `name-2` and so on."""
    name = name.strip(". ").encode(errors="replace")[:180].decode(errors="ignore") or "scan"
    folders = (out / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(
        folder
        for folder in folders
        if folder.name.lower() not in RESERVED
        and (not folder.exists() or (_result(folder).get("source") or {}).get("id") == source_id)
    )
