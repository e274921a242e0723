"""Ending a command with one line where the user, not the code, can put things right."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from edgewalk.errors import InputError, first_line

STORE_LIBRARIES = ("mlflow", "sqlalchemy", "sqlite3")


def tell(line: str, is_error: bool = False) -> None:
    """File names may hold characters that a terminal would act on."""
    shown = "".join(character if character.isprintable() else "?" for character in line)
    print(f"error: {shown}" if is_error else shown, file=sys.stderr if is_error else sys.stdout, flush=True)


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        tell(str(error), True)
    except OSError as error:
        tell(f"{error.filename}: {first_line(error)}" if error.filename else first_line(error), True)
    except KeyboardInterrupt:
        tell("interrupted; the same command continues from here", True)
    except Exception as error:
        if not type(error).__module__.startswith(STORE_LIBRARIES):
            raise
        tell(f"the tracking store cannot be used: {first_line(error)[:200]}", True)
    else:
        return
    sys.exit(1)
