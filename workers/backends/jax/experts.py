"""Experts that compute only the tokens which are routed to them.

Only on a TPU is `lax.ragged_dot` a grouped product. Elsewhere it multiplies every row by every
expert, so a loop takes each expert's rows a tile at a time.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from workers.models import ops

_LARGEST_TILE = 512  # rows, which outweigh the reading of an expert's weights for each tile


def gated_silu(both: Array) -> Array:
    gate, value = jnp.split(both, 2, -1)
    return jax.nn.silu(gate) * value


def mix_experts(op: ops.Experts, sequences: Array, weights: dict[str, Array], device: Any) -> Any:
    product: Any = lax.ragged_dot if device and device.platform == "tpu" else _grouped_product
    tokens = sequences.reshape(-1, sequences.shape[-1])
    scores, chosen = lax.top_k(tokens @ weights["router"], op.active)
    order = chosen.ravel().argsort()
    sizes = jnp.bincount(chosen.ravel(), length=op.count)

    hidden = gated_silu(product(tokens[order // op.active], weights["gate_up"], sizes))
    rows = product(hidden, weights["down"], sizes)

    by_token = rows[order.argsort()].reshape(*scores.shape, -1)
    return (by_token * jax.nn.softmax(scores)[..., None]).sum(1).reshape(sequences.shape)


@jax.custom_vjp
def _grouped_product(rows: Array, weights: Array, sizes: Array) -> Array:
    """Multiply each run of `sizes` rows by its own matrix."""
    return _multiply_tiles("rk,kn->rn", rows, weights, sizes, weights.shape[2])


def _forward(rows: Array, weights: Array, sizes: Array) -> tuple[Array, tuple[Array, ...]]:
    return _grouped_product(rows, weights, sizes), (rows, weights, sizes)


def _backward(kept: tuple[Array, ...], gradients: Array) -> tuple[Array, Array, None]:
    rows, weights, sizes = kept
    tile = _tile(rows, sizes)

    def add_tile(total: Array, expert: Array, start: Array, end: Array) -> Array:
        own = _own_rows(rows, tile, start, end)
        inputs, outputs = (lax.dynamic_slice_in_dim(x, start, tile) for x in (rows, gradients))
        part = total[expert] + jnp.where(own, inputs, 0).T @ outputs
        return lax.dynamic_update_slice_in_dim(total, part[None], expert, 0)

    of_rows = _multiply_tiles("rn,kn->rk", gradients, weights, sizes, weights.shape[1])
    return of_rows, _over_tiles(add_tile, jnp.zeros_like(weights), rows, sizes), None


_grouped_product.defvjp(_forward, _backward)


def _multiply_tiles(formula: str, rows: Array, weights: Array, sizes: Array, width: int) -> Array:
    tile = _tile(rows, sizes)

    def multiply(result: Array, expert: Array, start: Array, end: Array) -> Array:
        inputs, old = (lax.dynamic_slice_in_dim(x, start, tile) for x in (rows, result))
        new = jnp.einsum(formula, inputs, weights[expert])
        merged = jnp.where(_own_rows(rows, tile, start, end), new, old)
        return lax.dynamic_update_slice_in_dim(result, merged, start, 0)

    return _over_tiles(multiply, jnp.zeros((len(rows), width), rows.dtype), rows, sizes)


def _over_tiles(update: Callable[..., Array], first: Array, rows: Array, sizes: Array) -> Array:
    """Fold `update` over the tiles, giving it the expert and the range of the rows of each."""
    ends, tile = sizes.cumsum(), _tile(rows, sizes)

    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        start, value = state
        expert = (ends <= start).sum()
        end = jnp.minimum(start + tile, ends[expert])
        return end, update(value, expert, start, end)

    return lax.while_loop(lambda state: state[0] < len(rows), step, (jnp.int32(0), first))[1]


def _tile(rows: Array, sizes: Array) -> int:
    """Return a size of which the fewest tiles hold an expert's share and three deviations."""
    share = len(rows) / len(sizes)
    likely_most = share + 3 * math.sqrt(share)
    return min(len(rows), math.ceil(likely_most / math.ceil(likely_most / _LARGEST_TILE)))


def _own_rows(rows: Array, tile: int, start: Array, end: Array) -> Array:
    """Mark a tile's rows that are its expert's. A slice that would pass the end starts earlier."""
    numbers = jnp.minimum(start, len(rows) - tile) + jnp.arange(tile)[:, None]
    return (start <= numbers) & (numbers < end)
