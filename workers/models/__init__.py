"""The built-in models, each written once as a layer graph. No framework is imported here."""

from functools import lru_cache
from typing import Any

from workers.models.costs import Costs
from workers.models.elementwise import cached_unless_arrays
from workers.models.graph import Graph
from workers.models.memory import estimate_bytes
from workers.models.serving import in_mode
from workers.models.zoo import MODELS as MODELS
from workers.outcomes import Counts
from workers.workload import CACHE_MODES, MAX, ModelAxes, Workload


def graph_of(model: str, axes: ModelAxes) -> Graph:
    """Return the graph of a whole sequence, from which `in_mode` makes those with a cache."""
    return MODELS[model].build(**dict(axes))


@lru_cache(maxsize=2**16)
def without_depth(model: str, axes: ModelAxes) -> ModelAxes:
    """Return the axes with at most two of a repeated block, which have every kind of its layers."""
    depth = MODELS[model].depth if model in MODELS else None
    return tuple((name, min(2, int(size or 0)) if name == depth else size) for name, size in axes)


def costs_of(workload: Workload) -> Costs | None:
    """Return None for a user's model, which has no graph."""
    if workload.model not in MODELS:
        return None
    return shape_costs(workload.model, workload.model_axes, workload.mode)


def shape_costs(model: str, axes: ModelAxes, mode: str = "forward") -> Costs:
    """Return the costs of a built-in model. Sizes may be arrays, and depths too if all are over 1.

    Each further repeated block costs what the second does, which spares building deep graphs.
    """
    return _shape_costs(model, axes, mode if mode in CACHE_MODES else "forward")


@cached_unless_arrays
def _shape_costs(model: str, axes: ModelAxes, mode: str) -> Costs:
    depth = MODELS[model].depth
    sizes: dict[Any, Any] = dict(axes)
    if depth is None or (isinstance(sizes[depth], int) and sizes[depth] <= 2):
        return Costs.of(in_mode(graph_of(model, axes), mode))
    one, two = (_shape_costs(model, tuple((sizes | {depth: n}).items()), mode) for n in (1, 2))
    return two.beyond(one, sizes[depth] - 2)


def counts_of(workload: Workload, device_type: str = "cpu") -> Counts:
    """Return no counts for a user's model, and only `params` for a batch still to be found."""
    costs = costs_of(workload)
    if costs is None or workload.batch == MAX:
        return Counts(costs.params if costs else None)
    return counts_from(costs, workload, device_type)


def counts_from(costs: Costs, workload: Workload, device_type: str = "cpu") -> Counts:
    memory = estimate_bytes(costs, workload, device_type)
    return Counts(costs.params, costs.flops(workload), memory, costs.bytes_moved(workload))
