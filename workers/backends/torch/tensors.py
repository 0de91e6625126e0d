"""Random tensors that are drawn on their device, and checked there."""

from collections.abc import Iterable
from math import prod

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from workers.backends.tensors import RandomTensor, below, draw_on_host, random_bits
from workers.backends.user_model import arrays_in

_DRAWN_AT_ONCE = 2**23  # the temporary tensors of a part then take about 128 MiB


def fill(tensor: Tensor, random_tensor: RandomTensor) -> Tensor:
    """Give a tensor of the noise's shape its values, whatever its type and layout."""
    if tensor.is_cpu:  # torch's temporary tensors would change how malloc serves the step
        return tensor.copy_(torch.from_numpy(draw_on_host(random_tensor)))
    return fill_on_device(tensor, random_tensor)


def fill_on_device(tensor: Tensor, random_tensor: RandomTensor) -> Tensor:
    row = prod(random_tensor.shape[1:])
    rows = max(1, _DRAWN_AT_ONCE // row)
    for first in range(0, len(tensor), rows):
        part = tensor[first : first + rows]
        positions = torch.arange(first * row, first * row + part.numel(), device=tensor.device)
        bits = random_bits(positions.int(), random_tensor.seed).view(part.shape)
        part.copy_(
            below(random_tensor.bound, bits)
            if random_tensor.bound
            else bits * random_tensor.scale + random_tensor.mean
        )
    return tensor


def magnitudes(tensors: Iterable[Tensor]) -> list[float]:
    """Return each tensor's largest absolute value, or NaN, with no copy that might not fit."""
    ends = [end for tensor in tensors for end in tensor.detach().aminmax()]
    return torch.stack(ends).view(-1, 2).abs().amax(1).tolist() if ends else []


def plain_parts(tensor: Tensor) -> list[Tensor]:
    """Return the tensors that hold its memory, such as a quantized one's integers and scales."""
    if not is_traceable_wrapper_subclass(tensor):
        return [tensor]
    names, _ = tensor.__tensor_flatten__()
    return [part for name in names for part in plain_parts(getattr(tensor, name))]


def tensors_in(tree: object) -> list[Tensor]:
    return [part for tensor in arrays_in(tree, Tensor) for part in plain_parts(tensor)]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
