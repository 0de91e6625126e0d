"""The compiled step, around a graph or a user's function."""

import math
import tempfile
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

from workers.backends import formulas
from workers.backends.base import Step
from workers.backends.jax.chips import Placement, Tree
from workers.backends.jax.flops import count_matmul_flops
from workers.backends.jax.layers import PRIMITIVES, apply_layer
from workers.backends.jax.profile import operation_times
from workers.backends.jax.programs import Program, ProgramCache
from workers.backends.jax.tensors import spec, tensors_for
from workers.backends.tensors import Array, RandomTensor, batch_of
from workers.devices.base import MemoryMeter, PlannedMemory
from workers.errors import Unsupported
from workers.models.graph import Graph, Layer
from workers.optimizers import STATE_TENSORS
from workers.outcomes import Counts
from workers.workload import Workload

DTYPES = {"fp32": jnp.float32, "tf32": jnp.float32, "bf16": jnp.bfloat16, "fp16": jnp.float16}


class JaxStep(Step):
    """The step is a function of trained weights, optimizer state, fixed tensors and the batch."""

    _program: Program

    def __init__(self, workload: Workload, placement: Placement, programs: ProgramCache) -> None:
        self._workload = workload
        self._placement = placement
        self._tensors = tensors_for(programs, placement.devices)
        self._stored_dtype = DTYPES[workload.stored_precision]
        steps = {"forward": self._forward, "forward_backward": self._backward, "train": self._train}
        donated = (0, 1) if workload.optimizer else ()
        # Asking for whole gradients on every chip is what makes the compiler add them up.
        replicated = placement.replicated if workload.has_gradients else None
        shardings: dict[str, Any] = {"out_shardings": replicated} if replicated else {}
        self.function = jax.jit(steps[workload.mode], donate_argnums=donated, **shardings)
        self._call: Any = self.function

    @abstractmethod
    def _allocate(self) -> tuple[Tree, Tree, Tree]:
        """Return the trained weights, the fixed tensors and the batch, all on the device."""

    @abstractmethod
    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree: ...

    @abstractmethod
    def _loss(self, outputs: Tree, batch: Tree) -> jax.Array: ...

    @abstractmethod
    def _named(self, tree: Tree) -> dict[str, jax.Array]: ...

    def load(self) -> None:
        self._weights, self._fixed, self._batch = self._allocate()
        if self._workload.infeed == "host":
            self._host_batch = jax.tree.map(_on_host, self._batch)
        specs = self._state_like(self._weights)
        self._state = jax.tree.map(self._tensors.draw, jax.tree.map(_zeros, specs), specs)
        jax.block_until_ready((self._weights, self._state, self._fixed, self._batch))

    def feed(self) -> None:
        self._batch = self._placement.shard(jax.tree.map(np.copy, self._host_batch))

    def run(self) -> None:
        self._result: Tree = None  # or two steps' results would be held at once
        self._gradients: Tree = None
        outputs = self._call(self._weights, self._state, self._fixed, self._batch)
        if self._workload.mode == "train":
            self._result, self._weights, self._state = outputs
        else:
            self._result, self._gradients = outputs

    def wait(self) -> None:
        jax.block_until_ready(self._result)  # a program's outputs all become ready together

    def held_bytes(self) -> int:
        return sum(array.nbytes for array in jax.live_arrays())

    def result_is_finite(self) -> bool:
        return all(map(math.isfinite, self._tensors.magnitudes(floats_in(self._result))))

    def weight_magnitudes(self) -> dict[str, float]:
        named = self._named(self._weights)
        return dict(zip(named, self._tensors.magnitudes(list(named.values())), strict=True))

    def weights(self) -> Iterator[tuple[str, Array]]:
        return _as_arrays(self._named(self._weights))

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return _as_arrays(self._named(self._gradients))

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        devices = self._placement.devices
        if devices[0].platform == "cpu":
            return None
        # The allocator's peak cannot be reset, so it would hold earlier points and autotuning too.
        cores_per_chip = len(devices) // self._workload.chips
        return PlannedMemory(lambda: cores_per_chip * self._program.memory_bytes)

    def count(self) -> Counts:
        weights: Counter[str] = Counter()
        for weight in jax.tree.leaves(self._weights):
            weights[weight.dtype.name] += weight.size
        products = count_matmul_flops(self._traced().jaxpr)
        counts = products.counts(weights, weights.total(), self._workload.precision)
        return counts._replace(memory_estimate_bytes=self._program.memory_bytes)

    def profile(self, steps: int) -> dict[str, float]:
        if self._placement.devices[0].platform != "cpu":
            raise Unsupported("an accelerator's trace names kernels, and not operations")
        program = self._program.call.as_text() or ""
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                for _ in range(steps):
                    self.run()
                    self.wait()
            data = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
        return operation_times(data, program)

    def _traced(self) -> Any:
        return self.function.trace(self._weights, self._state, self._fixed, self._batch)

    def _cast(self, tree: Tree) -> Tree:
        dtype = DTYPES[self._workload.precision]

        def cast(leaf: jax.Array) -> jax.Array:
            return leaf.astype(dtype) if leaf.dtype == jnp.float32 else leaf

        return jax.tree.map(cast, tree)

    def _state_like(self, weights: Tree) -> Tree:
        if not self._workload.optimizer:
            return None
        count, replicated = STATE_TENSORS[self._workload.optimizer], self._placement.replicated
        specs = (spec(leaf.shape, replicated, leaf.dtype) for leaf in jax.tree.leaves(weights))
        return spec((), replicated), [[like] * count for like in specs]

    def _forward(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        return self._outputs(self._cast(weights), fixed, batch), None

    def _backward(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        def loss(weights: Tree) -> jax.Array:
            return self._loss(self._forward(weights, state, fixed, batch)[0], batch)

        return jax.value_and_grad(loss)(weights)

    def _train(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        assert self._workload.optimizer
        loss, gradients = self._backward(weights, state, fixed, batch)
        leaves, structure = jax.tree.flatten(weights)
        steps, moments = state
        update = partial(formulas.update, PRIMITIVES, self._workload.optimizer, steps=steps + 1)
        with jax.named_scope("optimizer"):
            updated = list(map(update, leaves, jax.tree.leaves(gradients), moments))
        weights = jax.tree.unflatten(structure, [weight for weight, _ in updated])
        return loss, weights, (steps + 1, [tensors for _, tensors in updated])


@final
class GraphStep(JaxStep):
    def __init__(
        self, graph: Graph, workload: Workload, placement: Placement, programs: ProgramCache
    ) -> None:
        super().__init__(workload, placement, programs)
        self._graph = graph
        self._programs = programs
        # These are lists, because JAX would sort a dictionary's keys at every call.
        self._trained: list[RandomTensor] = []
        self._frozen: list[RandomTensor] = []
        for name, parameter in graph.parameters():
            group = self._trained if parameter.trainable else self._frozen
            group.append(RandomTensor.of(name, parameter))
        seed = RandomTensor("dropout", (), bound=2**24)
        self._random = self._trained, (self._frozen, seed), batch_of(graph, workload.batch)
        weights, fixed = jax.tree.map(partial(self._spec, placement.replicated), self._random[:2])
        batch = jax.tree.map(partial(self._spec, placement.sharded), self._random[2])
        self._specs = weights, fixed, batch
        self.shapes = weights, self._state_like(weights), fixed, batch

    def _spec(self, sharding: Any, tensor: RandomTensor) -> Any:
        return spec(tensor.shape, sharding, np.int32 if tensor.bound else self._stored_dtype)

    def compile(self) -> None:
        key, lower = (self._graph, self._workload), partial(self.function.lower, *self.shapes)
        self._program = self._programs.get(key, self._placement.devices, lower)
        self._call = self._program.call

    def compile_helpers(self) -> None:
        weights, state, *_ = self.shapes
        tensors = jax.tree.leaves((self._random, jax.tree.map(_zeros, state)))
        drawn = zip(tensors, jax.tree.leaves((self._specs, state)), strict=True)
        self._tensors.compile(drawn, checked=[*weights, self._call.out_info[0]])

    def _allocate(self) -> Tree:
        return jax.tree.map(self._tensors.draw, self._random, self._specs)

    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree:
        frozen, seed = self._cast(fixed)  # the seed is an argument, so no mask is a constant
        key = jax.random.key(seed) if self._workload.has_gradients else None

        def apply(layer: Layer, own: dict[str, jax.Array], inputs: list[jax.Array]) -> Any:
            with jax.named_scope(layer.name):  # which is how a profile names its operations
                return apply_layer(key, layer, own, inputs, self._placement.devices[0])

        names = (tensor.name for tensor in self._trained + self._frozen)
        named = dict(zip(names, [*weights, *frozen], strict=True))
        return self._graph.evaluate(self._cast(batch[0]), named, apply)

    def _loss(self, outputs: jax.Array, batch: Tree) -> jax.Array:
        outputs = outputs.astype(jnp.float32)
        if self._graph.loss == "cross_entropy":
            return -jnp.take_along_axis(jax.nn.log_softmax(outputs), batch[1][..., None], -1).mean()
        return jnp.square(outputs - batch[1] if len(batch) > 1 else outputs).mean()

    def result(self) -> Array:
        return np.asarray(self._result, np.float32)

    def _named(self, tree: Tree) -> dict[str, jax.Array]:
        return {tensor.name: value for tensor, value in zip(self._trained, tree, strict=True)}


def _zeros(like: Any) -> RandomTensor:
    return RandomTensor("zeros", like.shape, spread=0)


def _as_arrays(named: dict[str, jax.Array]) -> Iterator[tuple[str, Array]]:
    return ((name, np.asarray(_on_host(array), np.float32)) for name, array in named.items())


def _on_host(values: jax.Array) -> Array:
    """Copy by way of the CPU device: JAX would keep a direct copy for as long as the array."""
    return np.asarray(jax.device_put(values, jax.devices("cpu")[0]))


def floats_in(tree: Tree) -> list[jax.Array]:
    return [leaf for leaf in jax.tree.leaves(tree) if jnp.issubdtype(leaf.dtype, jnp.floating)]
