"""Writing masks, reports and tables behind the user's back, once their corrections pause."""

import threading
import time
from collections.abc import Callable

from edgewalk.errors import first_line

PAUSE = 2.0  # seconds without a change, after which files are written
LONGEST_WAIT = 30.0  # seconds, however busy the user is
TABLES = "/tables"  # among the names of results, none of which has a slash


class Deriver:
    def __init__(self, derive: Callable[[str], None], write_tables: Callable[[], None]) -> None:
        self._derive = derive
        self._write_tables = write_tables
        self._news = threading.Condition()
        self._waiting: set[str] = set()
        self._first_change = self._last_change = 0.0
        self._is_closing = self._is_writing = False
        self._failures: dict[str, str] = {}
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def note(self, name: str) -> None:
        with self._news:
            self._last_change = time.monotonic()
            if not self._waiting:
                self._first_change = self._last_change
            self._waiting.add(name)
            self._news.notify()

    @property
    def is_busy(self) -> bool:
        with self._news:
            return self._is_writing or bool(self._waiting)

    @property
    def problems(self) -> list[str]:
        return list(self._failures.values())

    def close(self) -> None:
        """Write what is waiting, and try once more what has failed."""
        with self._news:
            self._waiting.update(self._failures)
            self._is_closing = True
            self._news.notify()
        self._thread.join()

    def _run(self) -> None:
        while names := self._next_names():
            for name in (*sorted(names - {TABLES}), TABLES):
                self._write(name)

    def _next_names(self) -> set[str]:
        with self._news:
            self._is_writing = False
            self._news.wait_for(lambda: self._waiting or self._is_closing)
            while not self._is_closing and (left := self._due() - time.monotonic()) > 0:
                self._news.wait(left)
            names, self._waiting = self._waiting, set()
            self._is_writing = bool(names)
            return names

    def _due(self) -> float:
        return min(self._last_change + PAUSE, self._first_change + LONGEST_WAIT)

    def _write(self, name: str) -> None:
        try:
            self._write_tables() if name == TABLES else self._derive(name)
        except Exception as error:  # whatever it is, the user must hear of it, and the other results go on
            what = "the tables" if name == TABLES else f"the files of {name}"
            self._failures[name] = f"Your corrections are saved, but {what} are out of date: {first_line(error)}"
        else:
            self._failures.pop(name, None)
