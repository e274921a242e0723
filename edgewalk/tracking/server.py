"""MLflow's pages over the default store."""

import os

from mlflow.cli import cli as mlflow_command

from edgewalk.console import tell
from edgewalk.tracking import store

LOOPBACK = "127.0.0.1"


def serve(port: int) -> None:
    """Serve this computer alone, until interrupted."""
    if store.is_server():
        tell("MLFLOW_TRACKING_URI names a server, which has its own page; open that address.")
        return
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
