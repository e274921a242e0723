"""Ending a command with one line where the user, not the code, can put things right."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from edgewalk.errors import InputError, first_line

STORE_LIBRARIES = ("mlflow", "sqlalchemy", "sqlite3")
LONGEST_STORE_MESSAGE = 200  # characters; these libraries may quote a whole query or response


def tell(line: str, is_error: bool = False) -> None:
    """Print a line for the user."""
    # File names may hold characters that a terminal would act on.
    shown = "".join(character if character.isprintable() else "?" for character in line)
    if is_error:
        print(f"error: {shown}", file=sys.stderr, flush=True)
    else:
        print(shown, flush=True)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with one line and status 1 on an error that the user can put right. Any other keeps its traceback."""
    try:
        yield
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        cause = first_line(error)
        _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except KeyboardInterrupt:
        _fail("interrupted; the same command continues from here")
    except Exception as error:
        # Known by their modules' names, since importing these libraries would slow every command's start.
        if not type(error).__module__.startswith(STORE_LIBRARIES):
            raise
        _fail(f"the tracking store cannot be used: {first_line(error)[:LONGEST_STORE_MESSAGE]}")


def _fail(message: str) -> NoReturn:
    tell(message, is_error=True)
    sys.exit(1)
