"""The compiled step, around a graph or a user's function."""

import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, final

import jax
import jax.numpy as jnp
import numpy as np

from workers.backends import formulas
from workers.backends.base import Step, UserModel
from workers.backends.jax.chips import ChipMemory, Placement, Tree
from workers.backends.jax.flops import count_flops
from workers.backends.jax.layers import FUNCTIONS, apply_layer
from workers.backends.jax.profile import operation_times
from workers.backends.tensors import Array, batch_layout, first_value, make_batch
from workers.backends.user_model import unpack_user_model
from workers.devices.base import MemoryMeter
from workers.errors import Unsupported
from workers.models.graph import Graph, Layer
from workers.models.optimizers import STATE_TENSORS
from workers.protocol import Counts, Workload

DTYPES = {"fp32": jnp.float32, "tf32": jnp.float32, "bf16": jnp.bfloat16, "fp16": jnp.float16}


class _JaxStep(Step):
    """The step is a function of trained weights, optimizer state, fixed tensors and the batch."""

    def __init__(self, workload: Workload, placement: Placement) -> None:
        self._workload = workload
        self._placement = placement
        functions = {"forward": self._infer, "forward_backward": self._derive, "train": self._train}
        donated = (0, 1) if workload.optimizer else ()
        # Asking for whole gradients on every chip is what makes the compiler add them up.
        whole = placement.everywhere if workload.mode != "forward" else None
        shardings: dict[str, Any] = {"out_shardings": whole} if whole else {}
        self.function = jax.jit(functions[workload.mode], donate_argnums=donated, **shardings)
        self._call: Any = self.function

    @abstractmethod
    def _allocate(self) -> tuple[Tree, Tree, Tree]:
        """The trained weights and fixed tensors on the device, and the batch on the host."""

    @abstractmethod
    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree: ...

    @abstractmethod
    def _loss(self, outputs: Tree, batch: Tree) -> jax.Array: ...

    def load(self) -> None:
        self._weights, self._fixed, batch = self._allocate()
        self._host_batch = batch if self._workload.infeed == "host" else None
        self._batch = self._placement.divide(batch)
        put = self._placement.replicate
        zeros = self._state_like(self._weights)
        self._state = jax.tree.map(lambda each: put(np.zeros(each.shape, each.dtype)), zeros)

    def feed(self) -> None:
        self._batch = self._placement.divide(jax.tree.map(np.copy, self._host_batch))

    def run(self) -> None:
        self._result: Tree = None  # or two steps' results would be held at once
        self._gradients: Tree = None
        out = self._call(self._weights, self._state, self._fixed, self._batch)
        if self._workload.mode == "train":
            self._result, self._weights, self._state = out
        else:
            self._result, self._gradients = out

    def wait(self) -> None:
        jax.block_until_ready(self._result)  # a program's outputs all become ready together

    def held_bytes(self) -> int:
        return sum(each.nbytes for each in jax.live_arrays())

    def result_is_finite(self) -> bool:
        """A copy of a large output might not fit, and a loss is not worth a compilation."""
        if self._workload.mode != "forward":
            return super().result_is_finite()
        return bool(_all_finite(self._result))

    def weights(self) -> Iterator[tuple[str, Array]]:
        return self._named(self._weights)

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return self._named(self._gradients)

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        devices = self._placement.devices
        if devices[0].platform == "cpu":
            return None
        return ChipMemory(devices, self._workload.chips, self._planned_bytes)

    def count(self) -> Counts:
        params = sum(each.size for each in jax.tree.leaves(self._weights))
        return Counts(params, count_flops(self._traced().jaxpr), self._planned_bytes())

    def profile(self, steps: int) -> dict[str, float]:
        if self._placement.devices[0].platform != "cpu":
            raise Unsupported("an accelerator's trace names kernels, and not operations")
        program = self._program.as_text() or ""
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                for _ in range(steps):
                    self.run()
                    self.wait()
            data = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
        return operation_times(data, program)

    def _traced(self) -> Any:
        return self.function.trace(self._weights, self._state, self._fixed, self._batch)

    @cached_property
    def _program(self) -> Any:
        return self._traced().lower().compile()

    def _planned_bytes(self) -> int:
        """On each device."""
        use = self._program.memory_analysis()
        memory = use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes
        return int(memory - use.alias_size_in_bytes)

    def _named(self, tree: Tree) -> Iterator[tuple[str, Array]]:
        for path, value in jax.tree.leaves_with_path(tree):
            yield (
                f"params{jax.tree_util.keystr(path)}",
                _on_host(value).astype(np.float32, copy=False),
            )

    def _cast(self, tree: Tree) -> Tree:
        dtype = DTYPES[self._workload.precision]
        return jax.tree.map(lambda x: x.astype(dtype) if x.dtype == jnp.float32 else x, tree)

    def _state_like(self, weights: Tree) -> Tree:
        if not self._workload.optimizer:
            return None
        count = STATE_TENSORS[self._workload.optimizer]
        moments = [[each] * count for each in jax.tree.leaves(weights)]
        return spec((), self._placement.everywhere), moments

    def _infer(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        return self._outputs(self._cast(weights), fixed, batch), None

    def _derive(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        def loss(weights: Tree) -> jax.Array:
            return self._loss(self._infer(weights, state, fixed, batch)[0], batch)

        return jax.value_and_grad(loss)(weights)

    def _train(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        assert self._workload.optimizer
        loss, gradients = self._derive(weights, state, fixed, batch)
        leaves, structure = jax.tree.flatten(weights)
        steps, moments = state
        update = partial(formulas.update, FUNCTIONS, self._workload.optimizer, steps=steps + 1)
        with jax.named_scope("optimizer"):
            updated = list(map(update, leaves, jax.tree.leaves(gradients), moments))
        weights = jax.tree.unflatten(structure, [weight for weight, _ in updated])
        return loss, weights, (steps + 1, [tensors for _, tensors in updated])


@final
class GraphStep(_JaxStep):
    def __init__(self, graph: Graph, workload: Workload, placement: Placement) -> None:
        super().__init__(workload, placement)
        self._graph = graph
        self._trained = [name for name, each in graph.parameters() if each.trainable]
        self._frozen = [name for name, each in graph.parameters() if not each.trainable]
        whole, divided = placement.everywhere, placement.divided
        weights, fixed = self._parameters(lambda _, parameter: spec(parameter.shape, whole))
        batch = [
            spec(shape, divided, integers=bool(bound))
            for shape, bound in batch_layout(graph, workload.batch)
        ]
        seed = spec((), whole, integers=True)
        self.shapes = weights, self._state_like(weights), (fixed, seed), batch

    def compile(self) -> Self:
        self._call = self._program = self.function.lower(*self.shapes).compile()
        return self

    def _parameters(self, make: Any) -> tuple[Tree, Tree]:
        """As lists: JAX would sort a dictionary's keys at every call."""
        parameters = dict(self._graph.parameters())
        trained = [make(name, parameters[name]) for name in self._trained]
        return trained, [make(name, parameters[name]) for name in self._frozen]

    def _allocate(self) -> tuple[Tree, Tree, Tree]:
        put = self._placement.replicate
        weights, fixed = self._parameters(lambda *each: put(first_value(*each)))
        return weights, (fixed, put(np.int32(0))), make_batch(self._graph, self._workload.batch)

    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree:
        frozen, seed = self._cast(fixed)  # the seed is an argument, so no mask is a constant
        key = None if self._workload.mode == "forward" else jax.random.key(seed)

        def apply(layer: Layer, own: dict[str, jax.Array], inputs: list[jax.Array]) -> jax.Array:
            with jax.named_scope(layer.name):  # which is how a profile names its operations
                return apply_layer(key, layer, own, inputs)

        named = dict(zip(self._trained + self._frozen, [*weights, *frozen], strict=True))
        return self._graph.evaluate(self._cast(batch[0]), named, apply)

    def _loss(self, outputs: jax.Array, batch: Tree) -> jax.Array:
        outputs = outputs.astype(jnp.float32)
        if self._graph.loss == "cross_entropy":
            return -jnp.take_along_axis(jax.nn.log_softmax(outputs), batch[1][..., None], -1).mean()
        return jnp.square(outputs - batch[1] if len(batch) > 1 else outputs).mean()

    def result(self) -> Array:
        return np.asarray(self._result, np.float32)

    def _named(self, tree: Tree) -> Iterator[tuple[str, Array]]:
        return zip(self._trained, map(_on_host, tree), strict=True)


@final
class UserStep(_JaxStep):
    compiles_when_first_run = True

    def __init__(self, model: UserModel, workload: Workload, placement: Placement) -> None:
        super().__init__(workload, placement)
        self._model = model

    def _allocate(self) -> tuple[Tree, Tree, Tree]:
        parts = unpack_user_model(self._model(), "JAX")
        self._apply, params, inputs, self._own_loss = parts
        # Copied, because the step overwrites them and two of them may be one array.
        weights = jax.tree.map(jnp.array, params)
        if self._placement.everywhere:
            weights = self._placement.replicate(weights)
        return weights, None, jax.tree.map(np.asarray, inputs)

    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree:
        return self._apply(weights, *self._cast(batch))

    def _loss(self, outputs: Tree, batch: Tree) -> jax.Array:
        if self._own_loss:
            return jnp.asarray(self._own_loss(outputs), jnp.float32)
        return jnp.stack([jnp.square(each).mean() for each in _floats(outputs)]).sum()

    def result(self) -> Array:
        return np.array([each.sum() for each in _floats(self._result)])


def spec(shape: tuple[int, ...], sharding: Any = None, integers: bool = False) -> Any:
    make: Any = jax.ShapeDtypeStruct
    return make(shape, np.int32 if integers else np.float32, sharding=sharding)


@jax.jit
def _all_finite(tree: Tree) -> jax.Array:
    return jnp.array([jnp.isfinite(each).all() for each in _floats(tree)]).all()


def _on_host(values: jax.Array) -> Array:
    """Taken straight from an accelerator, the copy would be kept for as long as the array."""
    return np.asarray(jax.device_put(values, jax.devices("cpu")[0]))


def _floats(tree: Tree) -> list[jax.Array]:
    leaves = map(jnp.asarray, jax.tree.leaves(tree))
    return [x.astype(jnp.float32) for x in leaves if jnp.issubdtype(x.dtype, jnp.floating)]
