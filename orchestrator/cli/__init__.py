"""The `orchestrate` command: thin wrappers over the Python API."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from orchestrator.cli.verbose import show_log
from orchestrator.errors import HeadLost, OrchestrateError
from orchestrator.terminal import console, printable


@contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """Escape usage errors, which quote the command line and which Typer prints by itself."""
    try:
        yield
    except typer.TyperException as error:
        error.message = printable(error.message)
        raise


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        verbose = next(option for option in self.params if option.name == "verbose")
        verbose.expose_value = False  # its callback does the work, so no command declares it
        for command in self.commands.values():
            command.params.append(verbose)

    @_printable_usage_errors()
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args)

    @_printable_usage_errors()
    def invoke(self, ctx: Any) -> Any:
        return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

# Each command is the function of its name in the module of its name, which may give its class.
for name in (
    *("init", "measure", "launch", "resume", "plan", "status", "logs", "export", "import_"),
    *("report", "compare", "predict", "profile", "partition", "devices", "models"),
):
    module = import_module(f"{__name__}.{name}")
    app.command(name.rstrip("_"), cls=getattr(module, "COMMAND", None))(getattr(module, name))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata  # slow to import

        console().print(f"orchestrate {metadata.version('orchestrate')}")
        raise typer.Exit


@app.callback()
def _orchestrate(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", callback=show_log, help="Log each step on stderr.")
    ] = False,
) -> None:
    """Measure neural networks over a grid of shapes, frameworks and devices.

    Example: orchestrate launch sweeps/paradnn_fc.yaml --time-limit 5m
    """


def main() -> None:
    try:
        app(prog_name="orchestrate")
    except OrchestrateError as error:
        console(stderr=True).print(f"error: {error}")
        if isinstance(error, HeadLost):
            os._exit(error.exit_status)  # Ray's own teardown would crash without the head
        sys.exit(error.exit_status)
    except Exception:  # a fault of ours, whose message may still quote the user's text
        console(stderr=True).print(traceback.format_exc(), end="")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python scans every object again on its way out
