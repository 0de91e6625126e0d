"""A language model's graph as it runs against a cache of keys and values."""

from dataclasses import replace

from workers.models import ops
from workers.models.graph import INPUT, Graph, Layer, new_layer
from workers.workload import CACHE_MODES

_LAST = "last"


def in_mode(graph: Graph, mode: str) -> Graph:
    """Return the graph that `mode` runs. Layers keep their names, and so their weights."""
    if mode not in CACHE_MODES or graph.head is None:
        return graph
    (length,) = graph.input_shape
    tokens = length if mode == "prefill" else 1
    shapes: dict[str, ops.Shape] = {INPUT: (tokens,)}
    layers: list[Layer] = []

    def add(name: str, op: ops.Op, inputs: tuple[str, ...]) -> None:
        layers.append(new_layer(name, op, inputs, tuple(shapes[source] for source in inputs)))
        shapes[name] = layers[-1].shape

    for name, op, inputs, *_ in graph.layers:
        if isinstance(op, ops.SelfAttention):
            op = replace(op, has_cache=True, earlier=length - tokens)
        if name == graph.head:
            add(_LAST, ops.LastPosition(), inputs)
            inputs = (_LAST,)
        add(name, op, inputs)
    return replace(graph, input_shape=(tokens,), layers=tuple(layers), head=None)
