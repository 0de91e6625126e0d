"""The costs of many workloads at once, by passing arrays of sizes through their model's graph.

Results are arrays of Python's integers, which cannot overflow. Only a graph runs on int64, and
only after its largest shape has been shown to fit.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

from workers.models import MODELS, counts_from, shape_costs
from workers.models.costs import Costs
from workers.models.model import Size
from workers.outcomes import Counts
from workers.workload import CACHE_MODES, MAX, SETTINGS, ModelAxes, Workload

T = TypeVar("T")
Array = NDArray[Any]

_CHUNK = 2**16
_SHAPES_IN_A_GRAPH = 2**12  # a graph holds hundreds of arrays of this length
_SAFE_COUNT = 2**63 // 16  # a shape with fewer heads than the largest has wider keys
_NUMBERS = [name for name, hint in get_type_hints(Workload).items() if hint in (int, int | None)]
_words = attrgetter(*(name for name in SETTINGS if name not in _NUMBERS))


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """Cut the items into lists that are long enough to be quick, and small in memory."""
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK)):
        yield chunk


def counts_in_bulk(workloads: Sequence[Workload]) -> dict[str, Array]:
    """Return the columns of `counts_of` for a CPU, with an entry for each workload."""
    counts = {name: np.full(len(workloads), None) for name in Counts().columns()}
    for (model, mode), rows in _rows_by(map(_graph_key, workloads)).items():
        if model not in MODELS:
            continue
        own = [workloads[row] for row in rows]
        table = _cost_table(model, [workload.model_axes for workload in own], mode)
        for alike, stacked in _stacks(own):
            for name, values in counts_from(Costs(*table[:, alike]), stacked).columns().items():
                counts[name][rows[alike]] = values
    unknown_batch = np.array([workload.batch == MAX for workload in workloads], dtype=bool)
    for name in counts.keys() - {"params"}:
        counts[name][unknown_batch] = None
    return counts


def costs_in_bulk(model: str, shapes: Sequence[ModelAxes], mode: str = "forward") -> Costs:
    """Return costs in which each count is an array, with an entry for each shape."""
    return Costs(*_cost_table(model, shapes, mode))


def _graph_key(workload: Workload) -> tuple[str, str]:
    return workload.model, workload.mode if workload.mode in CACHE_MODES else "forward"


def _stacks(workloads: Sequence[Workload]) -> Iterator[tuple[Array, Workload]]:
    """Yield the rows that differ only in numbers, and one workload with those as arrays."""
    numbers: dict[str, Any] = {
        name: np.array(list(map(attrgetter(name), workloads)), dtype=object) for name in _NUMBERS
    }
    for rows in _rows_by(map(_words, workloads)).values():
        yield rows, workloads[rows[0]]._replace(**{name: numbers[name][rows] for name in numbers})


def _cost_table(model: str, shapes: Sequence[ModelAxes], mode: str) -> Array:
    """Return a row for each count of `Costs`, and a column for each shape."""
    distinct: dict[ModelAxes, int] = {}
    positions = [distinct.setdefault(shape, len(distinct)) for shape in shapes]
    sizes, layouts = {}, [[model] * len(distinct)]
    for index, (name, axis) in enumerate(MODELS[model].axes.items()):
        values = np.array([shape[index][1] for shape in distinct])
        sizes[name] = values
        if not isinstance(axis, Size):
            layouts.append(values.tolist())
        elif name == MODELS[model].depth or axis.picks_layers:
            layouts.append((values > 1).tolist())
    table = np.empty((len(fields(Costs)), len(distinct)), dtype=object)
    for rows in _rows_by(zip(*layouts, strict=True)).values():
        _fill(table, rows, model, mode, sizes)
    return table[:, positions]


def _fill(table: Array, rows: Array, model: str, mode: str, sizes: dict[str, Array]) -> None:
    """Write the costs of shapes whose graphs have the same layers."""
    axes: dict[str, Any] = {}
    largest: dict[str, Any] = {}
    for name, values in sizes.items():
        own = values[rows]
        varies = (own != own[0]).any()
        axes[name] = own if varies else own[0].item()
        largest[name] = own.max().item() if varies else axes[name]
    overflows = max(shape_costs(model, tuple(largest.items()), mode).counts()) > _SAFE_COUNT
    if len(rows) > (1 if overflows else _SHAPES_IN_A_GRAPH):
        for half in np.array_split(rows, 2):
            _fill(table, half, model, mode, sizes)
    else:
        costs = shape_costs(model, tuple(axes.items()), mode)
        for counts, count in zip(table, costs.counts(), strict=True):
            counts[rows] = count


def _rows_by(keys: Iterable[Hashable]) -> dict[Any, Array]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return {key: np.array(own) for key, own in rows.items()}
