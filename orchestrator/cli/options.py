"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_SWEEP_HELP = "A sweep file, or the name of a stored sweep."

SweepArgument = Annotated[str, Argument(metavar="SWEEP", help=_SWEEP_HELP)]
OptionalSweep = Annotated[str | None, Argument(metavar="[SWEEP]", help=_SWEEP_HELP)]

Db = Annotated[
    str | None,
    Option(
        "--db",
        metavar="PATH",
        help="A path, or a postgresql:// URL. Default: $ORCHESTRATE_DB, then results/results.db.",
    ),
]
TableOutput = Annotated[Path, Option("--output", "-o", help="A .parquet or .csv file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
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
Address = Annotated[
    str | None,
    Option(
        "--address",
        metavar="ADDRESS",
        help="A Ray cluster: auto or HOST:PORT. Default: a private Ray on this machine.",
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
