"""The `orchestrate` command: thin wrappers over the Python API."""

import gc
import os
import sys
from importlib import metadata
from typing import Annotated

import typer

from orchestrator.cli import analysing, comparing, inspecting, offloading, running, transfer
from orchestrator.errors import HeadLost, OrchestrateError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    inspecting.init,
    running.launch,
    running.resume,
    inspecting.plan,
    inspecting.status,
    transfer.export,
    transfer.import_,
    analysing.report,
    comparing.compare,
    analysing.predict,
    offloading.profile,
    offloading.partition,
    inspecting.devices,
    inspecting.models,
):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"orchestrate {metadata.version('orchestrate')}")
        raise typer.Exit


@app.callback()
def _orchestrate(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure neural networks over a grid of shapes, frameworks and devices.

    Example: orchestrate launch sweeps/paradnn_fc.yaml --time-limit 5m
    """


def main() -> None:
    try:
        app(prog_name="orchestrate")
    except OrchestrateError as error:
        typer.echo(f"error: {error}", err=True)
        if isinstance(error, HeadLost):
            os._exit(error.exit_status)  # Ray's own teardown would crash without the head
        sys.exit(error.exit_status)
    finally:
        gc.freeze()  # or Python scans every object again on its way out
