"""The one walk through a user's folders, for both jobs."""

import json
import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edgewalk.errors import InputError, first_line
from edgewalk.files import natural_order
from edgewalk.imaging.archives import is_archive
from edgewalk.imaging.limits import MOST_FILES_SEARCHED
from edgewalk.imaging.passed_over import Kind, PassedOver
from edgewalk.own_files import RESERVED_NAMES, WORK

# How edgewalk's own output is known. An output folder may hold inputs too, so only what edgewalk wrote is left out.
RESULT_FILES = ("result.json", "answer.json")
COHORT_FILES = {WORK, *RESERVED_NAMES}


class Folder(NamedTuple):
    path: Path
    names: list[str]  # of the files in it
    problem: str | None = None  # why it could not be listed
    is_cohort: bool = False

    @property
    def files(self) -> list[Path]:
        return [self.path / name for name in self.names]


def absolute_paths(inputs: Iterable[str | Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in inputs))


def folders_below(root: Path, passed_over: PassedOver) -> list[Folder]:
    """List a folder and those below it, each once however many links lead to it. No scan is opened."""
    folders = []
    entry_count = 0
    seen: set[Path] = set()
    waiting = deque([root])
    while waiting:
        path = waiting.popleft()
        real = path.resolve()
        if real in seen or (path != root and os.path.islink(path) and _leads_back(path, real, root)):
            passed_over.add(Kind.REPEAT, path)
            continue
        seen.add(real)
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            folders.append(Folder(path, [], first_line(error)))
            continue
        entry_count += len(entries)
        if entry_count > MOST_FILES_SEARCHED:
            raise InputError(f"holds more than the limit of {MOST_FILES_SEARCHED:,} files; give its folders in parts")
        if any(name in entries and _is_result_file(path / name) for name in RESULT_FILES):
            if path == root:
                raise InputError("is a result of edgewalk's, not a scan; `edgewalk revise` works on results")
            passed_over.add(Kind.RESULTS, path)
            continue

        is_cohort = WORK in entries
        kept = [entry for name, entry in sorted(entries.items()) if not (is_cohort and name in COHORT_FILES)]
        names, subfolders, links = _sort_entries(path, kept, passed_over)
        folders.append(Folder(path, names, is_cohort=is_cohort))
        waiting.extendleft(reversed(subfolders))
        waiting.extend(links)  # last, so that a folder goes by its own name where it has one below the root
    return sorted(folders, key=lambda folder: path_order(folder.path))


def _sort_entries(
    folder: Path, entries: Sequence[os.DirEntry], passed_over: PassedOver
) -> tuple[list[str], list[Path], list[Path]]:
    """Give the names of the files, the subfolders, and the links to folders."""
    names = []
    subfolders = []
    links = []
    for entry in entries:
        if entry.name.startswith("."):
            passed_over.add(Kind.HIDDEN, folder / entry.name)
        elif entry.is_symlink() and not os.path.exists(entry):
            passed_over.add(Kind.BROKEN_LINK, folder / entry.name)
        elif entry.is_file():
            names.append(entry.name)
        elif not entry.is_dir():  # a pipe or a device, which could block whoever opens it
            passed_over.add(Kind.STRAY, folder / entry.name)
        elif entry.is_symlink():
            links.append(folder / entry.name)
        else:
            subfolders.append(folder / entry.name)
    return names, subfolders, links


def _leads_back(link: Path, target: Path, root: Path) -> bool:
    """Tell a link to a folder above, which would take the search to whatever lies beside the input."""
    return link.parent.resolve().is_relative_to(target) or root.resolve().is_relative_to(target)


def _is_result_file(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
        return "format_version" in content and content["task"] in ("lv", "cscr")
    except OSError, ValueError, LookupError, TypeError:
        return False


def path_order(path: Path) -> list[list[int | str]]:
    return [natural_order(part) for part in path.parts]


def note_strays(files: Iterable[Path], passed_over: PassedOver) -> None:
    for path in files:
        passed_over.add(Kind.ARCHIVE if is_archive(path) else Kind.STRAY, path)


def note_folders_without_scans(folders: Sequence[Folder], used: Iterable[Path], passed_over: PassedOver) -> None:
    """Name the topmost folders with none of the `used` ones at or below them, such as a patient's with no export."""
    with_scans = {above for folder in set(used) for above in (folder, *folder.parents)}
    for folder in folders[1:]:
        if folder.path not in with_scans and folder.path.parent in with_scans and not folder.is_cohort:
            passed_over.add(Kind.NO_SCANS, folder.path)


def nothing_found(what: str, folders: Sequence[Folder]) -> str:
    """Say why a search of these folders gave nothing."""
    archive = next((path for folder in folders for path in folder.files if is_archive(path)), None)
    if archive:
        return f"holds no {what}; {archive.relative_to(folders[0].path)} is an archive, so unpack it first"
    return f"holds no {what}"


def each_once[Found](
    found: Sequence[Found], describe: Callable[[Found], tuple[Path, Sequence[Path], Hashable]], passed_over: PassedOver
) -> list[Found]:
    """Drop what links, or inputs within inputs, lead to again. `describe` gives one's path, files and part."""
    ways: dict[Hashable, list[tuple[bool, int, Path]]] = {}
    for position, one in enumerate(found):
        path, files, part = describe(one)
        first = files[0] if files else path
        real = Path(os.path.realpath(first))
        same = (real, os.path.realpath(files[-1]) if files else None, len(files), part)
        ways.setdefault(same, []).append((real != first, position, path))
    kept = []
    for (_, position, path), *others in map(sorted, ways.values()):
        kept.append(position)
        passed_over.add(Kind.REPEAT, *(other for _, _, other in others if other != path))
    return [found[position] for position in sorted(kept)]
