"""The numbers that a step runs on: random, and the same in every framework, device and round.

Each is a hash of its position. The frameworks' own generators differ from each other and between
devices, and numbers that are drawn on the host keep an accelerator waiting.
"""

import mmap
from dataclasses import dataclass
from math import prod
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from workers.models.graph import Graph
from workers.models.ops import ROTARY_BASE, Parameter, SelfAttention, Shape

Array = NDArray[Any]

# Small enough that no temporary array makes malloc adapt, and that all stay in the cache.
_DRAWN_AT_ONCE = 24_000


@dataclass(frozen=True)
class RandomTensor:
    """A uniformly random tensor: of whole numbers below `bound`, or else of floats."""

    name: str
    shape: Shape
    spread: float = 1.0  # the standard deviation
    mean: float = 0.0
    bound: int | None = None

    @classmethod
    def of(cls, name: str, parameter: Parameter) -> Self:
        return cls(name, parameter.shape, parameter.spread, parameter.mean)

    @property
    def seed(self) -> int:
        """Return 24 bits, which a float32 holds exactly."""
        return crc32(self.name.encode()) >> 8

    @property
    def scale(self) -> float:
        """Return the factor that takes `random_bits` to the wanted spread."""
        return float(self.spread * 3**0.5 / 2**31)


def random_bits(positions: Any, seed: Any) -> Any:
    """Hash int32 positions to uniform int32 values, in the arrays of numpy, torch or JAX."""
    bits = positions * 0x61C88647
    bits += seed
    bits ^= (bits >> 16) & 0xFFFF
    bits *= 0x7FEB352D
    bits ^= (bits >> 15) & 0x1FFFF
    bits *= 0x2C1B3C6D
    return bits


def below(bound: int, bits: Any) -> Any:
    """Map `random_bits` to whole numbers below the bound."""
    return ((bits >> 1) & 0x7FFFFFFF) % bound


def batch_of(graph: Graph, batch: int) -> list[RandomTensor]:
    """Return the inputs, and the targets if the loss has any."""
    tensors = [RandomTensor("inputs", (batch, *graph.input_shape), bound=graph.vocabulary)]
    *positions, classes = graph.output.shape
    if graph.loss == "cross_entropy":
        tensors.append(RandomTensor("targets", (batch, *positions), bound=classes))
    elif graph.loss == "squared_error":
        tensors.append(RandomTensor("targets", (batch, *graph.output.shape)))
    return tensors


def cache_of(graph: Graph, batch: int) -> dict[str, tuple[RandomTensor, RandomTensor]]:
    """Return the keys and the values of each layer that has a cache."""
    cache = {}
    for layer in graph.layers:
        if isinstance(layer.op, SelfAttention) and layer.op.has_cache:
            shape = batch, *layer.op.cache_shape(layer.input_shapes)
            name = layer.name
            cache[name] = RandomTensor(f"{name}.keys", shape), RandomTensor(f"{name}.values", shape)
    return cache


def rotary_table(op: SelfAttention, tokens: int) -> Array:
    """Return the factors of a head and of its swapped halves, as (2, tokens, 1, head)."""
    speeds = ROTARY_BASE ** (-np.arange(0, op.head, 2) / op.head)
    angles = np.arange(op.earlier, op.earlier + tokens)[:, None, None] * speeds
    cosines, sines = np.cos(angles), np.sin(angles)
    return np.stack([np.dstack([cosines, cosines]), np.dstack([-sines, sines])]).astype(np.float32)


def magnitude_on_host(values: Array) -> float:
    """Return a number that is zero if all the values are, and finite if all are."""
    return abs(float(values.sum(dtype=np.float64))) + bool(values.any())


def draw_on_host(tensor: RandomTensor) -> Array:
    """Return float32 values, or int32 ones below a bound."""
    # Not from malloc, which adapts to the largest block freed: dropping this array would make
    # the steps that follow up to 12% faster than the user's own.
    size, dtype = prod(tensor.shape), np.int32 if tensor.bound else np.float32
    values: Array = np.ndarray(size, dtype, mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE))
    offsets = np.arange(min(size, _DRAWN_AT_ONCE), dtype=np.int32)
    for start in range(0, size, _DRAWN_AT_ONCE):
        part = values[start : start + _DRAWN_AT_ONCE]
        bits = random_bits(offsets[: len(part)] + np.int64(start).astype(np.int32), tensor.seed)
        if tensor.bound:
            part[:] = below(tensor.bound, bits)
        else:
            part[:] = bits
            part *= tensor.scale
            part += tensor.mean
    return values.reshape(tensor.shape)
