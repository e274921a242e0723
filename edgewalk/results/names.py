"""Names for new results: the part of each input's path that tells it from the others."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from edgewalk.results.source import Input

JOINER = "_"
LONGEST_NAME_BYTES = 180  # file systems allow 255, and a working copy's name is longer
MOST_FOLDERS_ADDED = 3  # to a name that is taken, before numbering it
SPLIT_FOLDERS = {"train", "training", "val", "validation", "test", "testing"}  # they do not say who is who

Parts = tuple[str, ...]


def name_parts(inputs: Sequence[Input], earlier: Mapping[str, Path]) -> list[Parts]:
    """Choose each input's name, as parts of its path. `earlier` has the paths behind a cohort's names so far.

    `lab/A/sa.nii` and `lab/B/sa.nii` give `A` and `B`. `P1/m0` and `P2/m3` give `P1_m0` and `P2_m3`: the last
    parts differ, but would hide whose visits they are.
    """
    # Arguments of unlike depth are from unrelated places, whose whole paths are needed only if their names clash.
    by_depth = defaultdict(list)
    for one in inputs:
        by_depth[len(one.root.parts)].append(one)
    chosen = {depth: iter(_differing_parts(related)) for depth, related in by_depth.items()}
    names = [next(chosen[len(one.root.parts)]) for one in inputs]
    if not _are_distinct(names):
        names = _differing_parts(inputs)

    paths = {one.path for one in inputs}
    habits = _Habits({name: path for name, path in earlier.items() if path not in paths})
    alike = [habits.applied(one, name) for one, name in zip(inputs, names, strict=True)]
    return _without_splits(alike if _are_distinct(alike) else names)


def _without_splits(names: list[Parts]) -> list[Parts]:
    """Drop `train` and `test` where every name starts so. One alone may be a person: Val."""
    if not all(len(name) > 1 and name[0].lower() in SPLIT_FOLDERS for name in names):
        return names
    unsplit = [name[1:] for name in names]
    return unsplit if _are_distinct(unsplit) else names


def _are_distinct(names: Sequence[Parts]) -> bool:
    return len(set(names)) == len(names)


def _differing_parts(inputs: Sequence[Input]) -> list[Parts]:
    paths = [_path_parts(one) for one in inputs]
    if len(set(paths)) == 1:
        return [path[min(len(one.root.parts), len(path) - 1) :] for one, path in zip(inputs, paths, strict=True)]
    shared_start = _shared_length([path[:-1] for path in paths])
    rests = [path[shared_start:] for path in paths]
    nested = [rest for rest in rests if len(rest) > 1]
    shared_end = _shared_length([tuple(reversed(rest[1:])) for rest in nested]) if len(nested) > 1 else 0
    names = [rest[: max(len(rest) - shared_end, 1)] for rest in rests]
    return names if _are_distinct(names) else rests


def _shared_length(paths: Sequence[Parts]) -> int:
    """Count the leading parts that all paths have in common."""
    alike = (len(set(parts)) == 1 for parts in zip(*paths, strict=False))
    return len(list(itertools.takewhile(bool, alike)))


class _Habits:
    """How a cohort's names were made, so that `lab/C/sa.nii`, given alone, is `C` beside `A` and `B`."""

    def __init__(self, earlier: Mapping[str, Path]) -> None:
        # By the folder below which names start and the depth of their paths: the path's ends that names leave out.
        self._ends_left_out: dict[tuple[Parts, int], set[Parts]] = {}
        self._parents_below: dict[Path, set[Path]] = defaultdict(set)
        for name, path in earlier.items():
            self._parents_below[path.parent.parent].add(path.parent)
            parts = path.parts
            starts = [index for index, part in enumerate(parts) if (name + JOINER).startswith(part + JOINER)]
            if starts:
                start = starts[-1]
                ends = self._ends_left_out.setdefault((parts[:start], len(parts)), set())
                if name == parts[start]:
                    ends.add(parts[start + 1 :])

    def applied(self, one: Input, name: Parts) -> Parts:
        """Name it as the others are. After `P1/m0`, `P2/m3` is never plain `m3`, which would hide whose it is."""
        path = _path_parts(one)
        name = self._as_usual(one, name)
        parent = (one.label or one.path).parent
        has_cousins = self._parents_below.get(parent.parent, set()) - {parent}
        return path[-2:] if has_cousins and name == path[-1:] else name

    def _as_usual(self, one: Input, name: Parts) -> Parts:
        path = _path_parts(one)
        for start in reversed(range(_start_of(name, path) + 1)):
            ends = self._ends_left_out.get((path[:start], len(one.path.parts)))
            if ends is not None:
                is_usual_end = one.path.parts[start + 1 :] in ends
                return path[start : start + 1] if is_usual_end else path[start : _start_of(name, path) + len(name)]
        return name


def candidate_names(one: Input, parts: Parts) -> Iterator[str]:
    """Offer the chosen name, then longer ones with the rest of the path and the folders above, then numbered ones."""
    first = _joined(parts)
    yield first
    path = _path_parts(one)
    start = _start_of(parts, path)
    if start + len(parts) < len(path):
        yield _joined(path[start:])
    for earlier in reversed(range(max(start - MOST_FOLDERS_ADDED, 1), start)):
        yield _joined(path[earlier : start + len(parts)])
    for number in itertools.count(2):
        yield f"{first}-{number}"


def could_be_named(one: Input, name: str) -> bool:
    """Tell whether some run of the input's path gives this name."""
    path = _path_parts(one)
    return any(_joined(path[start:end]) == name for start, end in itertools.combinations(range(len(path) + 1), 2))


def _start_of(parts: Parts, path: Parts) -> int:
    return max(index for index in range(len(path)) if path[index : index + len(parts)] == parts)


def _path_parts(one: Input) -> Parts:
    return (one.label or one.path).parts


def _joined(parts: Sequence[str]) -> str:
    # patient001/patient001_4d says it once.
    kept = [part for part, following in itertools.pairwise(parts) if not following.startswith(part + JOINER)]
    name = JOINER.join([*kept, parts[-1]]).replace(os.sep, "").replace(":", "")
    return name.encode(errors="replace")[:LONGEST_NAME_BYTES].decode(errors="ignore").strip(". ") or "scan"
