"""Time everything in one run and write the tables of docs/performance.md."""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import cohorts, inference, learning, review
from edgewalk.evaluation.doc_tables import replace_table
from edgewalk.networks.blocks import gains_from_bf16

PARTS = ("inference", "references", "cohorts", "review", "agents", "runs")
DOCS_PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def processor_name() -> str:
    cpu_info = Path("/proc/cpuinfo")
    listing = cpu_info.read_text() if cpu_info.exists() else ""
    match = re.search(r"model name\s*: (?P<name>.*)", listing)
    return match["name"] if match else platform.machine()


def describe_machine(device: torch.device) -> str:
    if device.type == "cuda":
        hardware = torch.cuda.get_device_name()
    else:
        hardware = f"{torch.get_num_threads()} cores of {processor_name()}"
    precision = "bfloat16" if gains_from_bf16(device.type) else "float32"
    torch_version, _, _build = torch.__version__.partition("+")
    return f"{hardware}, {precision}, torch {torch_version}.\n"


def sections(options: argparse.Namespace, work: Path) -> Iterator[str]:
    """Yield a line about the machine, and then each table as soon as it is measured."""
    device = torch.device(options.device)
    yield describe_machine(device)
    if "inference" in options.only:
        inference.write_inputs(work)
        jobs, seconds = inference.jobs_table(work)
        yield jobs
        if "references" in options.only:
            yield inference.references_table(work, options.peer, seconds)
        yield inference.parts_table(work)
    if "cohorts" in options.only:
        yield cohorts.revising_table(work)
        yield cohorts.follow_up_table(work)
    if "review" in options.only:
        yield review.review_table(work)
    if "agents" in options.only:
        yield learning.agents_table(device)
    if "runs" in options.only:
        yield learning.runs_table(work, options.data)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("--peer", type=Path, help="where myopari and onnxruntime are installed")
    parser.add_argument("--data", type=Path, help="labelled cardiac scans to train on; simulated without it")
    parser.add_argument("--device", default="cpu", help="for the agents' loops")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="these parts alone; the docs are left as they are"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    measured = []
    with TemporaryDirectory() as folder:
        work = Path(folder)
        # The trainings that are timed stay out of the user's own tracking store.
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        os.environ["EDGEWALK_HOME"] = str(work / "runs")
        for section in sections(options, work):
            print(section, flush=True)
            measured.append(section)
    if options.only == PARTS:
        replace_table(f"{DOCS_PAGE}#bench", "\n".join(measured))


main()
