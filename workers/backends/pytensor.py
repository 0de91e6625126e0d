"""PyTensor, Theano's successor: the whole step as one compiled function with updates."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, final

import numpy as np
import pytensor
import pytensor.tensor as pt
import scipy.linalg  # noqa: F401 (its BLAS does the products, and must be loaded to be limited)
from pytensor.link.numba import cache as numba_cache
from threadpoolctl import threadpool_limits

from workers import optimizers
from workers.backends import formulas
from workers.backends.base import Backend, Step
from workers.backends.formulas import State, Tensor
from workers.backends.tensors import Array, RandomTensor, batch_of, draw_on_host
from workers.errors import Unsupported
from workers.models import ops
from workers.models.graph import Graph, Layer
from workers.workload import Workload


@final
class PyTensorBackend(Backend):
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        threadpool_limits(threads)
        pytensor.config.floatX = "float32"
        if cache:  # PyTensor fixed this path when it was imported
            pytensor.config.numba__cache = True
            numba_cache.NUMBA_CACHE_PATH = cache / "numba"
            numba_cache.NUMBA_CACHE_PATH.mkdir(exist_ok=True)

    def step(self, graph: Graph, workload: Workload) -> Step:
        formulas.refuse_language_models(graph)
        if workload.precision != "fp32":
            raise Unsupported("PyTensor has no 16-bit arithmetic")
        return _Step(graph, workload)


BACKEND = PyTensorBackend


@final
class _Step(Step):
    compiles_when_first_run = True

    def __init__(self, graph: Graph, workload: Workload) -> None:
        self._parameters = dict(graph.parameters())
        self._weights = {name: _shared(parameter) for name, parameter in graph.parameters()}
        trainable = (name for name, parameter in graph.parameters() if parameter.trainable)
        self._trained = {name: self._weights[name] for name in trainable}
        self._state: dict[str, State] = {}
        self._inputs = batch_of(graph, workload.batch)
        batch = [
            pt.tensor(shape=tensor.shape, dtype="int32" if tensor.bound else "float32")
            for tensor in self._inputs
        ]
        generators = [pt.random.shared_rng(seed=0)] if workload.has_gradients else []
        outputs = [graph.evaluate(batch[0], self._weights, partial(_apply_layer, generators))]
        updates = [(generators[0], generators[-1])] if len(generators) > 1 else []
        if workload.has_gradients:
            loss = _loss(graph, outputs[0], *batch[1:])
            gradients: Any = pytensor.grad(loss, list(self._trained.values()))
            outputs = [loss] if workload.optimizer else [loss, *gradients]
            updates += self._updates(workload.optimizer, gradients) if workload.optimizer else []
        self._call = pytensor.function(batch, outputs, updates=updates, on_unused_input="ignore")

    def _updates(self, optimizer: str, gradients: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        steps, count = pytensor.shared(np.float32(0)), optimizers.STATE_TENSORS[optimizer]
        updates = [(steps, steps + 1)]
        for (name, weight), gradient in zip(self._trained.items(), gradients, strict=True):
            state = self._state[name] = [_shared(self._parameters[name]) for _ in range(count)]
            moved, new = formulas.update(_PRIMITIVES, optimizer, weight, gradient, state, steps + 1)
            updates += zip([weight, *state], [moved, *new], strict=True)
        return updates

    def load(self) -> None:
        for name, parameter in self._parameters.items():
            self._weights[name].set_value(draw_on_host(RandomTensor.of(name, parameter)))
            for moment in self._state.get(name, []):
                moment.set_value(np.zeros(parameter.shape, np.float32))
        self._batch = self._host_batch = list(map(draw_on_host, self._inputs))

    def feed(self) -> None:
        self._batch = [array.copy() for array in self._host_batch]

    def run(self) -> None:
        self._results: list[Array] = []  # or two steps' results would be held at once
        self._results = self._call(*self._batch)

    def wait(self) -> None:
        """A call returns when it is done."""

    def held_bytes(self) -> int:
        variables = chain(self._weights.values(), *self._state.values())
        arrays = (variable.get_value(borrow=True) for variable in variables)
        return sum(array.nbytes for array in chain(arrays, self._batch, self._results))

    def result(self) -> Array:
        return self._results[0]

    def weights(self) -> Iterator[tuple[str, Array]]:
        return ((name, weight.get_value(borrow=True)) for name, weight in self._trained.items())

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return zip(self._trained, self._results[1:], strict=True)


def _shared(parameter: ops.Parameter) -> Tensor:
    """Return a variable that stays empty until the step is loaded."""
    return pytensor.shared(np.zeros((0,) * len(parameter.shape), np.float32))


def _loss(graph: Graph, outputs: Tensor, targets: Tensor = None) -> Tensor:
    if graph.loss == "cross_entropy":
        rows = pt.special.log_softmax(outputs.reshape((-1, graph.output.shape[-1])), -1)
        return -rows[pt.arange(rows.shape[0]), targets.flatten()].mean()
    return pt.sqr(outputs if targets is None else outputs - targets).mean()


def _apply_layer(
    generators: list[Tensor], layer: Layer, weights: dict[str, Tensor], inputs: list[Tensor]
) -> Tensor:
    """`generators` lists dropout's random states so far, and is empty in `forward` mode."""
    tensor = inputs[0]
    if len(layer.shape) == 3 or tensor.ndim == 4:  # it makes or takes images
        raise Unsupported("PyTensor has no convolution or pooling for neural networks")
    match op := layer.op:
        case ops.Attention():
            return _attention(op, layer.shape, *inputs)
        case ops.Embedding():
            return weights["weight"][tensor.flatten()].reshape((-1, *layer.shape))
        case ops.LayerNorm():
            centred = tensor - tensor.mean(-1, keepdims=True)
            deviation = pt.sqrt(pt.sqr(centred).mean(-1, keepdims=True) + ops.NORM_EPSILON)
            return centred / deviation * weights["weight"] + weights["bias"]
        case ops.Mean():
            return tensor.mean(1)
        case ops.Dropout():
            if not generators:
                return tensor
            generator, draws = generators[-1].uniform(size=tensor.shape)
            generators.append(generator)
            return tensor * (draws >= op.rate) / (1 - op.rate)
    return formulas.apply_layer(_PRIMITIVES, layer, weights, inputs)


