"""Attention and recurrent layers, counted where they are called.

Each device picks its own kernel for them. Some kernels hide their products, and others compute
masked scores or compute scores twice, so a count of kernels would depend on the device.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, final

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode, redispatch_function

from workers.backends.torch.flops import FlopCounter
from workers.backends.user_model import arrays_in

_ATTENTION = "scaled_dot_product_attention"
_CELLS = ("lstm", "gru", "rnn_tanh", "rnn_relu")
_CALLERS = ("multi_head_attention_forward", "backward")  # a mode is off inside what it passes on
_MASKED = -9000  # a score's bias below this masks it. Older models use -10,000 for infinity


@final
class FusedLayers(TorchFunctionMode):
    """Under any such mode, `nn.MultiheadAttention` and `nn.Transformer` leave their fast paths."""

    def __init__(self, counter: FlopCounter) -> None:
        super().__init__()
        self._counter = counter

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "").partition(".")[0]
        if name in _CALLERS:
            with self:
                return redispatch_function(func, types, args, kwargs)
        if name not in (_ATTENTION, *_CELLS):
            return func(*args, **kwargs)
        operands = arrays_in((args, kwargs), Tensor)
        if set(types) - {Tensor} or any(operand.is_nested for operand in operands):
            self._counter.uncounted = f"{name} on a special kind of tensor"
            return func(*args, **kwargs)
        if name == _ATTENTION and self._counter.skips:
            func = _zeros_for_attention
        with self._counter.paused(), torch.no_grad():
            result = func(*args, **kwargs)
            outputs = result if isinstance(result, tuple) else (result,)
            if name == _ATTENTION:
                forward, backward = _attention(result, *args, **kwargs)
            else:
                forward, backward = _cells(*args)
        self._counter.add(outputs[0].dtype, forward)
        if torch.is_grad_enabled() and any(operand.requires_grad for operand in operands):
            count = partial(self._count_backward, name, outputs[0].dtype, backward)
            outputs = _StandIn.apply(count, outputs, *operands)  # type: ignore[no-untyped-call]
        return outputs if isinstance(result, tuple) else outputs[0]

    def _count_backward(self, name: str, dtype: torch.dtype, multiply_adds: int) -> None:
        self._counter.add(dtype, multiply_adds)
        if not self._counter.in_backward:  # the model goes on to use these gradients
            self._counter.uncounted = f"a gradient of {name} in its forward pass"


@final
class _StandIn(torch.autograd.Function):
    """Joins outputs to their operands by a backward pass that only counts."""

    @staticmethod
    def forward(
        context: Any, count: Callable[[], None], outputs: Sequence[Tensor], *operands: Tensor
    ) -> tuple[Tensor, ...]:
        context.count = count
        context.zeros = [
            partial(torch.zeros, operand.shape, dtype=operand.dtype, device=operand.device)
            for operand in operands
        ]
        return tuple(output.clone() for output in outputs)  # a view could not be written to

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        context.count()
        wanted = zip(context.zeros, context.needs_input_grad[2:], strict=True)
        return None, None, *(zeros() if is_wanted else None for zeros, is_wanted in wanted)


def _zeros_for_attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> Tensor:
    batch, device = torch.broadcast_shapes(query.shape[:-3], key.shape[:-3]), query.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else query.dtype
    return query.new_zeros(*batch, *query.shape[-3:-1], value.shape[-1], dtype=dtype)


def _attention(
    output: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    **_: Any,
) -> tuple[int, int]:
    """Return the multiply-adds of the unmasked scores, forward and backward."""
    heads, queries, keys = prod(output.shape[:-2]), query.shape[-2], key.shape[-2]
    scores = heads * queries * keys
    if is_causal:
        side = min(queries, keys)
        scores = heads * (side * (side + 1) // 2 + (queries - side) * keys)
    elif attn_mask is not None and scores and not attn_mask.is_meta:
        unmasked = attn_mask > _MASKED if attn_mask.is_floating_point() else attn_mask
        scores = scores // unmasked.numel() * int(unmasked.count_nonzero())
    scoring, mixing = scores * query.shape[-1], scores * value.shape[-1]
    scores_learn = any(part is not None and part.requires_grad for part in (query, key, attn_mask))
    backward = scoring * (query.requires_grad + key.requires_grad)
    return scoring + mixing, backward + mixing * (scores_learn + value.requires_grad)


def _cells(inputs: Tensor, *args: Any) -> tuple[int, int]:
    """Return the multiply-adds of `torch.lstm` or its like, forward and backward."""
    is_packed = not isinstance(args[2], bool)
    first_state, weights, _, layers, _, _, bidirectional = args[is_packed:][:7]
    state_learns = any(state.requires_grad for state in arrays_in(first_state, Tensor))
    cells = (1 + bidirectional) * layers
    per_cell, steps = len(weights) // cells, prod(inputs.shape[:-1])
    forward = backward = 0
    for first in range(0, len(weights), per_cell):
        own = weights[first : first + per_cell]
        below = weights[: first - first % (len(weights) // layers)]
        input_learns = any(tensor.requires_grad for tensor in (inputs, *below))
        cell_learns = input_learns or state_learns or any(weight.requires_grad for weight in own)
        for index, matrix in enumerate(weight for weight in own if weight.ndim == 2):
            gradients = matrix.requires_grad + (cell_learns if index else input_learns)
            forward += steps * matrix.numel()
            backward += steps * matrix.numel() * gradients
    return forward, backward
