"""`memory_format` for a module that has no graph."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from workers.errors import Unsupported
from workers.libraries import library_of
from workers.models.method import ONEDNN_BLOCK, advises_channels_last
from workers.workload import Workload

_FORMATS = {"channels_last": torch.channels_last, "channels_first": torch.contiguous_format}


def choose_format(module: nn.Module, workload: Workload, device_type: str) -> str | None:
    """Return the format to convert to, or None to leave the module as it is written."""
    crashes = device_type == "cpu" and workload.has_gradients and _overruns_onednn(module)
    if crashes and workload.memory_format == "channels_last":
        raise Unsupported(
            f"the gradient of a strided 1×1 convolution with under {ONEDNN_BLOCK} channels "
            "crashes oneDNN in `channels_last`"
        )
    if workload.memory_format or not library_of(workload.model):
        return workload.memory_format
    last = advises_channels_last(device_type, workload.precision) and not crashes
    return "channels_last" if last else "channels_first"


def convert(module: nn.Module, inputs: Any, memory_format: str) -> Any:
    """Convert the kernels, and return the converted inputs.

    `module.to` would also reorder a cache or a mask of four dimensions, and fail on five.
    """

    def converted(tensor: Tensor) -> Tensor:
        if tensor.ndim != 4:
            return tensor
        # `to` and `contiguous` may keep the strides of one channel, which then decide the format.
        return torch.empty_like(tensor, memory_format=_FORMATS[memory_format]).copy_(
            tensor.detach()
        )

    for weight in module.parameters():
        if weight.ndim == 4:
            weight.data = converted(weight.data)
    return tree_map_only(
        Tensor, lambda tensor: converted(tensor).requires_grad_(tensor.requires_grad), inputs
    )


def _overruns_onednn(module: nn.Module) -> bool:
    return any(
        layer.kernel_size == (1, 1)
        and layer.stride != (1, 1)
        and min(layer.in_channels, layer.out_channels) < ONEDNN_BLOCK * layer.groups
        for layer in module.modules()
        if isinstance(layer, nn.Conv2d)
    )
