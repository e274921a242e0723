"""Clocks, and the tables that they fill."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

# A child's peak memory starts from its parent's, so commands are started from a small process that reports on them.
WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def process_cost(*arguments: object, **environment: str) -> Cost:
    """Of a whole Python process with these arguments."""
    command = [sys.executable, "-c", WATCHER, sys.executable, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command, env=os.environ | environment).split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def command_cost(*arguments: object, repeats: int = 1) -> Cost:
    return sorted(process_cost("-m", "edgewalk", *arguments) for _ in range(repeats))[repeats // 2]


def seconds_of(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    times = []
    for _ in range(repeats + warm_up):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[warm_up:])


def table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") if isinstance(value, float) else str(value)

    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in [heading, ["---"] * len(heading), *rows])
