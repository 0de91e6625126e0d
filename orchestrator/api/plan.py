"""`plan`, which needs neither Ray nor a framework."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.api.lookup import PathLike, SweepLike, find_sweep
from orchestrator.kinds import FIXED_COLUMNS
from orchestrator.spec.axes import EVERY_DEVICE
from orchestrator.spec.point import point_id
from orchestrator.spec.products import Selectors
from orchestrator.spec.sweep import Sweep
from workers.models.bulk import chunks, counts_in_bulk
from workers.workload import SETTINGS, Workload

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Plan:
    sweep: str
    points: int
    trials: int | None  # of a search, which measures so many of the points on each device
    # These leave out what is not known before running: users' models and `batch: max`.
    total_flops: int  # for one step of every point
    largest_params: int | None
    largest_memory_estimate_bytes: int | None
    _sweep: Sweep = field(repr=False)

    def table(self) -> "pa.Table":
        """Return a row for each point: its axes, `params`, `flops` and `memory_estimate_bytes`."""
        import pyarrow as pa

        from orchestrator.rows.export import axis_array

        types = FIXED_COLUMNS | self._sweep.grid.axis_types()
        batches = []
        for columns in _column_chunks(self._sweep):
            arrays = [axis_array(cells, types[name.lower()]) for name, cells in columns.items()]
            batches.append(pa.record_batch(arrays, list(columns)))
        return pa.Table.from_batches(batches)


def plan(sweep: SweepLike, *, db: PathLike | None = None, output: PathLike | None = None) -> Plan:
    """Expand a sweep without running it. `output` gets `Plan.table()` as Parquet or CSV."""
    found = find_sweep(sweep, db)
    points = flops = params = memory_bytes = 0
    workloads = [point.workload for point in found.kind_points]
    for chunk in chunks(workloads or (point for point, _ in found.grid.iter_points())):
        counts = counts_in_bulk(chunk)
        points += len(chunk)
        flops += sum(filter(None, counts["flops"]))
        params = max([params, *filter(None, counts["params"])])
        memory_bytes = max([memory_bytes, *filter(None, counts["memory_estimate_bytes"])])
    trials = found.limited(points) if found.search else None
    result = Plan(found.name, points, trials, flops, params or None, memory_bytes or None, found)
    if output is not None:
        from orchestrator.rows.export import write_table

        write_table(result.table(), Path(output))
    return result


def _column_chunks(sweep: Sweep) -> Iterator[dict[str, Any]]:
    """Yield the table's columns for a part of its rows at a time."""
    own_axes = list(dict.fromkeys(name for name, _ in sweep.grid.model_axis_values()))
    if points := sweep.kind_points:
        axes = [point.axes() for point in points]
        extra: dict[str, Any] = {name: [row[name] for row in axes] for name in axes[0]}
        extra |= {"point_id": [point.id for point in points], "device": [None] * len(points)}
        yield _columns([point.workload for point in points], own_axes, extra)
        return
    for chunk in chunks(sweep.grid.iter_points()):
        workloads, selectors = zip(*chunk, strict=True)
        extra = {"point_id": [*map(point_id, workloads)], "device": [*map(_devices, selectors)]}
        yield _columns(workloads, own_axes, extra)


def _columns(
    workloads: Sequence[Workload], own_axes: list[str], extra: dict[str, Any]
) -> dict[str, Any]:
    shapes = [dict(workload.model_axes) for workload in workloads]
    return {
        "point_id": None,  # `extra` has it, and it comes first
        "model": [workload.model for workload in workloads],
        **{name: [shape.get(name) for shape in shapes] for name in own_axes},
        "batch": [workload.batch or None for workload in workloads],
        **{name: list(map(attrgetter(name), workloads)) for name in SETTINGS},
        **extra,
        **counts_in_bulk(workloads),
    }


@lru_cache
def _devices(selectors: Selectors) -> str | None:
    return ", ".join(sorted(selectors - {EVERY_DEVICE})) or None
