"""The JSON files of a result."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from edgewalk.errors import InputError, first_line
from edgewalk.files import atomic_write, check_format_version

FORMAT_VERSION = 2  # of every file in a result's folder, and of the tables over them

ANSWER = "answer.json"  # the model's, never changed
CORRECTIONS = "corrections.json"  # the user's, only ever added to
SOURCE = "source.json"  # the input, where a batch made the result
RESULT = "result.json"  # derived from those, and written last
REPORT = "report.html"


class Stored(BaseModel):
    """The field names of a subclass are a stored format: to rename one takes a new version and a migration."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.from_json(read_json(path), path)

    @classmethod
    def from_json(cls, content: object, path: Path) -> Self:
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InputError(f"{path}: damaged at {where} ({problem['msg']})") from None

    def write(self, path: Path, indent: int | None = 1) -> None:
        write_json(path, self.model_dump(), indent)


def write_json(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=indent, allow_nan=False)
    with atomic_write(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a file of edgewalk's, or damaged ({first_line(error)})") from error
    check_format_version(path, version, FORMAT_VERSION)
    return content
