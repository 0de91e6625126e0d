"""`launch`."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from orchestrator.api.lookup import PathLike, SweepLike, find_sweep, given_sweep, option
from orchestrator.cluster.address import check_address
from orchestrator.driver.launch import run_launch
from orchestrator.driver.progress import Watcher
from orchestrator.driver.request import Request
from orchestrator.driver.summary import Summary
from orchestrator.records import STATUSES
from orchestrator.spec.scalars import one_of
from orchestrator.spec.settings import check_name
from orchestrator.store.location import locate
from orchestrator.store.sweeps import Options
from orchestrator.units import parse_size, parse_time_limit, parse_wait
from workers.clock import awake_s

# Each keyword's field in `Options`, and the function that parses its value.
_OPTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "time_limit": ("time_limit_s", lambda text: parse_time_limit(text) or math.inf),
    "memory_limit": ("memory_limit_bytes", parse_size),
    "label": ("label", check_name),
    "address": ("address", check_address),
    "wait": ("wait_s", parse_wait),
}


def launch(
    sweep: SweepLike,
    *,
    db: PathLike | None = None,
    time_limit: str | float | None = None,
    memory_limit: str | int | None = None,
    label: str | None = None,
    address: str | None = None,
    wait: str | float | None = None,
    retry: str | Collection[str] = (),
    watcher: Watcher | None = None,
) -> Summary:
    """Measure what the store lacks of a sweep, given as a file, a mapping or a stored name.

    Limits are written as on the command line, or as seconds and bytes. Ctrl-C and SIGTERM raise
    `Interrupted`.
    """
    started = awake_s()
    options = amended(Options(), time_limit=time_limit, memory_limit=memory_limit, label=label)
    options = amended(options, address=address, wait=wait)
    given = given_sweep(sweep)
    parsed = given or find_sweep(sweep, db)
    request = Request(parsed, given is not None, options, retried_statuses(retry), started)
    return run_launch(request, locate(db), watcher or Watcher())


def amended(options: Options, **given: object) -> Options:
    """Return the options with each given keyword that is not None parsed into its field."""
    for name, value in given.items():
        if value is not None:
            field, read = _OPTIONS[name]
            options = replace(options, **{field: option(name.replace("_", " "), read, value)})
    return options


def retried_statuses(retry: str | Collection[str]) -> set[str]:
    words = (retry if isinstance(retry, str) else ",".join(retry)).replace(",", " ").split()
    return {option("status to retry", one_of(STATUSES[1:-1]), word) for word in words}
