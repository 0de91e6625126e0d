"""The FLOPs of a traced function's products. XLA's own count takes a loop's body only once."""

from math import prod
from typing import Any

from jax.extend.core import jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr

_OPAQUE = ("pallas_call", "ffi_call", "ragged_dot", "scaled_matmul", "callback")


class _Unknown(Exception):
    pass


def count_flops(closed_jaxpr: Any) -> int | None:
    """None where the count depends on the data, or on code that cannot be seen."""
    jaxpr = closed_jaxpr.jaxpr
    needed, _ = dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))
    try:
        return 2 * _multiply_adds(needed)
    except _Unknown:
        return None


def _multiply_adds(jaxpr: Any) -> int:
    total = 0
    for equation in jaxpr.eqns:
        name, params = equation.primitive.name, equation.params
        shapes = [getattr(each.aval, "shape", ()) for each in (*equation.invars, *equation.outvars)]
        inner = sum(map(_multiply_adds, jaxprs_in_params(params)))
        if any(word in name for word in _OPAQUE) or (inner and name in ("while", "cond")):
            raise _Unknown
        total += inner * params["length"] if name == "scan" else inner
        if name == "dot_general":
            (contracted, _), _ = params["dimension_numbers"]
            total += prod(shapes[-1]) * prod(shapes[0][axis] for axis in contracted)
        elif name == "conv_general_dilated":
            total += _convolution(params, *shapes)
    return total


def _convolution(params: Any, image: Any, kernel: Any, output: Any) -> int:
    image_axes, kernel_axes, output_axes = params["dimension_numbers"]
    window = prod(kernel) // kernel[kernel_axes[0]]
    if prod(params["lhs_dilation"]) == 1:
        return int(prod(output) * window)
    # A transposed one: each real pixel meets the whole window, and the zeros between are no work.
    sides = [image[axis] for axis in image_axes[2:]]
    gaps = zip(sides, params["lhs_dilation"], strict=True)
    positions = prod(output[axis] for axis in output_axes[2:])
    if positions < prod((side - 1) * gap + 1 for side, gap in gaps):
        window = kernel[kernel_axes[1]] * positions  # in its weights' gradient, that is the output
    return int(output[output_axes[0]] * output[output_axes[1]] * prod(sides) * window)
