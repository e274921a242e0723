"""Telling a study's series apart, and naming them as `--series` does."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edgewalk.imaging.dicom.frames import Frame

ALIASES_PER_NUMBER = 1000  # series that share the number 5 are 5001, 5002, ...; those with none are 1, 2, ...
FEWEST_VOLUMES_IN_CINE = 5  # fewer series of the same slices may be scans of their own; a judgement


class Series(NamedTuple):
    """These sort in the order that they were taken."""

    number: int  # the header's, or 0 where it has none
    alias: int  # the same, unless other series share it


def frames_by_series(frames: Sequence[Frame]) -> dict[Series, list[Frame]]:
    """Group frames by their series' number and UID."""
    uids = ["".join(frame.texts("SeriesInstanceUID")) for frame in frames]
    frames_with = Counter(uids)
    by_number: dict[int, dict[str, list[Frame]]] = defaultdict(lambda: defaultdict(list))
    for frame, uid in zip(frames, uids, strict=True):
        number = int(frame.number("SeriesNumber") or 0)
        # Some anonymisers give each image a series UID of its own, which then tells nothing.
        by_number[number][uid if frames_with[uid] > 1 else ""].append(frame)

    taken = set(by_number)
    grouped = {}
    for number, by_uid in sorted(by_number.items()):
        if _is_uid_a_phase(by_uid):
            by_uid = {"": [frame for frames in by_uid.values() for frame in frames]}
        if len(by_uid) == 1:
            aliases: Iterable[int] = [number]
        else:
            aliases = (alias for alias in itertools.count(number * ALIASES_PER_NUMBER + 1) if alias not in taken)
        in_order = sorted(by_uid, key=lambda uid: (_start(by_uid[uid]), len(uid), uid))
        for uid, alias in zip(in_order, aliases, strict=False):
            grouped[Series(number, alias)] = by_uid[uid]
            taken.add(alias)
    return grouped


def _is_uid_a_phase(by_uid: dict[str, list[Frame]]) -> bool:
    """Recognise a cine that was exported volume by volume, each under a series UID of its own."""
    if len(by_uid) < FEWEST_VOLUMES_IN_CINE or len({len(frames) for frames in by_uid.values()}) > 1:
        return False
    places = [{str(frame.get("ImagePositionPatient")) for frame in frames} for frames in by_uid.values()]
    frames_in_each = len(next(iter(by_uid.values())))
    return all(len(one) == frames_in_each and one == places[0] for one in places)


def _start(frames: list[Frame]) -> tuple[float, float]:
    first = min(frames, key=lambda frame: frame.number("InstanceNumber") or 0)
    return first.number("SeriesTime") or 0, first.number("AcquisitionTime") or 0


def series_names(some: Iterable[Series], every: Iterable[Series]) -> list[int]:
    """Give the numbers that pick `some` series out of `every` one: the header's where those do, else aliases."""
    chosen = set(some)
    ambiguous = {series.number for series in set(every) - chosen}
    return sorted({series.alias if series.number in ambiguous else series.number for series in chosen})


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))
