"""Random weights for a library's model: known to fit before they exist, and quick to draw."""

from collections.abc import Callable
from typing import Any, TypeVar, final

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils._python_dispatch import TorchDispatchMode

from workers.errors import OverLimit
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload

M = TypeVar("M", bound=nn.Module)

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_DRAWS = (torch.ops.aten.normal_.default, torch.ops.aten.uniform_.default)
_PERIOD = 16_381  # a prime, so that a matrix's rows differ
_LEARNED_SCALE = 0.2
_LEAST_VARIANCE = 0.01  # of the layer's mean. Two examples may agree by chance


@final
class QuickDraws(TorchDispatchMode):
    """Repeats a CPU's random numbers through a large tensor, since drawing all takes seconds."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func not in _DRAWS:
            return func(*args, **kwargs)
        tensor, *settings = args
        if tensor.is_meta:
            return tensor
        if not (tensor.is_cpu and tensor.is_contiguous() and tensor.numel() > _PERIOD):
            return func(*args, **kwargs)
        values, rest = tensor.detach().view(-1), tensor.numel() % _PERIOD
        periods = values[rest:].view(-1, _PERIOD)
        periods[1:] = func(periods[0], *settings, **kwargs)
        values[:rest] = periods[0, _PERIOD - rest :]
        return tensor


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
