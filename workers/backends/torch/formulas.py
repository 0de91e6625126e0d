"""The multiply-adds of each of torch's operations, from its arguments and its result."""

import re
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

# Given the positional arguments and the result, it returns a factor and the multiply-adds.
Formula = Callable[[Sequence[Any], Any], tuple[Tensor, int]]

# Operations that multiply matrices. Without a formula, one of these leaves the count empty.
_PRODUCTS = re.compile(
    r"rnn|lstm|gru|attention|transformer|^(?!_?upsample).*linear|conv(?!ert)|mm(_|$)|matmul|cdist"
    r"|fft|linalg_(?!.*norm|cross)"
)
_GATES_ALONE = re.compile(r"_thnn_fused_|_cudnn_rnn_flatten_weight")
_OWN_NAMESPACES = ("aten", "prim", "prims", "profiler")


def may_multiply(operation: Any) -> bool:
    """Return whether an operation that has no formula might have FLOPs."""
    name = operation.overloadpacket.__name__
    is_product = _PRODUCTS.search(name) and not _GATES_ALONE.match(name)
    return bool(is_product) or operation.namespace not in _OWN_NAMESPACES


def _product(first: int) -> Formula:
    """Return the formula for matrices, batches of them or vectors, from the argument `first` on."""

    def formula(args: Sequence[Any], result: Any) -> tuple[Tensor, int]:
        left, right = args[first : first + 2]
        return left, left.numel() * (right.shape[-1] if right.ndim > 1 else 1)

    return formula


def _packed_product(args: Sequence[Any], result: Tensor) -> tuple[Tensor, int]:
    return args[0], args[0].numel() * result.shape[-1]


def _outer_product(args: Sequence[Any], result: Tensor) -> tuple[Tensor, int]:
    return args[1], result.numel()


def _grouped_product(args: Sequence[Any], result: Tensor) -> tuple[Tensor, int]:
    """Offsets part a matrix into groups, so each of its rows meets one expert alone."""
    left, right = args[:2]
    if left.ndim == 3 and right.ndim == 2:
        return left, left.shape[1] * right.numel()
    return left, left.numel() * right.shape[-1]


def _grouped_gradients(args: Sequence[Any], result: Any) -> tuple[Tensor, int]:
    factor, multiply_adds = _grouped_product(args, result)
    return factor, 2 * multiply_adds


def _trilinear(args: Sequence[Any], result: Tensor) -> tuple[Tensor, int]:
    """This is `nn.Bilinear`, and each of its gradients."""
    shapes = [list(factor.shape) for factor in args[:3]]
    for shape, new_dimensions in zip(shapes, args[3:6], strict=True):
        for dimension in sorted(new_dimensions):
            shape.insert(dimension, 1)
    return args[0], prod(torch.broadcast_shapes(*shapes))


def _convolved(inputs: Tensor, weight: Tensor, outputs: Tensor, transposed: bool) -> int:
    """The weight's shape already allows for groups."""
    return (inputs if transposed else outputs).numel() * prod(weight.shape[1:])


def _convolution(args: Sequence[Any], result: Tensor) -> tuple[Tensor, int]:
    return args[0], _convolved(args[0], args[1], result, transposed=args[6])


def _convolution_gradients(args: Sequence[Any], result: Any) -> tuple[Tensor, int]:
    outputs, inputs, weight = args[:3]
    of_inputs, of_weight, _ = args[10]
    return inputs, (of_inputs + of_weight) * _convolved(inputs, weight, outputs, transposed=args[7])


_NAMES: dict[Formula, str] = {
    _product(0): "mm bmm mv dot vdot _int_mm _scaled_mm _scaled_mm_v2",
    _product(1): "addmm addmm_ baddbmm baddbmm_ addbmm addbmm_ addmv addmv_ _addmm_activation",
    _packed_product: "_weight_int8pack_mm _weight_int4pack_mm _weight_int4pack_mm_for_cpu",
    _outer_product: "addr addr_",
    _grouped_product: "_grouped_mm _scaled_grouped_mm grouped_mm_fallback",
    _grouped_gradients: "grouped_mm_fallback_backward",  # transformers', on older GPUs
    _trilinear: "_trilinear",
    _convolution: "convolution _convolution",
    _convolution_gradients: "convolution_backward",
}
FORMULAS = {name: formula for formula, names in _NAMES.items() for name in names.split()}
