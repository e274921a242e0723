"""Names for new results: the part of each input's path that tells it from the others."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from edgewalk.results.source import Input

JOINER = "_"
LONGEST_NAME_BYTES = 180  # file systems allow 255, and a working copy's name is longer
MOST_FOLDERS_ADDED = 3  # to a name that is taken, before numbering it


def name_parts(inputs: Sequence[Input]) -> list[tuple[str, ...]]:
    """Choose each input's name, as parts of its path.

    `lab/A/sa.nii` and `lab/B/sa.nii` give `A` and `B`. `P1/m0` and `P2/m3` give `P1_m0` and `P2_m3`: the last
    parts differ, but would hide whose visits they are.
    """
    # Arguments of unlike depth are from unrelated places, whose whole paths are needed only if their names clash.
    by_depth = defaultdict(list)
    for one in inputs:
        by_depth[len(one.root.parts)].append(one)
    chosen = {depth: iter(_differing_parts(related)) for depth, related in by_depth.items()}
    names = [next(chosen[len(one.root.parts)]) for one in inputs]
    return names if len(set(names)) == len(names) else _differing_parts(inputs)


def _differing_parts(inputs: Sequence[Input]) -> list[tuple[str, ...]]:
    paths = [_path_parts(one) for one in inputs]
    if len(set(paths)) == 1:
        return [path[min(len(one.root.parts), len(path) - 1) :] for one, path in zip(inputs, paths, strict=True)]
    shared_start = _shared_length([path[:-1] for path in paths])
    rests = [path[shared_start:] for path in paths]
    shared_end = _shared_length([tuple(reversed(rest[1:])) for rest in rests])
    return [rest[: len(rest) - shared_end] for rest in rests]


def _shared_length(paths: Sequence[tuple[str, ...]]) -> int:
    """Count the leading parts that all paths have in common."""
    alike = (len(set(parts)) == 1 for parts in zip(*paths, strict=False))
    return len(list(itertools.takewhile(bool, alike)))


def candidate_names(one: Input, parts: tuple[str, ...]) -> Iterator[str]:
    """Offer the chosen name, then longer ones with the folders above it, then numbered ones."""
    first = _joined(parts)
    yield first
    path = _path_parts(one)
    start = max(index for index in range(len(path)) if path[index : index + len(parts)] == parts)
    for earlier in reversed(range(max(start - MOST_FOLDERS_ADDED, 1), start)):
        yield _joined(path[earlier : start + len(parts)])
    for number in itertools.count(2):
        yield f"{first}-{number}"


def _path_parts(one: Input) -> tuple[str, ...]:
    return (*one.path.parent.parts, one.name or one.path.name)


def _joined(parts: Sequence[str]) -> str:
    # patient001/patient001_4d says it once.
    kept = [part for part, following in itertools.pairwise(parts) if not following.startswith(part + JOINER)]
    name = JOINER.join([*kept, parts[-1]]).replace(os.sep, "").replace(":", "")
    return name.encode(errors="replace")[:LONGEST_NAME_BYTES].decode(errors="ignore").strip(". ") or "scan"
