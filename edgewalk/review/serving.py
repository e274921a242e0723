"""Running the server on this computer, and opening its page."""

import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from edgewalk.console import tell
from edgewalk.errors import InputError, prefix_errors
from edgewalk.models.loading import load_model
from edgewalk.review.app import make_app
from edgewalk.review.desk import Desk
from edgewalk.review.tasks import TASKS, cohort_at

LOOPBACK = "127.0.0.1"


def serve(folder: Path, by: str | None, model: str | None, port: int, opens_browser: bool) -> None:
    cohort, first = cohort_at(folder)
    load_model(TASKS[cohort.job.task].model_type, model, "cpu")  # a wrong one is refused now, and no pin waits for it
    with prefix_errors(f"port {port}"):
        listener = socket.create_server((LOOPBACK, port))
    token = secrets.token_urlsafe(24)
    # After the #, the token is in no request's address, and so in no log.
    place = urlencode({"token": token} | ({"name": first} if first else {}))
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/#{place}"
    desk = Desk(cohort, by)
    server = uvicorn.Server(uvicorn.Config(make_app(desk, token, model), log_level="warning", lifespan="on"))
    tell(f"Reviewing {cohort.out} at {address}")
    tell("Every change is saved as you make it. Press Ctrl+C to stop.")
    if opens_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with listener, suppress(KeyboardInterrupt):
        server.run([listener])
    if desk.deriver.problems or desk.deriver.is_busy:
        raise InputError(" ".join([*desk.deriver.problems, f"`edgewalk revise {cohort.out}` writes what is left."]))
    tell(
        "The masks, reports and tables are up to date."
        if cohort.job.task == "lv"
        else "The reports and tables are up to date."
    )
