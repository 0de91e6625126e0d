"""A GPU's memory, as torch's allocator counts it."""

from collections.abc import Callable
from typing import final

import torch

from workers.devices.base import MemoryMeter

_SLACK_BYTES = 2**28  # the allocator's limit counts its blocks, and the peak only their tensors


def release_cuda_memory() -> bool:
    """Give the allocator's memory back to the driver, and return whether none is left."""
    torch._C._cuda_clearCublasWorkspaces()  # or the next point's peak would count them
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved() == 0


@final
class CudaMemory(MemoryMeter):
    def __init__(self, limit_bytes: int, unseen_bytes: Callable[[], int]) -> None:
        """`unseen_bytes` gives what the step uses beyond the allocator's peak."""
        self._limit_bytes = limit_bytes
        self._unseen_bytes = unseen_bytes

    def guard(self, extra_bytes: int = 0) -> None:
        total = torch.cuda.get_device_properties(0).total_memory
        allowed = self._limit_bytes + extra_bytes + _SLACK_BYTES
        torch.cuda.set_per_process_memory_fraction(min(1.0, allowed / total))

    def reset_peak(self) -> None:
        torch.cuda.reset_peak_memory_stats()

    def peak_bytes(self) -> int:
        return torch.cuda.max_memory_allocated() + self._unseen_bytes()
