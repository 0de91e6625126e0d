"""The sizes of one series' workloads as arrays, and whether untried ones would fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count
from operator import and_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orchestrator.spec.columns import LENGTH_AXES
from orchestrator.units import format_size
from workers.models import MODELS
from workers.models.bulk import costs_in_bulk, counts_in_bulk
from workers.models.memory import estimate_doubt
from workers.workload import Workload

Array = NDArray[np.float64]
Columns = dict[str, Array]

_EXTENTS = (*LENGTH_AXES, "image")  # of one example, in a model without a graph


def numeric_axes(workload: Workload) -> dict[str, Any]:
    sizes = {name: value for name, value in workload.model_axes if type(value) in (int, float)}
    return sizes | {"batch": workload.batch}


@dataclass(frozen=True)
class Sizes:
    """Columns with an entry for each of some workloads of one series."""

    axes: Columns
    totals: Columns  # a sweep meets every value of every axis early, and large totals of them late
    work: Array  # a column for each kind of work that takes time

    @classmethod
    def of(cls, workloads: Sequence[Workload]) -> "Sizes":
        first = workloads[0]
        axes = dict(zip(numeric_axes(first), _axis_table(workloads).T, strict=True))
        batch: Any = np.array([workload.batch for workload in workloads], dtype=object)
        totals, work = {}, [np.ones(len(batch)), batch]
        if first.model in MODELS:
            shapes = [workload.model_axes for workload in workloads]
            costs = costs_in_bulk(first.model, shapes, first.mode)
            flops = costs.flops(first.with_batch(batch))
            totals = {"params": np.array(costs.params, float), "flops": np.array(flops, float)}
            values = costs.inputs, costs.outputs, costs.activations + costs.cache
            work[1:] = costs.layers, costs.params, *(batch * count for count in values), flops
        else:  # attention grows with the square of a length, and an image with that of its side
            extents = [axes[name] for name in axes if name.lower() in _EXTENTS]
            work += [axes["batch"] * extent**power for extent in extents for power in (1, 2)]
        return cls(axes, totals, np.array(work, dtype=float).T)


def would_fit(
    untried: Sequence[Workload],
    ran: Sequence[Workload],
    refused: Sequence[Workload],
    limit_bytes: int | None,
    device_type: str,
) -> list[tuple[bool | None, str | None]]:
    """Return for each untried workload whether it fits, or None if unknown, and why it does not.

    A point that was tried decides where it can, and otherwise the estimate against the limit does.
    """
    needs = _needs(untried)
    below_one_that_ran = _dominated(needs, _needs(ran))
    above_one_refused = _dominated(-needs, -_needs(refused))
    estimates = counts_in_bulk(untried)["memory_estimate_bytes"]
    doubt = estimate_doubt(untried[0], device_type)

    def judge(fits: bool, fails: bool, estimate: int | None) -> tuple[bool | None, str | None]:
        if fits:
            return True, None
        if fails:
            return False, "would not fit: a point that is no larger did not"
        if not limit_bytes or not estimate:
            return None, None
        if estimate <= limit_bytes * doubt:
            return estimate * doubt <= limit_bytes or None, None
        return False, f"would not fit: about {format_size(estimate)} of {format_size(limit_bytes)}"

    return list(map(judge, below_one_that_ran, above_one_refused, estimates))


def _axis_table(workloads: Sequence[Workload]) -> Array:
    return np.array([list(numeric_axes(workload).values()) for workload in workloads], dtype=float)


def _needs(workloads: Sequence[Workload]) -> Array:
    """Return columns with which memory grows. A user's axis may go either way, as a stride does."""
    table = _axis_table(workloads)
    if workloads and workloads[0].model not in MODELS:
        names = numeric_axes(workloads[0])
        either_way = [name != "batch" and name.lower() not in _EXTENTS for name in names]
        return np.hstack([table, -table[:, either_way]])
    return table


def _dominated(rows: Array, others: Array) -> list[bool]:
    """Return for each row whether one of the others is at least as large in every column."""
    if not len(others):
        return [False] * len(rows)
    columns = others.T.copy()

    @lru_cache(maxsize=4096)
    def at_least(column: int, value: float) -> int:
        """Return a bit for each of the others, so that a row meets them all in a few ANDs."""
        return int.from_bytes(np.packbits(columns[column] >= value).tobytes())

    return [reduce(and_, map(at_least, count(), row)) != 0 for row in rows.tolist()]
