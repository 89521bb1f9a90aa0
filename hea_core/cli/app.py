"""`hea-designer app`: the Streamlit server."""

from typing import Annotated

import typer
lazy from streamlit.web.cli import main as run_streamlit

lazy from hea_core import paths


def start_dashboard(
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="The port to serve on. By default, 8501 or the next free port."
        ),
    ] = None,
) -> None:
    """Start the dashboard."""
    options = [] if port is None else [f"--server.port={port}"]
    run_streamlit(["run", str(paths.APP_DIRECTORY / "app.py"), *options], prog_name="streamlit")
