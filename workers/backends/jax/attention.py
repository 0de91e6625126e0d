"""Attention, in cuDNN's fused kernel wherever that applies."""

from functools import lru_cache
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from workers.backends.tensors import rotary_table
from workers.models import ops

Cache = tuple[Array, Array]  # keys and values, each as (batch, heads, positions, head)

# Layers that get the same array share one constant of the program.
_rotary_table = lru_cache(maxsize=1)(rotary_table)


def attention(query: Array, keys: Array, values: Array, causal: bool, device: Any) -> Array:
    """Take arrays of (batch, positions, heads, head), and return the heads side by side."""
    kernel = _kernel(query, device)
    mixed = jax.nn.dot_product_attention(
        query, keys, values, is_causal=causal, implementation=kernel
    )
    return mixed.reshape(*query.shape[:2], -1)


def self_attention(
    op: ops.SelfAttention, projected: Array, cache: Cache | None, device: Any
) -> tuple[Array, Cache | None]:
    """Return the output, and the cache with the new tokens in it."""
    batch, tokens, _ = projected.shape
    heads = projected.reshape(batch, tokens, -1, op.head)
    query, key, value = jnp.split(heads, [op.heads, op.heads + op.kv_heads], 2)
    cosines, sines = jnp.asarray(_rotary_table(op, tokens)).astype(heads.dtype)
    query, key = (
        part * cosines + jnp.roll(part, op.head // 2, -1) * sines for part in (query, key)
    )
    if cache:
        keys, values = cache = _written(op, cache[0], key), _written(op, cache[1], value)
        if op.earlier:
            return _decode(query, keys, values), cache
    return attention(query, key, value, True, device), cache


def _written(op: ops.SelfAttention, cached: Array, new: Array) -> Array:
    return lax.dynamic_update_slice_in_dim(cached, new.swapaxes(1, 2), op.earlier, 2)


def _decode(query: Array, keys: Array, values: Array) -> Array:
    """One token has few scores, and two plain products read the cache once, as it lies."""
    batch, kv_heads, _, head = keys.shape
    groups = query.reshape(batch, kv_heads, -1, head)
    scores = jnp.einsum("bkgh,bksh->bkgs", groups * head**-0.5, keys)
    shares = jax.nn.softmax(scores.astype(jnp.float32)).astype(values.dtype)
    return jnp.einsum("bkgs,bksh->bkgh", shares, values).reshape(batch, 1, -1)


def _kernel(query: Array, device: Any) -> Literal["cudnn"] | None:
    """Unless it is asked for cuDNN's fused kernel, JAX keeps every score in memory."""
    if not device or device.platform != "gpu" or query.dtype == jnp.float32:
        return None
    generation, head = int(device.compute_capability.split(".")[0]), query.shape[-1]
    widest_head = 256 if generation == 9 else 128  # only Hopper has wider kernels for training
    return "cudnn" if generation >= 8 and head % 8 == 0 and head <= widest_head else None
