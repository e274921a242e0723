"""Where a run keeps the scores of each of its data sets. Tags and prefixes are part of the stored format."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from edgewalk.datamodules.sets import DataSet

LAYOUTS_TAG = "dataset"
NAMES_TAG = "sets"  # only of a run with several


class SetPlace(NamedTuple):
    name: str = ""  # empty for a run's only set
    folder: str = ""  # below `val/` and `test/`; the first set's scores are directly there

    def prefix(self, part: str) -> str:
        return f"{part}/{self.folder}" if self.folder else part

    def label(self, *words: str) -> str:
        """Put the set's name after the first of the words that head a row or column."""
        return ", ".join(filter(None, [*words[:1], self.name, *words[1:]]))


ONLY_SET = SetPlace()
ALL_SETS = SetPlace("all sets together", "all_sets")


def set_tags(sets: Sequence[DataSet]) -> dict[str, str]:
    tags = {LAYOUTS_TAG: "+".join(data_set.layout for data_set in sets)}
    if len(sets) > 1:
        tags[NAMES_TAG] = ",".join(data_set.name for data_set in sets)
    return tags


def set_places(tags: Mapping[str, str]) -> list[SetPlace]:
    """List the sets of a run with these tags."""
    first, *others = tags.get(NAMES_TAG, "").split(",")
    return [SetPlace(first), *(SetPlace(name, f"sets/{name}") for name in others)]
