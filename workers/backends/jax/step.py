"""The compiled step, which a graph and a user's function share."""

import math
import tempfile
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from workers.backends import formulas
from workers.backends.base import Step
from workers.backends.jax.chips import Placement, Tree
from workers.backends.jax.flops import count_matmul_flops
from workers.backends.jax.layers import PRIMITIVES
from workers.backends.jax.profile import operation_times
from workers.backends.jax.programs import Program, ProgramCache
from workers.backends.jax.tensors import spec, tensors_for
from workers.backends.tensors import Array, RandomTensor
from workers.devices.base import MemoryMeter, PlannedMemory
from workers.errors import Unsupported
from workers.optimizers import STATE_TENSORS
from workers.outcomes import Counts
from workers.workload import Workload

DTYPES = {"fp32": jnp.float32, "tf32": jnp.float32, "bf16": jnp.bfloat16, "fp16": jnp.float16}


class JaxStep(Step):
    """The step is a function of trained weights, state, fixed tensors and the batch.

    The state is the optimizer's, or a language model's cache.
    """

    _program: Program

    def __init__(self, workload: Workload, placement: Placement, programs: ProgramCache) -> None:
        self._workload = workload
        self._placement = placement
        self._tensors = tensors_for(programs, placement.devices)
        self._stored_dtype = DTYPES[workload.stored_precision]
        self.function = self._jitted()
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

    def _jitted(self) -> Any:
        if not self._workload.has_gradients:
            return jax.jit(self._forward)
        # Asking for whole gradients on every chip is what makes the compiler add them up.
        replicated = self._placement.replicated
        shardings: dict[str, Any] = {"out_shardings": replicated} if replicated else {}
        if self._workload.optimizer:
            return jax.jit(self._train, donate_argnums=(0, 1), **shardings)
        return jax.jit(self._backward, **shardings)

    def load(self) -> None:
        self._weights, self._fixed, self._batch = self._allocate()
        if self._workload.infeed == "host":
            self._host_batch = jax.tree.map(_on_host, self._batch)
        self._state = jax.tree.map(self._tensors.draw_state, *self._first_state(self._weights))
        jax.block_until_ready((self._weights, self._state, self._fixed, self._batch))

    def feed(self) -> None:
        self._batch = self._placement.shard(jax.tree.map(np.copy, self._host_batch))

    def run(self) -> None:
        self._result: Tree = None  # or two steps' results would be held at once
        self._gradients: Tree = None
        outputs = self._call(self._weights, self._state, self._fixed, self._batch)
        if self._workload.mode == "train":
            self._result, self._weights, self._state = outputs
        elif self._workload.has_gradients:
            self._result, self._gradients = outputs
        else:
            self._result, self._state = outputs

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

    def _first_state(self, weights: Tree) -> tuple[Tree, Tree]:
        """Return the tensors to draw as the state, and the type and sharding of each."""
        if not self._workload.optimizer:
            return None, None
        count, replicated = STATE_TENSORS[self._workload.optimizer], self._placement.replicated
        likes = (spec(leaf.shape, replicated, leaf.dtype) for leaf in jax.tree.leaves(weights))
        specs = spec((), replicated), [[like] * count for like in likes]
        return jax.tree.map(_zeros, specs), specs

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
        update = partial(_update, self._workload.optimizer, steps + 1)
        with jax.named_scope("optimizer"):
            updated = list(map(update, leaves, jax.tree.leaves(gradients), moments))
        weights = jax.tree.unflatten(structure, [weight for weight, _ in updated])
        return loss, weights, (steps + 1, [tensors for _, tensors in updated])


def _update(optimizer: str, steps: jax.Array, weight: jax.Array, *others: Tree) -> Tree:
    """Compute in float32 whatever is stored, as fused optimizers do: 0.999 is 1 in bfloat16."""
    exact = jnp.promote_types(weight.dtype, jnp.float32)
    widened = jax.tree.map(lambda leaf: leaf.astype(exact), (weight, *others))
    updated = formulas.update(PRIMITIVES, optimizer, *widened, steps=steps)  # type: ignore[misc]
    return jax.tree.map(lambda leaf: leaf.astype(weight.dtype), updated)


def _zeros(like: Any) -> RandomTensor:
    return RandomTensor("zeros", like.shape, spread=0)


def _as_arrays(named: dict[str, jax.Array]) -> Iterator[tuple[str, Array]]:
    return ((name, np.asarray(_on_host(array), np.float32)) for name, array in named.items())


def _on_host(values: jax.Array) -> Array:
    """Copy by way of the CPU device: JAX would keep a direct copy for as long as the array."""
    return np.asarray(jax.device_put(values, jax.devices("cpu")[0]))


def floats_in(tree: Tree) -> list[jax.Array]:
    return [leaf for leaf in jax.tree.leaves(tree) if jnp.issubdtype(leaf.dtype, jnp.floating)]
