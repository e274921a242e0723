"""The one error that reaches users as a line of text."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, folder or setting that cannot be used. The message names the cause."""


def first_line(error: BaseException) -> str:
    """Shorten what a library's exception says, to fit a one-line message."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


@contextmanager
def prefix_errors(source: object) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with it."""
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{source}: {first_line(error)}") from error


@contextmanager
def library_errors(explain: Callable[[Exception], str]) -> Iterator[None]:
    """Turn whatever a reader raises into a message. Its warnings may quote a patient's header, so they are hidden."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError("no such file") from error
    except Exception as error:
        raise InputError(explain(error)) from error
