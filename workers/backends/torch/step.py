"""The training loop's body, which a lowered graph and a user's module share."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch._dynamo.utils import counters
from torch.utils._pytree import tree_leaves, tree_map_only

from workers.backends.base import Step
from workers.backends.tensors import Array
from workers.backends.torch.cells import keep_cells_in_bf16
from workers.backends.torch.counting import count_step
from workers.backends.torch.cuda_graph import CapturedStep
from workers.backends.torch.memory import CudaMemory
from workers.backends.torch.optimizers import new_optimizer
from workers.backends.torch.quantize import check_quantized, quantize, quantized_note
from workers.backends.torch.tensors import magnitudes, tensors_in
from workers.backends.user_model import arrays_in, call_with
from workers.devices.base import MemoryMeter
from workers.errors import Unsupported
from workers.host import host
from workers.libraries import library_of
from workers.outcomes import Counts
from workers.workload import Workload

DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.half}


class TorchStep(Step):
    module: nn.Module

    def __init__(self, workload: Workload, device: torch.device, as_written: bool = False) -> None:
        self.workload = workload
        self.device = device
        self._fused = not as_written
        self._stored_dtype = DTYPES[workload.stored_precision]
        self.precision: Callable[[], Any] = nullcontext
        if workload.element_bytes == 2 and (as_written or workload.stored_bytes == 4):
            dtype, caches_casts = DTYPES[workload.precision], not workload.cuda_graphs
            self.precision = partial(torch.autocast, device.type, dtype, cache_enabled=caches_casts)
        if workload.cuda_graphs and device.type != "cuda":
            raise Unsupported("`cuda_graphs` needs a GPU")
        self.compiles_when_first_run = workload.compile or workload.cuda_graphs
        self._captured: CapturedStep | None = None
        self._result: Any = None
        self._quantized_params = 0  # that were trainable as the model was written

    @abstractmethod
    def _allocate(self) -> tuple[Any, Any]:
        """Give `module` its weights, and return the inputs and targets, all on the device.

        A module that is to be quantized may stay on the host.
        """

    @abstractmethod
    def loss(self, outputs: Any) -> Tensor: ...

    def load(self) -> None:
        workload = self.workload
        self.inputs, self._targets = batch = self._allocate()
        if workload.weights == "int8":
            self._quantize()
        if workload.weights == "int8" or library_of(workload.model):
            host.idle_bytes()  # gives back what we freed, which would count in the step's peak
        if workload.infeed == "host":
            self._host_batch = tree_map_only(Tensor, Tensor.cpu, batch)
            if workload.cuda_graphs:
                self.feed()  # an expanded input could not be written to
        self.module.train(workload.has_gradients)
        autocasts = self.precision is not nullcontext
        if self.device.type == "cuda" and workload.precision == "bf16" and autocasts:
            keep_cells_in_bf16(self.module)
        self._graphs_before = _compiled_graphs()
        self._forward = torch.compile(self.module) if workload.compile else self.module
        self.optimizer = self.new_optimizer(self.trained().values())
        self.wait()

    def _quantize(self) -> None:
        params = self._params()
        quantize(self.module, self.device)
        check_quantized(self.module)
        self.module.to(self.device)
        self._quantized_params = params - self._params()

    def new_optimizer(self, weights: Iterable[Tensor]) -> torch.optim.Optimizer | None:
        kind = self.workload.optimizer
        return (
            new_optimizer(kind, weights, self._fused, self.workload.cuda_graphs) if kind else None
        )

    def check_compiled(self) -> None:
        if self.workload.compile and _compiled_graphs() == self._graphs_before:
            raise Unsupported("torch.compile compiled nothing of it, so it would have run eagerly")

    def feed(self) -> None:
        # A loader assembles a GPU's batches in pinned memory, which is copied at full speed.
        assemble = Tensor.pin_memory if self.device.type == "cuda" else Tensor.clone
        if not self._captured:
            self.inputs, self._targets = tree_map_only(
                Tensor, lambda tensor: assemble(tensor).to(self.device), self._host_batch
            )
            return
        places = tree_leaves((self.inputs, self._targets))  # a graph reads fixed addresses
        for place, values in zip(places, tree_leaves(self._host_batch), strict=True):
            if isinstance(place, Tensor):
                place.detach().copy_(assemble(values))

    def run(self) -> None:
        if not self.workload.cuda_graphs:
            self._run_eagerly()
            return
        self._captured = self._captured or CapturedStep(self._run_eagerly, self._drop_outputs)
        self._captured.replay()

    def _run_eagerly(self) -> None:
        try:
            self._run_forward()
        except NotImplementedError as error:
            if self.workload.weights == "int8" and "Int8Tensor" in str(error):
                raise Unsupported(
                    "it uses a linear layer's weight in a way that torchao's int8 does not allow"
                ) from error
            raise
        self._run_backward()
        if self.optimizer:
            self.optimizer.step()

    def _drop_outputs(self) -> None:
        self._result = None
        self.module.zero_grad()

    def _run_forward(self) -> None:
        if not self.workload.has_gradients:
            self._result = None  # or two steps' outputs would be held at once
            with torch.inference_mode(), self.precision():
                self._result = call_with(self._forward, self.inputs)
            return
        (self.optimizer or self.module).zero_grad()
        with self.precision():
            self._result = self.loss(call_with(self._forward, self.inputs))

    def _run_backward(self) -> None:
        if self.workload.has_gradients:
            self._result.backward()

    def wait(self) -> None:
        torch.get_device_module(self.device).synchronize()

    def held_bytes(self) -> int:
        weights = [*self.module.parameters(), *self.module.buffers()]
        state = list(self.optimizer.state.values()) if self.optimizer else []
        held = weights, [weight.grad for weight in weights], state, self.inputs, self._targets
        tensors = tensors_in((held, self._result))
        return sum(tensor.nbytes for tensor in tensors if not tensor.is_sparse)

    def result_is_finite(self) -> bool:
        return all(map(math.isfinite, magnitudes(filter(Tensor.numel, floats_in(self._result)))))

    def weight_magnitudes(self) -> dict[str, float]:
        trained = self.trained().items()
        named = {name: part for name, part in trained if part.numel() and not part.is_complex()}
        return dict(zip(named, magnitudes(named.values()), strict=True))

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        if self.device.type != "cuda":
            return None
        return CudaMemory(limit_bytes, lambda: self._captured.unseen_bytes if self._captured else 0)

    def count(self) -> Counts:
        """The result and the gradients mean nothing afterwards, until the next step."""
        self._drop_outputs()
        self._captured = None  # its pool makes room for the step that is counted
        # The counter does not see into compiled code.
        compiled, self._forward = self._forward, self.module
        counts = count_step(
            self._run_forward, self._run_backward, self.module, self.inputs, self.workload
        )
        self._forward = compiled
        if self.workload.weights == "int8":
            counts = counts.with_notes(quantized_note(self.module), counts.note)
            counts = counts._replace(weights="int8")
        return counts._replace(params=self._params())

    def _params(self) -> int:
        return self._quantized_params + sum(weight.numel() for weight in self.trained().values())

    def profile(self, steps: int) -> dict[str, float]:
        if self.workload.cuda_graphs:
            raise Unsupported("a CUDA graph is replayed whole, so it has no operations to time")
        with torch.profiler.profile() as profiler:
            for _ in range(steps):
                self.run()
            self.wait()
        times: Counter[str] = Counter()
        for event in profiler.events():
            if self.device.type == "cpu":
                times[_operation(event)] += event.self_cpu_time_total
            elif event.device_type.name == "CPU":  # each carries the time of its own kernels
                times[_operation(event)] += event.self_device_time_total
        return dict(times)

    def trained(self) -> dict[str, Tensor]:
        weights = self.module.named_parameters()
        return {name: weight for name, weight in weights if weight.requires_grad}


def as_array(tensor: Tensor) -> Array:
    return tensor.float().numpy(force=True)


def floats_in(tree: Any) -> list[Tensor]:
    return [tensor for tensor in arrays_in(tree, Tensor) if tensor.is_floating_point()]


def _operation(event: Any) -> str:
    """Name an event and those around it, so that a product in a cell can count as the cell's."""
    names = []
    while event:
        names.append(event.name)
        event = event.cpu_parent
    return " in ".join(names)


def _compiled_graphs() -> int:
    """Dynamo counts a graph here once Inductor has compiled it, or found it in the cache."""
    return int(counters["stats"]["unique_graphs"])
