"""The compiled step around a user's function."""

from functools import cached_property, partial
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np

from workers.backends.base import UserModel
from workers.backends.jax.chips import Placement, Tree, put
from workers.backends.jax.programs import Program, ProgramCache
from workers.backends.jax.step import JaxStep, floats_in
from workers.backends.tensors import Array
from workers.backends.user_model import arrays_in, call_with, loss_in, unpack_user_model
from workers.errors import Unsupported
from workers.workload import Workload

_ROLES = ("weight", "fixed", "batch", "constant")


@final
class UserStep(JaxStep):
    """Only floating-point parameters are trained.

    Other arrays, such as indices and random keys, are passed unchanged. A leaf that is no array,
    such as an activation function or a flag, is a constant of the program.
    """

    compiles_when_first_run = True

    def __init__(
        self, model: UserModel, workload: Workload, placement: Placement, programs: ProgramCache
    ) -> None:
        super().__init__(workload, placement, programs)
        if workload.checkpointing:
            raise Unsupported("a JAX function shows no blocks; put `jax.checkpoint` in it instead")
        if workload.memory_format:
            raise Unsupported("a JAX function keeps the `memory_format` that it is written in")
        self._model = model

    @cached_property
    def _program(self) -> Program:  # type: ignore[override]
        return Program.of(self._traced().lower().compile())

    def _allocate(self) -> tuple[Tree, Tree, Tree]:
        self._apply, params, inputs, self._loss_function = unpack_user_model(self._model(), "JAX")
        if not floats_in(list(filter(_is_array, jax.tree.leaves(params)))):
            params = jax.tree.map(_float_as_array, params)
        leaves, self._structure = jax.tree.flatten_with_path((params, inputs))
        self._paths = [path for path, _ in leaves]
        # Each role has a place for every leaf, with None for those of other roles.
        by_role: dict[str, list[Any]] = {role: [None] * len(leaves) for role in _ROLES}
        for index, (path, leaf) in enumerate(leaves):
            by_role[_role(leaf, is_input=path[0].idx == 1)][index] = leaf
        self._constants = by_role.pop("constant")
        weights, fixed, batch = jax.tree.map(jnp.asarray, list(by_role.values()))
        if self._workload.stored_bytes == 2:
            weights, batch = self._cast((weights, batch))
        if self._workload.optimizer:  # the step overwrites them, and two may be one array
            weights = jax.tree.map(jnp.array, weights)
        if replicated := self._placement.replicated:
            return *put((weights, fixed), replicated), self._placement.shard(batch)
        return weights, fixed, batch

    def _outputs(self, weights: Tree, fixed: Tree, batch: Tree) -> Tree:
        roles = zip(weights, fixed, self._cast(batch), self._constants, strict=True)
        leaves = [next((leaf for leaf in role if leaf is not None), None) for role in roles]
        params, inputs = jax.tree.unflatten(self._structure, leaves)
        outputs = call_with(partial(self._apply, params), inputs)
        return outputs if self._workload.has_gradients else _arrays(outputs)

    def _loss(self, outputs: Tree, batch: Tree) -> jax.Array:
        if self._loss_function:
            return jnp.asarray(self._loss_function(outputs), jnp.float32)
        if (loss := loss_in(outputs, jax.Array)) is not None:
            return loss.astype(jnp.float32).mean()  # it may hold one for each example
        outputs = _arrays(outputs)
        if not floats_in(outputs):
            raise ValueError("no output is a floating-point array; use `mode: forward`")
        return jnp.stack([jnp.square(output).mean() for output in _widened(outputs)]).sum()

    def result(self) -> Array:
        return np.array([output.sum() for output in _widened(self._result)])

    def _named(self, tree: Tree) -> dict[str, jax.Array]:
        names = (f"params{jax.tree_util.keystr(path[1:])}" for path in self._paths)
        return {name: leaf for name, leaf in zip(names, tree, strict=True) if leaf is not None}


def _arrays(outputs: Any) -> list[jax.Array]:
    """A jitted function can return nothing but arrays."""
    return arrays_in(jax.tree.leaves(outputs), jax.Array)


def _is_array(leaf: object) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.number)


def _float_as_array(leaf: object) -> object:
    return jnp.asarray(leaf) if type(leaf) is float else leaf


def _role(leaf: Any, is_input: bool) -> str:
    if not _is_array(leaf):
        return "constant"
    if is_input:
        return "fixed" if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key) else "batch"
    return "weight" if jnp.issubdtype(leaf.dtype, jnp.inexact) else "fixed"


def _widened(tree: Tree) -> list[jax.Array]:
    return [leaf.astype(jnp.float32) for leaf in floats_in(tree)]
