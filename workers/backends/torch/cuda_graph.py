"""`cuda_graphs`: a whole step that is captured once, and then replayed."""

import gc
from collections.abc import Callable
from typing import final

import torch

from workers.errors import Unsupported

_WARM_UP_STEPS = 3  # for compiling, autotuning and the optimizer's state, which no capture allows


@final
class CapturedStep:
    def __init__(self, run: Callable[[], None], drop_outputs: Callable[[], None]) -> None:
        """`drop_outputs` frees a step's result and gradients, so that the graph makes its own."""
        # Autograd and cuBLAS remember the stream, so one serves for the warm-up and the capture.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_STEPS):
                run()
        stream.synchronize()
        drop_outputs()
        gc.collect()  # the capture begins by giving free memory back, and cannot do so later

        self._graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(self._graph, stream=stream):
                run()
        except RuntimeError as error:
            raise _explained(error) from error
        self.replay = self._graph.replay
        # A replay allocates nothing. Its tensors lie where the allocator counts the pool as free.
        self.unseen_bytes: int = sum(
            segment["total_size"] - segment["allocated_size"]
            for segment in torch.cuda.memory_snapshot()
            if tuple(segment["segment_pool_id"]) == tuple(self._graph.pool())
        )


def _explained(error: BaseException) -> Exception:
    """Ending a spoilt capture raises an error of its own, which hides the first."""
    while isinstance(error.__context__, RuntimeError):
        error = error.__context__
    cause = str(error).strip().partition("\n")[0]
    if isinstance(error, torch.OutOfMemoryError):
        return MemoryError(cause)
    return Unsupported(f"it cannot be captured as a CUDA graph: {cause}")
