"""A step's FLOPs, from watching its operations."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, final

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type

from workers.backends.products import MatmulFlops
from workers.backends.torch.formulas import FORMULAS, may_multiply
from workers.backends.torch.tensors import dtype_name

_aten = torch.ops.aten
_COSTLY = {
    operation.default
    for operation in (_aten.mm, _aten.addmm, _aten.bmm, _aten.baddbmm, _aten.convolution)
}


@final
class FlopCounter(TorchDispatchMode):
    """Counts a forward pass and, once `in_backward` is set, its backward pass.

    To save time, the backward pass's products give zeros. With `skips_forward` the forward pass's
    do too, which is right only for a model whose values do not decide how much work it does.
    """

    def __init__(self, skips_forward: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.in_backward = False
        self.has_recomputed = False
        self.uncounted: str | None = None
        self.by_memory_format: Counter[str] = Counter()  # the multiply-adds on images
        self._skips_forward = skips_forward
        self._flops: Counter[str] = Counter()
        self._paused = False

    @property
    def products(self) -> MatmulFlops:
        return MatmulFlops(self._flops, self.uncounted)

    @property
    def skips(self) -> bool:
        """Whether the present operation may give zeros in place of its result."""
        return self._skips_forward or (self.in_backward and not self._recomputes())

    def add(self, dtype: torch.dtype, multiply_adds: int) -> None:
        if not self._recomputes():
            self._flops[dtype_name(dtype)] += 2 * multiply_adds

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    def _recomputes(self) -> bool:
        """A checkpoint runs forward again with gradients on, and under hooks unless reentrant."""
        if not self.in_backward or torch._C._current_graph_task_id() < 0:
            return False
        hooks = torch._C._autograd._top_saved_tensors_default_hooks(True)
        return torch.is_grad_enabled() or hooks is not None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self._paused:
            return func(*args, **kwargs)
        if any(map(is_traceable_wrapper_subclass_type, types)):
            return NotImplemented  # such as a quantized tensor, whose own operations come next
        self.has_recomputed = self.has_recomputed or self._recomputes()
        formula, is_composite, is_unknown = _kind_of(func)
        if is_composite:  # these arrive whole in inference mode
            with self:
                return func.decompose(*args, **kwargs)
        if is_unknown:
            self.uncounted = str(func.overloadpacket)
        if not formula:
            return func(*args, **kwargs)
        if not all(_is_dense(value) for value in args if isinstance(value, Tensor)):
            self.uncounted = "a sparse or nested product"
            return func(*args, **kwargs)
        result = _zeros_for(func, args, kwargs) if self.skips else func(*args, **kwargs)
        factor, multiply_adds = formula(args, result)
        self.add(factor.dtype, multiply_adds)
        if func is _aten.convolution.default and result.ndim == 4:
            layout = "channels_first" if result.is_contiguous() else "channels_last"
            self.by_memory_format[layout] += multiply_adds
        return result


@cache
def _kind_of(operation: Any) -> tuple[Any, bool, bool]:
    """Return its formula, whether it is made of other operations, and whether it has neither."""
    if formula := FORMULAS.get(operation.overloadpacket.__name__):
        return formula, False, False
    is_composite = operation.namespace != "prim" and operation._can_decompose()
    return None, is_composite, not is_composite and may_multiply(operation)


def _is_dense(tensor: Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_nested


def _zeros_for(operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Return zeros in the shape of a costly operation's result, and any other's real result."""
    if operation is _aten.convolution_backward.default:
        outputs, inputs, weight = args[:3]
        return (
            torch.zeros_like(inputs),
            torch.zeros_like(weight),
            outputs.new_zeros(outputs.shape[1]),
        )
    if operation not in _COSTLY:
        return operation(*args, **kwargs)
    if operation is _aten.convolution.default:  # an empty batch has the shape, and takes no time
        return args[0].new_zeros(len(args[0]), *operation(args[0][:0], *args[1:]).shape[1:])
    left, right = args[-2:]
    return left.new_zeros(*left.shape[:-1], right.shape[-1])
