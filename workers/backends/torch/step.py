"""The training loop's body, around a lowered graph or a user's module."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, fx, nn
from torch.utils._pytree import tree_map_only

from workers.backends.base import Half, Step, UserModel
from workers.backends.tensors import Array, first_value, make_batch
from workers.backends.torch.codec import tensors_in
from workers.backends.torch.flops import count_flops
from workers.backends.torch.half import TorchHalf
from workers.backends.torch.layered import Pieces, time_layers
from workers.backends.torch.layers import lower, tensors_of
from workers.backends.torch.memory import CudaMemory
from workers.backends.torch.program import Program, export_program
from workers.backends.user_model import unpack_user_model
from workers.devices.base import MemoryMeter
from workers.models import optimizers
from workers.models.graph import Graph
from workers.protocol import Counts, LayerTimes, Leg, Workload

DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.half}


class _TorchStep(Step):
    _module: nn.Module

    def __init__(self, workload: Workload, device: torch.device) -> None:
        self._workload = workload
        self._device = device
        self._precision: Callable[[], Any] = nullcontext
        if workload.element_bytes == 2:
            self._precision = partial(torch.autocast, device.type, DTYPES[workload.precision])
        self.compiles_when_first_run = workload.compile

    @abstractmethod
    def _allocate(self) -> tuple[Any, Any]:
        """Give `_module` its weights on the device, and return inputs and targets on the host."""

    @abstractmethod
    def _loss(self, outputs: Any) -> Tensor: ...

    @abstractmethod
    def _program(self) -> Program: ...

    def load(self) -> None:
        batch = self._allocate()
        self._host_batch = batch if self._workload.infeed == "host" else None
        self._inputs, self._targets = tree_map_only(Tensor, lambda x: x.to(self._device), batch)
        self._module.train(self._workload.mode != "forward")
        self._forward = torch.compile(self._module) if self._workload.compile else self._module
        kind = self._workload.optimizer
        self._optimizer = _optimizer(kind, self._trained().values()) if kind else None

    def feed(self) -> None:
        self._inputs, self._targets = tree_map_only(
            Tensor, lambda x: x.clone().to(self._device), self._host_batch
        )

    def run(self) -> None:
        if self._workload.mode == "forward":
            self._result: Any = None  # or two steps' outputs would be held at once
            with torch.inference_mode(), self._precision():
                self._result = self._forward(*self._inputs)
            return
        (self._optimizer or self._module).zero_grad()
        with self._precision():
            self._result = self._loss(self._forward(*self._inputs))
        self._result.backward()
        if self._optimizer:
            self._optimizer.step()

    def wait(self) -> None:
        torch.get_device_module(self._device).synchronize()

    def held_bytes(self) -> int:
        weights = [*self._module.parameters(), *self._module.buffers()]
        state = list(self._optimizer.state.values()) if self._optimizer else []
        held = weights, [each.grad for each in weights], state, self._inputs, self._targets
        return sum(x.nbytes for x in tensors_in((held, self._result)) if not x.is_sparse)

    def result_is_finite(self) -> bool:
        """From its extremes, because a copy of a large output might not fit."""
        outputs = (each.detach() for each in _floats(self._result) if each.numel())
        return all(end.isfinite() for each in outputs for end in each.aminmax())

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        return CudaMemory(limit_bytes) if self._device.type == "cuda" else None

    def time_layers(self, step_s: float, repeats: int) -> LayerTimes:
        return time_layers(self._pieces(), step_s, repeats)

    def half(self, legs: Sequence[Leg], side: str) -> Half:
        return TorchHalf(self._pieces(), legs, side, lambda: self._module(*self._inputs))

    def _pieces(self) -> Pieces:
        self._optimizer = None  # its state would be held twice
        kind = self._workload.optimizer
        loss = None if self._workload.mode == "forward" else self._loss
        optimizer = partial(_optimizer, kind) if kind else None
        return Pieces(self._program(), self._inputs, self._device, self._precision, loss, optimizer)

    def count(self) -> Counts:
        self._forward = self._module  # the counter does not see into compiled code
        params = sum(each.numel() for each in self._trained().values())
        return Counts(params, count_flops(self.run))

    def profile(self, steps: int) -> dict[str, float]:
        with torch.profiler.profile() as profiler:
            for _ in range(steps):
                self.run()
            self.wait()
        times: Counter[str] = Counter()
        for event in profiler.events():
            if self._device.type == "cpu":
                times[_operation(event)] += event.self_cpu_time_total
            elif event.device_type.name == "CPU":  # each carries the time of its own kernels
                times[_operation(event)] += event.self_device_time_total
        return dict(times)

    def _trained(self) -> dict[str, Tensor]:
        return {name: each for name, each in self._module.named_parameters() if each.requires_grad}


@final
class GraphStep(_TorchStep):
    def __init__(self, graph: Graph, workload: Workload, device: torch.device) -> None:
        super().__init__(workload, device)
        self._graph = graph
        with torch.device("meta"):
            self._module = lower(graph)

    def _allocate(self) -> tuple[Any, Any]:
        self._module.to_empty(device=self._device).requires_grad_(False)
        for tensor in self._module.state_dict().values():
            if tensor.ndim < 2:
                tensor.zero_()  # some have no counterpart in the graph
        for name, parameter, tensor, order in tensors_of(self._module, self._graph):
            tensor.permute(order).copy_(torch.from_numpy(first_value(name, parameter)))
            tensor.requires_grad_(parameter.trainable)
        inputs, *targets = map(_native, make_batch(self._graph, self._workload.batch))
        return [inputs], targets

    def _program(self) -> Program:
        assert isinstance(self._module, fx.GraphModule)
        return Program(self._module)

    def _loss(self, outputs: Tensor) -> Tensor:
        outputs = outputs.float()
        if self._graph.loss == "cross_entropy":
            return nn.functional.cross_entropy(outputs.flatten(0, -2), self._targets[0].flatten())
        if self._graph.loss == "squared_error":
            return nn.functional.mse_loss(outputs, self._targets[0])
        return outputs.square().mean()

    def result(self) -> Array:
        result = self._result.float()
        return _array(result.permute(0, 2, 3, 1) if result.ndim == 4 else result)

    def weights(self) -> Iterator[tuple[str, Array]]:
        for name, parameter, tensor, order in tensors_of(self._module, self._graph):
            if parameter.trainable:
                yield name, _array(tensor.permute(order))

    def gradients(self) -> Iterator[tuple[str, Array]]:
        for name, _, tensor, order in tensors_of(self._module, self._graph):
            if tensor.grad is not None:
                yield name, _array(tensor.grad.permute(order))


@final
class UserStep(_TorchStep):
    def __init__(self, model: UserModel, workload: Workload, device: torch.device) -> None:
        super().__init__(workload, device)
        self._model = model

    def _allocate(self) -> tuple[Any, Any]:
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)  # both sides of a split must have the same weights
        module, inputs, loss = unpack_user_model(self._model(), "torch")
        self._module = module.to(self._device)
        self._own_loss: Callable[[Any], Tensor] | None = loss
        return inputs, []

    def _program(self) -> Program:
        return export_program(self._module, self._inputs)

    def _loss(self, outputs: Any) -> Tensor:
        if self._own_loss:
            return self._own_loss(outputs)
        learned = [each.float() for each in _floats(outputs) if each.requires_grad]
        if not learned:
            raise ValueError("no output depends on a trainable parameter; use `mode: forward`")
        return torch.stack([each.square().mean() for each in learned]).sum()

    def result(self) -> Array:
        return _array(torch.tensor([each.detach().float().sum() for each in _floats(self._result)]))

    def weights(self) -> Iterator[tuple[str, Array]]:
        return ((name, _array(each)) for name, each in self._trained().items())

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return ((name, _array(x.grad)) for name, x in self._trained().items() if x.grad is not None)


def _native(values: Array) -> Tensor:
    source = torch.from_numpy(values)
    source = source.permute(0, 3, 1, 2) if source.ndim == 4 else source
    return torch.empty(
        source.shape, dtype=source.dtype if source.is_floating_point() else torch.long
    ).copy_(source)


def _array(tensor: Tensor) -> Array:
    return tensor.float().numpy(force=True)


def _floats(tree: Any) -> list[Tensor]:
    return [each for each in tensors_in(tree) if each.is_floating_point()]


def _operation(event: Any) -> str:
    """With those that enclose it, so that a product inside a cell can count as the cell's."""
    names = []
    while event:
        names.append(event.name)
        event = event.cpu_parent
    return " in ".join(names)


def _optimizer(kind: str, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
    rate = optimizers.LEARNING_RATE
    if kind == "sgd":
        return torch.optim.SGD(parameters, rate)
    if kind == "adam":
        return torch.optim.Adam(parameters, rate, optimizers.ADAM_BETAS, optimizers.ADAM_EPSILON)
    return torch.optim.RMSprop(
        parameters,
        rate,
        alpha=optimizers.RMSPROP_DECAY,
        eps=optimizers.RMSPROP_EPSILON,
        momentum=optimizers.RMSPROP_MOMENTUM,
    )
