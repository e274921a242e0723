"""Clocks, and the tables that they fill."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts from its parent's, so commands are started from a small process that reports on them.
WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
PEAK_UNITS_IN_A_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3  # macOS counts bytes, and Linux kilobytes


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def process_cost(*arguments: object, **environment: str) -> Cost:
    """Measure the time and peak memory of a whole Python process with these arguments."""
    watched = [sys.executable, *map(str, arguments)]
    report = subprocess.check_output([sys.executable, "-c", WATCHER, *watched], env=os.environ | environment)
    seconds, peak_memory = report.split()
    return Cost(float(seconds), float(peak_memory) / PEAK_UNITS_IN_A_MEGABYTE)


def command_cost(*arguments: object, repeats: int = 1) -> Cost:
    """Run an `edgewalk` command repeatedly, and give the cost of the run with the median time."""
    costs = [process_cost("-m", "edgewalk", *arguments) for _ in range(repeats)]
    return sorted(costs)[repeats // 2]


def batch_cost(*arguments: object, out: Path, repeats: int = 1) -> Cost:
    """Do the same for `segment` or `measure`, each time into an empty folder, since they skip what is done."""
    costs = []
    for _ in range(repeats):
        shutil.rmtree(out, ignore_errors=True)
        costs.append(command_cost(*arguments, "-o", out))
    return sorted(costs)[repeats // 2]


def seconds_of(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """Call `work` repeatedly in this process, and give the median time."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Lay out a Markdown table."""
    rule = ["---"] * len(heading)
    lines = []
    for row in [heading, rule, *rows]:
        cells = " | ".join(_cell(value) for value in row)
        lines.append(f"| {cells} |\n")
    return "".join(lines)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
