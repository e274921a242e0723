"""A review's server, as a test client or on a free port of this computer."""

import json
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient

from edgewalk.review.app import make_app
from edgewalk.review.desk import Desk
from edgewalk.review.tasks import cohort_at

TOKEN = "the-token"


def _app(out):
    return make_app(Desk(cohort_at(out)[0], "Ada"), TOKEN)


class Tab:
    """Asks as the page does, and keeps what it was last shown."""

    def __init__(self, client, name):
        self.client = client
        self.name = name
        self.shown = client.get("/api/result", params={"name": name}).raise_for_status().json()

    def ask(self, do, **change):
        query = {"name": self.name, "revision": self.shown["revision"]}
        return self.client.post("/api/change", params=query, content=json.dumps({"do": do, **change}))

    def change(self, do, **change):
        answer = self.ask(do, **change)
        assert answer.status_code == 200, answer.text
        changed = answer.json()
        parts = "contours" if "contours" in changed else "scans"
        self.shown = self.shown | changed | {parts: self.shown[parts] | changed[parts]}
        return self.shown


@contextmanager
def reviewing(out):
    with TestClient(_app(out), "http://127.0.0.1", headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        yield client


@contextmanager
def served(out):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(_app(out), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/#token={TOKEN}"
        finally:
            server.should_exit = True
            thread.join()


def stored(folder, file="result.json"):
    return json.loads((folder / file).read_text())
