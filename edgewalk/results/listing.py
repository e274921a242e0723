"""Each result's rows and index entry, kept so that one revision need not open thousands of others."""

import json
import os
from pathlib import Path
from typing import Any, TypedDict

from edgewalk.errors import InputError
from edgewalk.files import atomic_write
from edgewalk.results.folder import task_of
from edgewalk.results.job import ROW_KEY, Job, Row, Table
from edgewalk.results.row_keys import RowKey, check_of, row_id
from edgewalk.results.source import origin_of
from edgewalk.results.stored import ANSWER, CORRECTIONS, FORMAT_VERSION, REPORT, RESULT, SOURCE, Stored
from edgewalk.tables import as_cell, csv_line

CACHE_VERSION = 7  # raise it when rows change; the cache is then made again


class Listing(TypedDict):
    signature: list[int]  # changes with any file that the rest was read from
    source: dict[str, Any] | None
    needs_revising: bool
    first_revision: int
    revision: int
    overview: Row  # its row of the first table
    lines: dict[str, list[str]]  # by table, as CSV that ends with the row's key


class Failure(Stored):
    """An input that gave no result. It is listed until it does, or is gone."""

    origin: str
    name: str
    path: str
    message: str


def list_results(out: Path, job: Job, cache_path: Path, earlier: dict[str, Listing] | None) -> dict[str, Listing]:
    """List the job's results by name. Only those that changed since the last call are opened."""
    cached = earlier or _read_cache(cache_path)
    watched = (RESULT, CORRECTIONS, SOURCE, REPORT, *job.folder_type.editable_files)
    with os.scandir(out) as entries:
        folders = {entry.name: entry.path for entry in entries if entry.is_dir() and not entry.name.startswith(".")}
    listings = {}
    changed = False
    for name in sorted(folders):
        signature = [file_stamp(f"{folders[name]}/{file}") for file in watched]
        if name in cached and cached[name]["signature"] == signature:
            listings[name] = cached[name]
        elif listing := _list_result(out / name, job, signature):
            listings[name] = listing
            changed = True
    if changed or len(listings) != len(cached):
        with atomic_write(cache_path) as path:
            path.write_text(json.dumps({"version": CACHE_VERSION, "results": listings}), encoding="utf-8")
    return listings


def _read_cache(path: Path) -> dict[str, Listing]:
    try:
        cache = json.loads(path.read_bytes())
        return cache["results"] if cache["version"] == CACHE_VERSION else {}
    except OSError, ValueError:
        return {}


def file_stamp(path: str | Path) -> int:
    """Give a number that changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return status.st_mtime_ns + status.st_ctime_ns + status.st_size + status.st_ino


def _list_result(path: Path, job: Job, signature: list[int]) -> Listing | None:
    """Read one folder. Gives None where it holds no result of this job, and a row of failure where it is damaged."""
    if task_of(path) != job.task and not ((path / ANSWER).exists() and task_of(path) is None):
        return None
    folder = job.folder_type(path)
    try:
        summary = folder.read_summary()
        source = folder.read_source()
        first_revision = 0 if folder.is_version_1 else folder.read_record().first_revision
        needs_revising = folder.needs_revising(summary)
        about = {"source": source.path if source else None, "format_version": FORMAT_VERSION}
        rows = {
            table.file: [about | row | {table.name_column: path.name} for row in table.rows(summary)]
            for table in job.tables
        }
    except (InputError, LookupError, TypeError, ValueError) as error:
        message = str(error) if isinstance(error, InputError) else f"{path / RESULT} is damaged; delete it and revise"
        return list_failure(Failure(origin="", name=path.name, path=str(path), message=message), job)
    owner = (path.name, source.id if source else None)
    revision = summary.get("revision", 0)
    return Listing(
        signature=signature,
        source=source.model_dump() if source else None,
        needs_revising=needs_revising,
        first_revision=first_revision,
        revision=revision,
        overview=rows[job.tables[0].file][0],
        lines={table.file: _lines_of(rows[table.file], table, owner, revision) for table in job.tables},
    )


def list_failure(failure: Failure, job: Job) -> Listing:
    table = job.tables[0]
    row = {
        table.name_column: failure.name,
        "status": "error",
        "confidence": 0.0,
        "doubtful": True,
        "flags": failure.message,
        "source": failure.path,
        "format_version": FORMAT_VERSION,
    }
    lines: dict[str, list[str]] = {other.file: [] for other in job.tables}
    lines[table.file] = _lines_of([row], table, (failure.path, failure.origin), revision=0)
    return Listing(
        signature=[], source=None, needs_revising=False, first_revision=0, revision=0, overview=row, lines=lines
    )


def could_have_shown(listing: Listing, key: RowKey) -> bool:
    """Tell whether a row with another key is about this result: from before it was renamed, or while its input failed.

    Its path is not enough, since another patient may lie there by now.
    """
    source = listing["source"]
    if source is None:
        return False
    if key.revision >= listing["first_revision"]:
        return True
    origins = (source["origin"], origin_of(source["path"] or ""))  # the second is of files that name no patient
    return any(key.row_id == row_id((source["path"], origin)) for origin in origins)


def _lines_of(rows: list[Row], table: Table, owner: object, revision: int) -> list[str]:
    lines: list[str] = []
    identities = set()
    for row in rows:
        identity = row_id(owner, *(row[column] for column in table.row_columns))
        if identity in identities:  # pictures of one name, from several folders
            identity = row_id(identity, len(lines))
        identities.add(identity)
        cells = {column: as_cell(row.get(column)) for column in table.all_columns}
        lines.append(keyed_line(cells, table, identity, revision))
    return lines


def keyed_line(cells: dict[str, str], table: Table, identity: str, revision: int) -> str:
    key = RowKey(identity, revision, check_of([cells.get(column, "") for column in table.editable]))
    return csv_line([str(key) if column == ROW_KEY else cells.get(column, "") for column in table.all_columns])
