"""What the commands that launch have in common: options, a display, a summary, an exit status."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import orchestrator
from orchestrator.cli.options import Address, Db

if TYPE_CHECKING:
    from orchestrator import Summary, Watcher

Label = Annotated[
    str | None, Option(help="Measure afresh under this label, and keep the old rows.")
]
TimeLimit = Annotated[
    str | None,
    Option(metavar="DURATION", help="Stop after 90s, 5m, 2h or none. Default: the sweep's."),
]
MemoryLimit = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="For one point, beyond the idle framework, such as 2GiB. Default: 3/4 of memory.",
    ),
]
Wait = Annotated[
    str | None,
    Option(metavar="DURATION", help="For a missing device. Default: 5m on a cluster, else none."),
]
Retry = Annotated[
    list[str] | None,
    Option(metavar="STATUS", help="Try again the points that ended in this status, such as error."),
]
RequireComplete = Annotated[
    bool, Option("--require-complete", help="Exit with status 3 if any point is left.")
]


def with_launch_options(run: Callable[..., None]) -> Callable[..., None]:
    """Make a command of a function that takes `require_complete`, and a launch's `**options`."""

    def command(
        *,
        time_limit: TimeLimit = None,
        memory_limit: MemoryLimit = None,
        address: Address = None,
        wait: Wait = None,
        retry: Retry = None,
        require_complete: RequireComplete = False,
        db: Db = None,
        **options: Any,
    ) -> None:
        options.update(time_limit=time_limit, memory_limit=memory_limit, address=address, wait=wait)
        run(**options, retry=retry or (), db=db, require_complete=require_complete)

    # Typer finds a command's options in its signature, and its help in its docstring.
    parameters = {**signature(run).parameters, **signature(command).parameters}.values()
    named = [parameter for parameter in parameters if parameter.kind is not Parameter.VAR_KEYWORD]
    vars(command)["__signature__"], command.__doc__ = Signature(named), run.__doc__
    return command


def launching(start: Callable[..., "Summary"]) -> Callable[..., None]:
    """Make a command of a function that passes its `**options` on to a launch."""

    @wraps(start)
    def run(*, require_complete: bool, **options: Any) -> None:
        from orchestrator.cli.summary import print_summary

        close = partial(print_summary, db=options["db"])
        follow_launch(lambda watcher: start(**options, watcher=watcher), close, require_complete)

    return with_launch_options(run)


def follow_launch(
    start: Callable[["Watcher"], "Summary | None"],
    close: Callable[["Summary"], None],
    require_complete: bool,
) -> None:
    """Show a launch's progress, have `close` print its summary, and exit with its status."""
    from orchestrator.cli.display import display

    try:
        with display() as watcher:
            summary = start(watcher)
    except orchestrator.Interrupted as interruption:
        if interruption.summary:
            close(interruption.summary)
        raise Exit(128 + interruption.signal) from None
    assert summary
    close(summary)
    if summary.status.statuses["error"]:
        raise Exit(1)
    incomplete = require_complete and summary.ending != "finished"
    if incomplete or summary.ending in ("unavailable", "busy"):
        raise Exit(3)
