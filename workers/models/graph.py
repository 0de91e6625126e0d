"""A model as layers in an order that can run."""

import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

from workers.models.elementwise import cached_unless_arrays
from workers.models.ops import Op, Parameter, Shape, Shapes

INPUT = "input"

T = TypeVar("T")

# Each is a mean over all positions: softmax cross-entropy against classes, the squared
# difference from a target, or the square of an output that is itself a difference.
Loss = Literal["cross_entropy", "squared_error", "square"]


class Layer(NamedTuple):
    name: str
    op: Op
    inputs: tuple[str, ...]
    borrows: str | None  # the layer whose parameters it uses beside its own
    input_shapes: Shapes
    shape: Shape
    parameters: tuple[Parameter, ...]
    multiply_adds: int


@dataclass(frozen=True)
class Graph:
    input_shape: Shape
    vocabulary: int | None  # with one, the input is token numbers below it
    layers: tuple[Layer, ...]
    loss: Loss
    block_ends: tuple[str, ...] = ()  # the last layer of each block that checkpointing repeats
    head: str | None = None  # from this layer on, a language model serves its last position alone

    @property
    def output(self) -> Layer:
        return self.layers[-1]

    def parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Yield each parameter with its full name, such as `dense0.weight`."""
        for layer in self.layers:
            for parameter in layer.parameters:
                yield f"{layer.name}.{parameter.name}", parameter

    def blocks(self) -> list[tuple[Layer, ...]]:
        """Return the layers of each block, and last those that follow all blocks."""
        ends = set(self.block_ends)
        cuts = [index + 1 for index, layer in enumerate(self.layers) if layer.name in ends]
        return [self.layers[start:stop] for start, stop in pairwise([0, *cuts, None])]

    def evaluate(
        self,
        inputs: T,
        weights: Mapping[str, T],
        apply: Callable[[Layer, dict[str, T], list[T]], T],
        run_block: Callable[[Callable[[], dict[str, T]]], dict[str, T]] = operator.call,
    ) -> T:
        """Walk the graph, giving `apply` each layer, its weights by short name, and its inputs."""
        values = {INPUT: inputs}
        own = {
            layer.name: {name: weights[f"{layer.name}.{name}"] for name, *_ in layer.parameters}
            for layer in self.layers
        }

        def run(layers: tuple[Layer, ...]) -> dict[str, T]:
            new: dict[str, T] = {}
            known = ChainMap(new, values)
            for layer in layers:
                visible = own[layer.borrows or layer.name] | own[layer.name]
                new[layer.name] = apply(layer, visible, [known[name] for name in layer.inputs])
            return new

        *blocks, rest = self.blocks()
        for block in blocks:
            values |= run_block(partial(run, block))
        return (values | run(rest))[self.output.name]


class GraphBuilder:
    def __init__(self, input_shape: Shape, vocabulary: int | None = None) -> None:
        self._vocabulary = vocabulary
        self._layers: dict[str, Layer] = {}
        self._shapes = {INPUT: input_shape}
        self._block_ends: list[str] = []
        self.last = INPUT

    @property
    def features(self) -> int:
        """The last layer's width, or its channels."""
        return self._shapes[self.last][-1]

    def add(self, op: Op, *inputs: str, borrows: str | None = None) -> str:
        """Append a layer, by default fed by the one before, and return its name."""
        inputs = inputs or (self.last,)
        name = self.last = f"{type(op).__name__.lower()}{len(self._layers)}"
        shapes = tuple(self._shapes[source] for source in inputs)
        self._layers[name] = new_layer(name, op, inputs, shapes, borrows)
        self._shapes[name] = self._layers[name].shape
        if op.ends_block:
            self.end_block()
        return name

    def end_block(self) -> None:
        """Make the layers since the last block one that checkpointing computes again."""
        self._block_ends.append(self.last)

    def chain(self, *ops: Op, on: str | None = None) -> str:
        """Append layers that each feed the next, starting from `on` or the last one."""
        self.last = on or self.last
        for op in ops:
            self.add(op)
        return self.last

    def repeat(self, layer: str, on: str) -> str:
        """Apply an earlier layer, with the very same weights, to something else."""
        name = self.add(self._layers[layer].op, on, borrows=layer)
        self._layers[name] = self._layers[name]._replace(parameters=())
        return name

    def freeze(self) -> None:
        """Keep the layers so far from learning."""
        for name, layer in self._layers.items():
            frozen = tuple(parameter._replace(trainable=False) for parameter in layer.parameters)
            self._layers[name] = layer._replace(parameters=frozen)

    def graph(self, loss: Loss = "cross_entropy", head: str | None = None) -> Graph:
        layers, block_ends = tuple(self._layers.values()), tuple(self._block_ends)
        return Graph(self._shapes[INPUT], self._vocabulary, layers, loss, block_ends, head)


def new_layer(
    name: str, op: Op, inputs: tuple[str, ...], shapes: Shapes, borrows: str | None = None
) -> Layer:
    return Layer(name, op, inputs, borrows, shapes, *_apply(op, shapes))


@partial(cached_unless_arrays, maxsize=4096)  # thousands of graphs share a few distinct layers
def _apply(op: Op, inputs: Shapes) -> tuple[Shape, tuple[Parameter, ...], int]:
    return op.output_shape(inputs), op.parameters(inputs), op.multiply_adds(inputs)
