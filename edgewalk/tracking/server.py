"""MLflow's pages over the default store."""

import os
import socket

from mlflow.cli import cli as mlflow_command

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line
from edgewalk.tracking import store

LOOPBACK = "127.0.0.1"
HIGHEST_PORT = 65535


def serve(port: int) -> None:
    """Serve this computer alone, until interrupted."""
    if store.is_server():
        tell("MLFLOW_TRACKING_URI names a server, which has its own page; open that address.")
        return
    _check_free(port)
    store.connect()
    tell(f"MLflow: http://{LOOPBACK}:{port}")
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # a dozen idle processes otherwise
    mlflow_command(
        [
            "server",
            f"--backend-store-uri={store.tracking_uri()}",
            f"--default-artifact-root={store.artifact_root()}",
            "--no-serve-artifacts",
            f"--host={LOOPBACK}",
            f"--port={port}",
            "--workers=1",
        ]
    )


def _check_free(port: int) -> None:
    """MLflow would find out only after many seconds, and say so in its server's log."""
    if not 0 < port <= HIGHEST_PORT:
        raise InputError(f"--port {port} must be from 1 to {HIGHEST_PORT}")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else first_line(error)
        raise InputError(f"port {port} cannot be used ({cause}); choose another with `edgewalk ui --port N`") from error
