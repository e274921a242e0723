"""`edgewalk review` in a large cohort: from a request until the server has answered with all that the page draws."""

import itertools
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

from benchmarks.cohorts import NAME, multiply
from benchmarks.inference import FIRST_SEED, SIDE
from benchmarks.timing import batch_cost, command_cost, seconds_of, table
from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti
from edgewalk.review.app import make_app
from edgewalk.review.desk import Desk
from edgewalk.review.tasks import cohort_at

RESULTS = 1000
REPEATS = 9
SLICE = 5
PIN_OUTSIDE = 1.15  # of the cavity's radius


def review_table(work: Path) -> str:
    heart = phantom_cine(FIRST_SEED, 20, SIDE, 12)
    out = work / "reviewed"
    batch_cost("segment", write_nifti(work / "hearts" / f"{NAME}.nii.gz", heart.voxels, heart.spacing), out=out)
    multiply(out / NAME, RESULTS)
    command_cost("revise", out)
    app = make_app(Desk(cohort_at(out)[0], None), "token")
    with TestClient(app, "http://127.0.0.1", headers={"Authorization": "Bearer token"}) as client:
        rows = [["The next study, not read ahead", _opening(client)], ["A pin, retraced and saved", _pinning(client)]]
    return table([f"`review` of {RESULTS:,} cines of 240 images", "ms"], rows)


def _opening(client: TestClient) -> float:
    names = (f"copy-{number}" for number in itertools.count())

    def open_next() -> None:
        name = next(names)
        client.get("/api/result", params={"name": name}).raise_for_status().json()
        for index in (SLICE - 1, SLICE, SLICE + 1):
            client.get("/api/pixels", params={"name": name, "index": index}).raise_for_status()

    return 1000 * seconds_of(open_next, REPEATS)


def _pinning(client: TestClient) -> float:
    study = client.get("/api/result", params={"name": NAME}).json()
    cavity = np.array(study["contours"][f"{study['es']},{SLICE}"]["cavity"][0])
    centre = cavity.mean(axis=0)
    points = iter((centre + PIN_OUTSIDE * (cavity[::5] - centre)).tolist())

    def pin() -> None:
        change = {"do": "pins", "phase": study["es"], "slice": SLICE, "contour": "cavity", "points": [next(points)]}
        answer = client.post("/api/change", params={"name": NAME, "revision": study["revision"]}, json=change)
        study.update(answer.raise_for_status().json())

    return 1000 * seconds_of(pin, REPEATS)
