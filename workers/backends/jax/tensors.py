"""Random tensors that are drawn on their device, and checked there."""

import gc
from collections.abc import Iterable, Sequence
from functools import partial
from math import prod
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding

from workers.backends.jax.chips import put
from workers.backends.jax.programs import ProgramCache
from workers.backends.tensors import (
    RandomTensor,
    below,
    draw_on_host,
    magnitude_on_host,
    random_bits,
)
from workers.models.ops import Shape


def spec(shape: Shape, sharding: Any = None, dtype: Any = np.float32) -> Any:
    return jax.ShapeDtypeStruct(shape, dtype, sharding=sharding)


class HostTensors:
    """Draws and checks with numpy, because on a CPU compiling takes longer than it saves."""

    def draw(self, tensor: RandomTensor, like: Any) -> Any:
        """Return the tensor's values, with the dtype and the sharding of `like`."""
        array = draw_on_host(tensor) if tensor.spread else np.zeros(tensor.shape, like.dtype)
        return put(array.astype(like.dtype, copy=False), _sharding(like))

    def draw_state(self, tensor: RandomTensor, like: Any) -> Any:
        """Return values that a first step can overwrite in place, which it cannot in numpy's."""
        if not tensor.spread:
            return self.draw(tensor, like)
        owned = put(self.draw(tensor, like), _sharding(like))
        gc.collect(0)  # which is when JAX lets go of numpy's array
        return owned

    def magnitudes(self, arrays: Sequence[Any]) -> list[float]:
        """Return a number for each array: zero if all its values are, and finite if all are."""
        return [magnitude_on_host(np.asarray(array)) for array in arrays]

    def compile(self, drawn: Iterable[tuple[RandomTensor, Any]], checked: Iterable[Any]) -> None:
        """Compile whatever it takes to draw and to check tensors like these."""


@final
class DeviceTensors(HostTensors):
    """Draws and checks with a small program for each shape, which points share."""

    def __init__(self, programs: ProgramCache, devices: Sequence[Any]) -> None:
        self._programs = programs
        self._devices = devices
        self._loaded: dict[object, Any] = {}

    def draw(self, tensor: RandomTensor, like: Any) -> Any:
        settings = np.array([tensor.seed, tensor.scale, tensor.mean], np.float32)
        return self._draw_program(tensor, like)(settings)

    draw_state = draw

    def magnitudes(self, arrays: Sequence[Any]) -> list[float]:
        sums = [self._sum_program(array)(array) for array in arrays]
        return list(map(float, jax.device_get(sums)))

    def compile(self, drawn: Iterable[tuple[RandomTensor, Any]], checked: Iterable[Any]) -> None:
        for tensor, like in drawn:
            self._draw_program(tensor, like)
        for like in checked:
            self._sum_program(like)

    def _draw_program(self, tensor: RandomTensor, like: Any) -> Any:
        def lower() -> Any:
            function = partial(_draw, like.shape, like.dtype, tensor.bound)
            return jax.jit(function, out_shardings=_sharding(like)).lower(spec((3,)))

        return self._program(("draw", tensor.bound), like, lower)

    def _sum_program(self, like: Any) -> Any:
        def lower() -> Any:
            return jax.jit(_magnitude).lower(spec(like.shape, _sharding(like), like.dtype))

        return self._program("sum", like, lower)

    def _program(self, task: object, like: Any, lower: Any) -> Any:
        sharding = _sharding(like)
        key = task, like.shape, like.dtype, sharding and sharding.spec
        if key not in self._loaded:
            devices = self._devices if sharding else self._devices[:1]
            self._loaded[key] = self._programs.get(key, devices, lower, is_timed=False).call
        return self._loaded[key]


def tensors_for(programs: ProgramCache, devices: Sequence[Any]) -> HostTensors:
    return HostTensors() if devices[0].platform == "cpu" else DeviceTensors(programs, devices)


def _sharding(like: Any) -> Any:
    """Return how an array lies on several devices, or None if it is on one."""
    return like.sharding if isinstance(like.sharding, NamedSharding) else None


def _draw(shape: Shape, dtype: Any, bound: int | None, settings: jax.Array) -> Any:
    seed, scale, mean = settings
    positions = jnp.zeros(shape, np.int32)
    for axis in range(len(shape)):
        positions += lax.broadcasted_iota(np.int32, shape, axis) * prod(shape[axis + 1 :])
    bits = random_bits(positions, seed.astype(np.int32))
    return below(bound, bits) if bound else (bits * scale + mean).astype(dtype)


def _magnitude(values: jax.Array) -> jax.Array:
    return jnp.abs(values).sum(dtype=np.float32)
