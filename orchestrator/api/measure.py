"""`measure`: a sweep of one grid that needs no file, and its rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.api.export import results
from orchestrator.api.launch import amended, launch
from orchestrator.api.lookup import PathLike
from orchestrator.driver.progress import Watcher
from orchestrator.driver.summary import Summary
from orchestrator.errors import InputError
from orchestrator.rows.table import in_reading_order
from orchestrator.spec.axes import EVERY_DEVICE
from orchestrator.spec.columns import Row
from orchestrator.spec.document import normal_key
from orchestrator.spec.sweep import sweep_of_mapping
from orchestrator.store.sweeps import Options

Model = PathLike | Callable[..., Any]


@dataclass(frozen=True)
class MeasuredRows:
    rows: list[Row]  # with the columns of `results`
    summary: Summary | None  # None after `debug`, which launches nothing


def measure(
    model: Model | Sequence[Model],
    axes: Mapping[str, object] = {},
    *,
    name: str | None = None,
    rounds: int | str | None = None,
    time: float | str | None = None,
    steps: int | str | None = None,
    max_step: float | str | None = None,
    price: float | str | Mapping[str, float | str] | None = None,
    debug: bool = False,
    db: PathLike | None = None,
    time_limit: str | float | None = None,
    memory_limit: str | int | None = None,
    label: str | None = None,
    address: str | None = None,
    wait: str | float | None = None,
    retry: str | Collection[str] = (),
    watcher: Watcher | None = None,
    **more_axes: object,
) -> MeasuredRows:
    """Launch a model over axes, as in `measure("fc", batch=[1, 8])`, and return its rows.

    An axis that has the name of a keyword goes in `axes`. `price` is that of an hour on any
    device, or a sweep's `prices`. `debug` runs the first point in this process, lets the model's
    exceptions through, and stores nothing.
    """
    method = _given(rounds=rounds, time=time, steps=steps)
    prices = price if price is None or isinstance(price, Mapping) else {EVERY_DEVICE: price}
    sweep = _given(name=name, measure=method or None, max_step=max_step, prices=prices)
    sweep["grid"] = _grid({"model": model}, axes, more_axes)
    if debug:
        from orchestrator.driver.debug import debug_first_point

        if address:
            raise InputError("debug runs in this process, so it takes no address")
        limit_bytes = amended(Options(), memory_limit=memory_limit).memory_limit_bytes
        row = debug_first_point(sweep_of_mapping(sweep), limit_bytes, watcher or Watcher())
        return MeasuredRows([row], None)
    summary = launch(
        sweep,
        db=db,
        time_limit=time_limit,
        memory_limit=memory_limit,
        label=label,
        address=address,
        wait=wait,
        retry=retry,
        watcher=watcher,
    )
    return MeasuredRows(launched_rows(summary, db), summary)


def launched_rows(summary: Summary, db: PathLike | None) -> list[Row]:
    """Return the rows of a launch's sweep under its label."""
    rows = results(summary.status.sweep, db=db).to_pylist()
    return in_reading_order([row for row in rows if row["label"] == summary.status.label])


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


def _grid(*parts: Mapping[str, object]) -> dict[str, object]:
    grid = {}
    for name, values in (item for part in parts for item in part.items()):
        if (key := normal_key(name)) in grid:
            raise InputError(f"{key}: is given twice")
        grid[key] = values
    return grid
