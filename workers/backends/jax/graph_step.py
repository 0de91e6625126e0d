"""A built-in model's step."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

from workers.backends.jax.attention import self_attention
from workers.backends.jax.chips import Placement, Tree
from workers.backends.jax.layers import apply_layer
from workers.backends.jax.programs import ProgramCache
from workers.backends.jax.step import DTYPES, JaxStep
from workers.backends.jax.tensors import spec
from workers.backends.tensors import Array, RandomTensor, batch_of, cache_of
from workers.errors import Unsupported
from workers.models import ops
from workers.models.graph import Graph, Layer
from workers.models.method import why_no_checkpoints
from workers.models.serving import in_mode
from workers.workload import CACHE_MODES, Workload


@final
class GraphStep(JaxStep):
    def __init__(
        self, graph: Graph, workload: Workload, placement: Placement, programs: ProgramCache
    ) -> None:
        super().__init__(workload, placement, programs)
        self._graph = graph = in_mode(graph, workload.mode)
        if why := why_no_checkpoints(graph, workload):
            raise Unsupported(why)
        self._programs = programs
        self._cache = cache_of(graph, workload.batch)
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
        self.shapes = weights, self._first_state(weights)[1], fixed, batch

    def _spec(self, sharding: Any, tensor: RandomTensor) -> Any:
        return spec(tensor.shape, sharding, np.int32 if tensor.bound else self._stored_dtype)

    def _jitted(self) -> Any:
        if self._workload.mode not in CACHE_MODES:
            return super()._jitted()
        sharded = self._placement.sharded
        shardings: dict[str, Any] = {"out_shardings": sharded} if sharded else {}
        # `prefill` reads nothing of the old cache, and JAX would not reuse an unused argument.
        return jax.jit(self._with_cache, donate_argnums=1, keep_unused=True, **shardings)

    def _first_state(self, weights: Tree) -> tuple[Tree, Tree]:
        if self._workload.mode not in CACHE_MODES:
            return super()._first_state(weights)
        tensors, dtype = list(self._cache.values()), DTYPES[self._workload.precision]
        sharded = self._placement.sharded
        return tensors, jax.tree.map(lambda tensor: spec(tensor.shape, sharded, dtype), tensors)

    def compile(self) -> None:
        key, lower = (self._graph, self._workload), partial(self.function.lower, *self.shapes)
        devices, saves_memory = self._placement.devices, self._workload.checkpointing
        self._program = self._programs.get(key, devices, lower, saves_memory=saves_memory)
        self._call = self._program.call

    def compile_helpers(self) -> None:
        weights = self.shapes[0]
        state, state_specs = self._first_state(weights)
        tensors, specs = map(jax.tree.leaves, [(self._random, state), (self._specs, state_specs)])
        drawn = zip(tensors, specs, strict=True)
        self._tensors.compile(drawn, checked=[*weights, self._call.out_info[0]])

    def _allocate(self) -> Tree:
        draw = self._tensors.draw_state if self._workload.optimizer else self._tensors.draw
        weights = jax.tree.map(draw, self._random[0], self._specs[0])
        return weights, *jax.tree.map(self._tensors.draw, self._random[1:], self._specs[1:])

    def _with_cache(self, weights: Tree, state: Tree, fixed: Tree, batch: Tree) -> Tree:
        cache = dict(zip(self._cache, state, strict=True))
        logits = self._evaluate(self._cast(weights), fixed, batch, cache)
        return logits, list(cache.values())

    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree:
        return self._evaluate(weights, fixed, batch, {})

    def _evaluate(self, weights: Tree, fixed: Tree, batch: Tree, cache: dict[str, Any]) -> Tree:
        """Return the graph's output, and replace each layer's entry in `cache`."""
        frozen, seed = self._cast(fixed)  # the seed is an argument, so no mask is a constant
        key = jax.random.key(seed) if self._workload.has_gradients else None
        device = self._placement.devices[0]

        def apply(layer: Layer, own: dict[str, jax.Array], inputs: list[jax.Array]) -> Any:
            name, op = layer.name, layer.op
            lowered = partial(apply_layer, key, layer, device=device)
            with jax.named_scope(name):  # which is how a profile names its operations
                if isinstance(op, ops.SelfAttention) and op.has_cache:
                    output, cache[name] = self_attention(op, inputs[0], cache[name], device)
                    return output
                if isinstance(op, ops.Experts):
                    return self._placement.on_each(lowered, own, inputs)
                return lowered(own, inputs)

        names = (tensor.name for tensor in self._trained + self._frozen)
        named = dict(zip(names, [*weights, *frozen], strict=True))
        run_block: Any = _recomputed if self._workload.checkpointing else operator.call
        return self._graph.evaluate(self._cast(batch[0]), named, apply, run_block)

    def _loss(self, outputs: jax.Array, batch: Tree) -> jax.Array:
        outputs = outputs.astype(jnp.float32)
        if self._graph.loss == "cross_entropy":
            return -jnp.take_along_axis(jax.nn.log_softmax(outputs), batch[1][..., None], -1).mean()
        return jnp.square(outputs - batch[1] if len(batch) > 1 else outputs).mean()

    def result(self) -> Array:
        return np.asarray(self._result, np.float32)

    def _named(self, tree: Tree) -> dict[str, jax.Array]:
        return {tensor.name: value for tensor, value in zip(self._trained, tree, strict=True)}


def _recomputed(block: Callable[[], Tree]) -> Tree:
    return jax.checkpoint(block)()
