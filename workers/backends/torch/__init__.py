"""PyTorch: `torch.nn` modules, run eagerly or through `torch.compile`."""

from typing import final

import torch
import torch._dynamo  # optimizers import it when first made, which would cost each round a second

from workers.backends.base import Backend, Call, Runnable, Step, UserModel
from workers.backends.tensors import Array
from workers.backends.torch.step import DTYPES, GraphStep, UserStep
from workers.errors import Unavailable
from workers.models.graph import Graph
from workers.protocol import Workload


@final
class TorchBackend(Backend):
    def __init__(self, device_type: str, threads: int) -> None:
        if device_type == "gpu" and not torch.cuda.is_available():
            raise Unavailable(f"torch {torch.__version__} cannot start CUDA")
        self._device = torch.device("cuda" if device_type == "gpu" else "cpu")
        self._wait = torch.get_device_module(self._device).synchronize
        torch.set_num_threads(threads)

    def step(self, graph: Graph, workload: Workload) -> Step:
        _allow_tf32(workload.precision)
        return GraphStep(graph, workload, self._device)

    def user_step(self, model: UserModel, workload: Workload) -> Step:
        _allow_tf32(workload.precision)
        return UserStep(model, workload, self._device)

    def matrix_product(self, left: Array, right: Array, precision: str) -> Runnable:
        _allow_tf32(precision)
        a, b = (torch.tensor(side).to(self._device, DTYPES[precision]) for side in (left, right))
        out = a @ b
        return Call(lambda: torch.mm(a, b, out=out), self._wait)

    def stream(self, values: Array) -> Runnable:
        return Call(torch.tensor(values, device=self._device).neg_, self._wait)


BACKEND = TorchBackend


def _allow_tf32(precision: str) -> None:
    """By default torch uses it for cuDNN's convolutions and cells, and not for products."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
