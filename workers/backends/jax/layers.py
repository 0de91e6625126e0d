"""A graph's layers in `jax.numpy` and `jax.lax`, with images channels last."""

from functools import partial
from typing import Any
from zlib import crc32

import jax
import jax.numpy as jnp
from jax import Array, lax

from workers.backends import formulas
from workers.backends.jax.attention import attention, self_attention
from workers.backends.jax.experts import gated_silu, mix_experts
from workers.models import ops
from workers.models.graph import Layer

_LAYOUT: Any = {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}


def apply_layer(
    key: Array | None,
    layer: Layer,
    weights: dict[str, Array],
    inputs: list[Array],
    device: Any = None,
) -> Any:
    """`key` seeds dropout, and is None in `forward` mode. `device` decides some kernels."""
    tensor = inputs[0]
    match op := layer.op:
        case ops.Conv() | ops.Deconv():
            images = _convolve(op, tensor, weights["weight"])
            return images + weights["bias"] if op.bias else images
        case ops.Attention():
            query, keys, values = (part.reshape(*part.shape[:2], op.heads, -1) for part in inputs)
            return attention(query, keys, values, op.causal, device)
        case ops.SelfAttention():
            return self_attention(op, tensor, None, device)[0]
        case ops.GatedSiLU():
            return gated_silu(tensor)
        case ops.Experts():
            return mix_experts(op, tensor, weights, device)
        case ops.LastPosition():
            return tensor[:, -1:]
        case ops.Embedding():
            return weights["weight"][tensor]
        case ops.BatchNorm() if key is None:
            return _scaled(tensor, weights["running_mean"], weights["running_var"], weights)
        case ops.BatchNorm():
            return _normalized(tensor, (0, 1, 2), weights)
        case ops.LayerNorm():
            return _normalized(tensor, (-1,), weights)
        case ops.RMSNorm():
            exact = tensor.astype(jnp.float32)
            scale = lax.rsqrt((exact * exact).mean(-1, keepdims=True) + ops.NORM_EPSILON)
            return (exact * scale).astype(tensor.dtype) * weights["weight"]
        case ops.LocalResponseNorm():
            window = 1, 1, 1, op.size
            squares = lax.reduce_window(tensor * tensor, 0.0, lax.add, window, (1,) * 4, "SAME")
            return tensor * (1 + op.alpha / op.size * squares) ** -op.beta
        case ops.MaxPool():
            return _pool(tensor, -jnp.inf, lax.max, op.kernel, op.stride, op.padding)
        case ops.AveragePool():
            return _pool(tensor, 0.0, lax.add, op.kernel, op.stride, 0) / op.kernel**2
        case ops.Mean():
            return tensor.mean(tuple(range(1, tensor.ndim - 1)))
        case ops.Dropout():
            if key is None:
                return tensor
            layer_key = jax.random.fold_in(key, crc32(layer.name.encode()))
            kept = jax.random.bernoulli(layer_key, 1 - op.rate, tensor.shape)
            return jnp.where(kept, tensor / (1 - op.rate), 0)
        case ops.Flatten():
            return tensor.transpose(0, 3, 1, 2).reshape(len(tensor), -1)
        case ops.Unflatten():
            return tensor.reshape(len(tensor), -1, op.side, op.side).transpose(0, 2, 3, 1)
        case ops.Upsample():
            return tensor.repeat(2, axis=1).repeat(2, axis=2)
    return formulas.apply_layer(PRIMITIVES, layer, weights, inputs)


def _linear(tensor: Array, weight: Array, bias: Array | None, transposed: bool) -> Array:
    product = tensor @ (weight.T if transposed else weight)
    return product if bias is None else product + bias


def _scan(cell: formulas.Cell, initial: list[Array], sequences: Array, reverse: bool) -> Array:
    def step(state: list[Array], projected: Array) -> tuple[list[Array], Array]:
        state = cell(state, projected)
        return state, state[0]

    return lax.scan(step, initial, sequences.swapaxes(0, 1), reverse=reverse)[1].swapaxes(0, 1)


_ACTIVATIONS: dict[str, Any] = {
    "relu": jax.nn.relu,
    "leaky_relu": partial(jax.nn.leaky_relu, negative_slope=ops.LEAK),
    "clipped_relu": lambda tensor: jnp.minimum(jax.nn.relu(tensor), ops.CLIP),
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
}
PRIMITIVES = formulas.Primitives(jnp, _ACTIVATIONS, jnp.concatenate, _linear, _scan)


def _convolve(op: ops.Conv | ops.Deconv, images: Array, weight: Array) -> Array:
    if isinstance(op, ops.Deconv):
        edge = op.kernel - 1 - op.padding
        padding = [(edge, edge + op.output_padding)] * 2
        return lax.conv_transpose(images, weight, (2, 2), padding, transpose_kernel=True, **_LAYOUT)
    strides, padding = (op.stride,) * 2, [(op.padding, op.padding)] * 2
    return lax.conv_general_dilated(
        images, weight, strides, padding, feature_group_count=op.groups, **_LAYOUT
    )


def _normalized(tensor: Array, axes: tuple[int, ...], weights: dict[str, Array]) -> Array:
    """Normalize with statistics that are taken in one pass and in float32, as Flax's are."""
    exact = tensor.astype(jnp.float32)
    mean = exact.mean(axes, keepdims=True)
    variance = jnp.maximum(0, (exact * exact).mean(axes, keepdims=True) - mean * mean)
    return _scaled(exact, mean, variance, weights).astype(tensor.dtype)


def _scaled(tensor: Array, mean: Array, variance: Array, weights: dict[str, Array]) -> Array:
    centred, scale = tensor - mean, lax.rsqrt(variance + ops.NORM_EPSILON) * weights["weight"]
    return centred * scale + weights["bias"]


def _pool(images: Array, start: float, combine: Any, kernel: int, stride: int, padding: int) -> Any:
    edges = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
    window, strides = (1, kernel, kernel, 1), (1, stride, stride, 1)
    return lax.reduce_window(images, start, combine, window, strides, edges)