def _linear(tensor: Tensor, weight: Tensor, bias: Tensor, transposed: bool) -> Tensor:
    """Use one matrix product, however many leading dimensions there are."""
    weight = weight.T if transposed else weight
    product = pt.dot(tensor, weight) if tensor.ndim == 2 else pt.tensordot(tensor, weight, 1)
    return product if bias is None else product + bias


def _scan(cell: formulas.Cell, initial: State, sequences: Tensor, reverse: bool) -> Tensor:
    def step(projected: Tensor, *state: Tensor) -> State:
        return cell(list(state), projected)

    sequences = sequences.swapaxes(0, 1)[::-1] if reverse else sequences.swapaxes(0, 1)
    states = pytensor.scan(step, sequences, initial, return_updates=False)
    outputs = states[0] if len(initial) > 1 else states
    return (outputs[::-1] if reverse else outputs).swapaxes(0, 1)


_ACTIVATIONS = {
    "relu": lambda tensor: pt.maximum(tensor, 0),
    "leaky_relu": lambda tensor: pt.maximum(tensor, ops.LEAK * tensor),
    "clipped_relu": lambda tensor: pt.clip(tensor, 0, ops.CLIP),
    "tanh": pt.tanh,
    "sigmoid": pt.sigmoid,
}
_PRIMITIVES = formulas.Primitives(pt, _ACTIVATIONS, pt.concatenate, _linear, _scan)


def _attention(op: ops.Attention, shape: ops.Shape, *inputs: Tensor) -> Tensor:
    length, width = shape
    size = width // op.heads
    heads = (part.reshape((part.shape[0], -1, op.heads, size)) for part in inputs)
    query, key, value = (part.swapaxes(1, 2) for part in heads)
    scores = query @ key.mT * size**-0.5
    if op.causal:
        scores = pt.where(np.tri(length, dtype=bool), scores, np.float32(-1e30))
    return (pt.special.softmax(scores, -1) @ value).swapaxes(1, 2).reshape((-1, length, width))
