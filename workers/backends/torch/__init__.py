"""PyTorch: `torch.nn` modules, run eagerly or through `torch.compile`."""

import os
import tempfile
from importlib import import_module
from pathlib import Path
from typing import final

import torch
import torch._dynamo  # optimizers import it when first made, which would cost each round a second

from workers.backends.base import Backend, Call, Runnable, Step, UserModel
from workers.backends.tensors import RandomTensor
from workers.backends.torch.graph_step import GraphStep
from workers.backends.torch.memory import release_cuda_memory
from workers.backends.torch.step import DTYPES
from workers.backends.torch.tensors import fill
from workers.backends.torch.user_step import UserStep
from workers.errors import Unavailable
from workers.models.graph import Graph
from workers.workload import Workload


@final
class TorchBackend(Backend):
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        self._device = torch.device("cuda" if device_type == "gpu" else "cpu")
        self._wait = torch.get_device_module(self._device).synchronize
        self._has_compiled = self._has_captured = False
        self._cache = cache
        torch.set_num_threads(threads)
        if cache:
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache / "inductor")
            os.environ["TRITON_CACHE_DIR"] = str(cache / "inductor/triton")
        if device_type == "gpu":
            _start_cuda()

    def step(self, graph: Graph, workload: Workload) -> Step:
        self._configure(workload)
        return GraphStep(graph, workload, self._device)

    def user_step(self, model: UserModel, workload: Workload, as_written: bool = False) -> Step:
        self._configure(workload)
        return UserStep(model, workload, self._device, as_written)

    def _configure(self, workload: Workload) -> None:
        _allow_tf32(workload.precision)
        self._has_compiled |= workload.compile
        self._has_captured |= workload.cuda_graphs
        if workload.compile and self._cache:
            # Inductor precompiles its C++ headers, which takes seconds, into whatever is the
            # temporary folder when this module is imported.
            own_folder, tempfile.tempdir = tempfile.tempdir, str(self._cache)
            import_module("torch._inductor.codecache")
            tempfile.tempdir = own_folder

    def reset(self) -> bool:
        if self._has_compiled:  # Dynamo would take the next point for this one with other shapes
            return False
        if self._has_captured:  # its stream and the generator's state for graphs stay behind
            return False
        return self._device.type == "cpu" or release_cuda_memory()

    def matrix_product(self, left: RandomTensor, right: RandomTensor, precision: str) -> Runnable:
        _allow_tf32(precision)
        first, second = (
            fill(torch.empty(side.shape, dtype=DTYPES[precision], device=self._device), side)
            for side in (left, right)
        )
        out = first @ second
        return Call(lambda: torch.mm(first, second, out=out), self._wait)

    def stream(self, size: int) -> Runnable:
        return Call(torch.ones(size, device=self._device).neg_, self._wait)


BACKEND = TorchBackend


def _start_cuda() -> None:
    """Run a kernel, because `is_available` only counts GPUs: a build may lack this one's code."""
    try:
        torch.ones(1, device="cuda").item()
    except (RuntimeError, AssertionError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise Unavailable(
            f"torch {torch.__version__} cannot start CUDA ({reason}). "
            "A GPU before Turing, or a driver before 580, needs a CUDA 12 build"
        ) from None


def _allow_tf32(precision: str) -> None:
    """By default torch uses it for cuDNN's convolutions and cells, and not for products."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
