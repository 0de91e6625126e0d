"""The devices of one step, and where its tensors go."""

from collections.abc import Callable, Sequence
from typing import Any, final

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from workers.errors import Unsupported

Tree = Any


@final
class Placement:
    """Data parallel: each device has all the weights and a part of the batch."""

    def __init__(self, devices: Sequence[Any], batch: int) -> None:
        if batch % len(devices):
            raise Unsupported(f"a batch of {batch} cannot be divided among {len(devices)} cores")
        self.devices = devices
        self._batch = batch
        mesh = Mesh(np.array(devices), ("batch",))
        several = len(devices) > 1
        self.replicated = NamedSharding(mesh, PartitionSpec()) if several else None
        self.sharded = NamedSharding(mesh, PartitionSpec("batch")) if several else None

    def shard(self, batch: Tree) -> Tree:
        """Shard a batch. An input with no row for each example, such as a mask, is replicated."""
        return put(batch, jax.tree.map(self._sharding, batch) if self.sharded else None)

    def on_each(self, function: Callable[[Tree, Tree], Tree], weights: Tree, batch: Tree) -> Tree:
        """Give each device its own rows. The compiler would gather them all for a sort."""
        if self.sharded:
            rows = self.sharded.spec
            specs: dict[str, Any] = {"in_specs": (PartitionSpec(), rows), "out_specs": rows}
            function = jax.shard_map(function, mesh=self.sharded.mesh, check_vma=False, **specs)
        return function(weights, batch)

    def _sharding(self, values: Any) -> NamedSharding | None:
        return self.sharded if values.shape[:1] == (self._batch,) else self.replicated


def put(values: Tree, sharding: Tree = None) -> Tree:
    # This copies JAX's own arrays. On a CPU, it shares the memory of numpy's all the same.
    return jax.block_until_ready(jax.device_put(values, sharding, may_alias=False))
