"""A GPU's memory under a session, as the driver counts it. ONNX Runtime gives no account."""

import os
from typing import final

import psutil

from workers.backends.onnxruntime.product import matrix_product
from workers.backends.onnxruntime.provider import Provider
from workers.backends.tensors import RandomTensor
from workers.devices.base import MemoryMeter
from workers.devices.nvml import find_gpu, memory_of

_SLACK_BYTES = 2**28  # so that the measured peak, and not a refusal, decides near the limit


@final
class ArenaMemory(MemoryMeter):
    """A session's arena never shrinks, so what it holds is its peak."""

    def __init__(self, provider: Provider, limit_bytes: int) -> None:
        self._gpu = find_gpu(os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
        # CUDA's context and libraries are the idle framework's.
        small = RandomTensor("small", (8, 8))
        matrix_product(provider, small, small, "fp32").run()
        self._idle_bytes = self._used_bytes()
        provider.most_gpu_bytes = limit_bytes + _SLACK_BYTES

    def peak_bytes(self) -> int:
        return max(0, self._used_bytes() - self._idle_bytes)

    def _used_bytes(self) -> int:
        return int((memory_of(self._gpu) or psutil.virtual_memory()).used)
