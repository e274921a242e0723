"""Which of a cohort's results is an input's own, also after inputs were moved, copied or swapped."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.results.cohort import Cohort
from edgewalk.results.method import Method
from edgewalk.results.names import Parts, candidate_names, could_be_named
from edgewalk.results.source import Input, Source


@dataclass(frozen=True)
class Match:
    name: str | None = None  # of the result that is taken to be the input's
    origin: str | None = None  # as that result has it
    is_out_of_date: bool = False  # its files were edited or deleted
    given_away: str | None = None  # the result that was made at this path, whose scan now lies elsewhere
    overlapping: Sequence[str] = ()  # for a new input, results that were made from some of its files


class KnownResults:
    """The results that were there when the batch began. A result follows its scan's content rather than its path."""

    def __init__(self, cohort: Cohort, method: Method, inputs: Sequence[Input]) -> None:
        self.cohort = cohort
        self.method = method
        self.inputs = {one.origin: one for one in inputs}
        self.listings = cohort.results()
        self.sources = {name: Source(**one["source"]) for name, one in self.listings.items() if one["source"]}
        # Of a result and a user's copy of it, the shorter name is likelier to be the first.
        self._by_origin = {self.sources[name].origin: name for name in sorted(self.sources, key=len, reverse=True)}
        self._by_content = defaultdict(list)
        for name, source in self.sources.items():
            self._by_content[source.content].append(name)
        self._adopted: set[str] = set()

    def match(self, one: Input, parts: Parts) -> Match:
        name = self._made_at_its_path(one)
        given_away = None
        if name is None or not _still_gives(one, self.sources[name]):
            if name and self.sources[name].content in self._contents_without_result:
                given_away, name = name, None
            if elsewhere := self._moved_or_copied(one, parts) or (None if name else self._moved_version_1(one)):
                self._adopted.add(elsewhere)
                name = elsewhere
        if name is None:
            return Match(given_away=given_away, overlapping=self._made_from_its_files(one))
        return Match(name, self.sources[name].origin, self.listings[name]["needs_revising"], given_away)

    def _made_at_its_path(self, one: Input) -> str | None:
        if one.origin in self._by_origin:
            return self._by_origin[one.origin]
        origins = [*map(one.origin_at, one.other_paths), *self.method.version_1_origins(one)]
        return next((self._by_origin[origin] for origin in origins if origin in self._by_origin), None)

    @cached_property
    def _contents_without_result(self) -> set[str | None]:
        """The content of each input that is new or has changed. It is read only once some input has changed."""
        contents = set()
        for one in self.inputs.values():
            name = self._made_at_its_path(one)
            if name is None or not _still_gives(one, self.sources[name]):
                contents.add(_content_of(one))
        return contents - {None}

    def _moved_or_copied(self, one: Input, parts: Parts) -> str | None:
        """Find a result of the same content, whose scan has left its path or is named like this one."""
        content = _content_of(one) if self.sources else None
        alike = [name for name in self._by_content.get(content, []) if content and name not in self._adopted]
        own_name = next(candidate_names(one, parts))
        for name in sorted(alike, key=lambda name: name != own_name):
            source = self.sources[name]
            if occupant := self.inputs.get(source.origin):
                if occupant is one or not _still_gives(occupant, source):
                    return name
                continue
            was_at = Path(source.path or "")
            is_nested = was_at.is_relative_to(one.path) or one.path.is_relative_to(was_at)
            is_named_alike = name == own_name or (was_at.name == one.path.name and could_be_named(one, name))
            if is_named_alike or is_nested or not was_at.exists():
                return name
        return None

    @cached_property
    def _unclaimed_version_1(self) -> list[str]:
        names = [name for name, source in self.sources.items() if source.is_version_1]
        claimed = {self._made_at_its_path(one) for one in self.inputs.values()} if names else set()
        return [name for name in names if name not in claimed]

    def _moved_version_1(self, one: Input) -> str | None:
        """Find a result with its name, or its files' sizes and times, of which the model says the same."""
        if not self._unclaimed_version_1 or not one.files:
            return None
        statuses = set(self.method.version_1_statuses(one, self.cohort.out))
        for name in self._unclaimed_version_1:
            if name in self._adopted or not (self.sources[name].status in statuses or name in one.path.parts[-1:]):
                continue
            try:
                if self.method.repeats_version_1(one, self.cohort.job.folder_type(self.cohort.out / name)):
                    return name
            except InputError:
                continue  # the batch will say why, if it is the input that cannot be read
        return None

    @cached_property
    def _unasked_by_path(self) -> dict[str | None, str]:
        return {source.path: name for name, source in self.sources.items() if source.origin not in self.inputs}

    def _made_from_its_files(self, one: Input) -> list[str]:
        """List such results as `X_ED` and `X_ES`, for the pair `X`."""
        files = [str(file) for file in one.files] if self._unasked_by_path else []
        folders = {os.path.dirname(file) for file in files} - {str(one.path), str(one.path.parent)}
        return sorted(self._unasked_by_path[path] for path in (*files, *folders) if path in self._unasked_by_path)


def _still_gives(one: Input, source: Source) -> bool:
    """Tell whether the input is the one that a result was made from. Of version 1, only the model can tell."""
    return source.is_version_1 or source.status == one.status_fingerprint or source.content == _content_of(one)


def _content_of(one: Input) -> str | None:
    try:
        return one.content_fingerprint if one.files else None
    except OSError:
        return None  # reading it will say why
