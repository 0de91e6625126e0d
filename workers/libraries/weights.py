"""Random weights for a library's model: known to fit before they exist, and quick to draw."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, final
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from workers.errors import OverLimit
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload

M = TypeVar("M", bound=nn.Module)

_DRAWS = (torch.ops.aten.normal_.default, torch.ops.aten.uniform_.default)
_PERIOD = 16_381  # a prime, so that a matrix's rows differ
_LEARNED_SCALE = 0.2
_LEAST_VARIANCE = 0.01  # of the layer's mean. Two examples may agree by chance


class _Draw(NamedTuple):
    dtype: torch.dtype
    fill: Callable[[Tensor], Tensor]


@final
class QuickDraws(TorchDispatchMode):
    """Fills a CPU's large tensors by repeating a few random numbers, since all would take seconds.

    A draw waits until its tensor is used, because a library draws most weights twice, and drops
    some of them when it ties them to others.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._waiting: WeakKeyDictionary[UntypedStorage, _Draw] = WeakKeyDictionary()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _DRAWS and (args[0].is_meta or _is_large_on_cpu(args[0])):
            tensor, *settings = args
            if not tensor.is_meta:
                draw = _Draw(tensor.dtype, lambda part: func(part, *settings, **kwargs))
                self._waiting[tensor.untyped_storage()] = draw
            return tensor
        if self._waiting and not func.is_view:
            for operand in tree_leaves((args, kwargs)):
                if isinstance(operand, Tensor) and not operand.is_sparse:
                    self._draw(operand.untyped_storage())
        return func(*args, **kwargs)

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)  # type: ignore[no-untyped-call]
        for storage in list(self._waiting):
            self._draw(storage)

    def _draw(self, storage: UntypedStorage) -> None:
        if draw := self._waiting.pop(storage, None):
            values = torch.empty(0, dtype=draw.dtype, device="cpu").set_(storage)
            rest = len(values) % _PERIOD
            periods = values[rest:].view(-1, _PERIOD)
            periods[1:] = draw.fill(periods[0])
            values[:rest] = periods[0, _PERIOD - rest :]


def _is_large_on_cpu(tensor: Tensor) -> bool:
    is_whole = tensor.nbytes == tensor.untyped_storage().nbytes()
    return tensor.is_cpu and is_whole and tensor.numel() > _PERIOD


def without_memory(build: Callable[[], M]) -> M:
    """Return the module with shapes in place of tensors."""
    with torch.device("meta"), QuickDraws():
        return build()


def check_fits(module: nn.Module, workload: Workload, limit_bytes: int) -> None:
    """Raise `OverLimit` if the weights, with their gradients and state, pass the limit."""
    weights = list(module.parameters())
    params = sum(weight.numel() for weight in weights)
    held_bytes = params * (1 if workload.weights == "int8" else workload.stored_bytes)
    if workload.has_gradients:
        trained = sum(weight.numel() for weight in weights if weight.requires_grad)
        copies = 1 + STATE_TENSORS[workload.optimizer or "sgd"]
        held_bytes += copies * trained * workload.stored_bytes
    if held_bytes > limit_bytes:
        state = " and their state" if workload.has_gradients else ""
        raise OverLimit(
            f"its {params:,} parameters{state} alone take {held_bytes / 2**20:,.0f} MiB, "
            "so it was not built"
        )


def settle_batch_norms(module: nn.Module, run: Callable[[], object] | None) -> None:
    """Make batch norms act as trained ones do. `run` passes two examples, for their statistics.

    Fresh ones switch residual branches off, and in inference they do not normalize. The values
    then overflow, or fade into zeros and denormals, which run at other speeds.
    """
    norms = [layer for layer in module.modules() if isinstance(layer, _BatchNorm)]
    with torch.no_grad():
        for norm in norms:
            if norm.affine and not norm.weight.any():
                norm.weight.fill_(_LEARNED_SCALE)
        norms = [norm for norm in norms if norm.track_running_stats]
        if not (norms and run):
            return
        module.eval()
        for norm in norms:
            norm.train().momentum = 1.0
        run()
        module.eval()
        for norm in norms:
            variances: Tensor = norm.running_var  # type: ignore[assignment]
            variances.clamp_(min=_LEAST_VARIANCE * variances.mean())
