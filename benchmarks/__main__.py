"""Time everything in one run and write the tables of docs/performance.md."""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import inference, learning
from edgewalk.evaluation.doc_tables import replace_table
from edgewalk.networks.blocks import gains_from_bf16

PARTS = ("inference", "references", "agents", "runs")


def tables(options: argparse.Namespace, work: Path) -> Iterator[str]:
    device, cpus = torch.device(options.device), Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text() if cpus.exists() else "")
    hardware = f"{torch.get_num_threads()} cores of {model[1] if model else platform.machine()}"
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else hardware
    precision = "bfloat16" if gains_from_bf16(device.type) else "float32"
    yield f"{hardware}, {precision}, torch {torch.__version__.split('+')[0]}.\n"
    if "inference" in options.only:
        inference.write_inputs(work)
        jobs, seconds = inference.jobs_table(work)
        yield jobs
        if "references" in options.only:
            yield inference.references_table(work, options.peer, seconds)
        yield inference.parts_table(work)
    if "agents" in options.only:
        yield learning.agents_table(device)
    if "runs" in options.only:
        yield learning.runs_table(work, options.data)


def main() -> None:
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("--peer", type=Path, help="where myopari and onnxruntime are installed")
    parser.add_argument("--data", type=Path, help="labelled cardiac scans to train on; simulated without it")
    parser.add_argument("--device", default="cpu", help="for the agents' loops")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="these parts alone; the docs are left as they are"
    )
    options, done = parser.parse_args(), []
    with TemporaryDirectory() as folder:
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        os.environ["EDGEWALK_HOME"] = str(Path(folder, "runs"))
        for text in tables(options, Path(folder)):
            print(text, flush=True)
            done.append(text)
    if options.only == PARTS:
        replace_table(f"{Path(__file__).parents[1] / 'docs' / 'performance.md'}#bench", "\n".join(done))


main()
