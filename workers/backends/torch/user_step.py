"""The step around a user's module."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from workers.backends.base import UserModel
from workers.backends.tensors import Array
from workers.backends.torch.step import TorchStep, as_array, floats_in
from workers.backends.user_model import loss_in, unpack_user_model
from workers.workload import Workload


@final
class UserStep(TorchStep):
    """`as_written` is for a model that fails when it runs as torch advises.

    Such a model is built on the host, keeps float32 inputs under autocast, and has torch's default
    optimizer.
    """

    def __init__(
        self, model: UserModel, workload: Workload, device: torch.device, as_written: bool
    ) -> None:
        super().__init__(workload, device, as_written)
        self._model = model
        self._as_written = as_written
        self.draws_on_host = as_written

    def _allocate(self) -> tuple[Any, Any]:
        self.module, inputs, loss = unpack_user_model(self._build(), "torch")
        self._loss_function: Callable[[Any], Tensor] | None = loss
        if self.workload.stored_bytes == 2:
            inputs = self._narrow(self.module, inputs)
        self.module.to(self.device)
        if any(getattr(layer, "sparse", False) for layer in self.module.modules()):
            self._fused = False  # no fused kernel takes a sparse gradient
        return tree_map_only(Tensor, lambda tensor: tensor.to(self.device), inputs), []

    def _build(self) -> Any:
        if self.device.type != "cpu" and not self.draws_on_host:
            # It may need its tensors on the host, or fit the device only once it is in 16 bits.
            with suppress(RuntimeError, TypeError), self.device:
                return _seeded(self._model)
        return _seeded(self._model)

    def _narrow(self, module: nn.Module, inputs: Any) -> Any:
        """Store the module in 16 bits, and return the inputs that it then takes."""

        def narrowed(tensor: Tensor) -> Tensor:
            return tensor.to(self._stored_dtype) if tensor.dtype == torch.float32 else tensor

        if not self._as_written:
            module._apply(narrowed)
            return tree_map_only(Tensor, narrowed, inputs)
        for weight in module.parameters():
            if weight.ndim > 1:  # under autocast, a normalization wants its vectors in float32
                weight.data = narrowed(weight.data)
        return inputs

    def loss(self, outputs: Any) -> Tensor:
        if self._loss_function:
            return self._loss_function(outputs)
        if (loss := loss_in(outputs, Tensor)) is not None and loss.requires_grad:
            return loss.mean() if loss.ndim else loss  # it may hold one for each example
        learned = [output.float() for output in floats_in(outputs) if output.requires_grad]
        if not learned:
            raise ValueError("no output depends on a trainable parameter; use `mode: forward`")
        return torch.stack([output.square().mean() for output in learned]).sum()

    def result(self) -> Array:
        sums = [output.detach().float().sum() for output in floats_in(self._result)]
        return as_array(torch.tensor(sums))

    def weights(self) -> Iterator[tuple[str, Array]]:
        return ((name, as_array(weight)) for name, weight in self.trained().items())

    def gradients(self) -> Iterator[tuple[str, Array]]:
        for name, weight in self.trained().items():
            if weight.grad is not None:
                yield name, as_array(weight.grad)


def _seeded(model: UserModel) -> Any:
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)  # every process must draw the same weights
    return model()
