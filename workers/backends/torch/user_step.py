"""The step around a user's module, or a library's."""

import gc
import random
from collections.abc import Callable, Iterator
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from workers.backends.base import UserModel
from workers.backends.tensors import Array
from workers.backends.torch.checkpointing import checkpoint_blocks
from workers.backends.torch.memory_format import choose_format, convert
from workers.backends.torch.step import DTYPES, TorchStep, as_array, floats_in
from workers.backends.user_model import loss_in, unpack_user_model
from workers.libraries import library_of
from workers.outcomes import Counts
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
        workload = self.workload
        self.module, inputs, loss = unpack_user_model(self._build(), "torch")
        self._loss_function: Callable[[Any], Tensor] | None = loss
        # A library's module comes in its stored type, and keeps some weights wide on purpose.
        is_cast = workload.stored_bytes == 2 or workload.weights == "fp32"
        if is_cast and not library_of(workload.model):
            inputs = self._cast(self.module, inputs)
        if workload.weights != "int8":
            self.module.to(self.device)
        inputs = tree_map_only(Tensor, lambda tensor: tensor.to(self.device), inputs)
        device_type = "gpu" if self.device.type == "cuda" else "cpu"
        self._memory_format = choose_format(self.module, workload, device_type)
        if self._memory_format:
            inputs = convert(self.module, inputs, self._memory_format)
        if workload.checkpointing:
            checkpoint_blocks(self.module)
        if any(getattr(layer, "sparse", False) for layer in self.module.modules()):
            self._fused = False  # no fused kernel takes a sparse gradient
        return inputs, []

    def _build(self) -> Any:
        workload = self.workload
        if self.device.type != "cpu" and not self.draws_on_host:
            try:
                with self.device:
                    return _seeded(self._model)
            except torch.OutOfMemoryError:  # it may fit once it is in 16 or 8 bits
                if library_of(workload.model) and workload.weights != "int8":
                    raise
            except (RuntimeError, TypeError):
                pass  # it may need its tensors on the host
            gc.collect()  # what was built so far hangs in cycles
        return _seeded(self._model)

    def _cast(self, module: nn.Module, inputs: Any) -> Any:
        """Give the module its stored type, and return the inputs that it then takes."""
        is_chosen = self.workload.weights in DTYPES  # `auto` keeps the 16 bits of a model's own
        replaced = set(DTYPES.values()) if is_chosen else {torch.float32}

        def cast(tensor: Tensor) -> Tensor:
            return tensor.to(self._stored_dtype) if tensor.dtype in replaced else tensor

        if not self._as_written:
            module._apply(cast)
            return tree_map_only(Tensor, cast, inputs)
        for weight in module.parameters():
            if weight.ndim > 1:  # under autocast, a normalization wants its vectors in float32
                weight.data = cast(weight.data)
        return inputs

    def count(self) -> Counts:
        counts = super().count()
        has_images = counts.memory_format is not None
        if has_images and self._memory_format:
            return counts._replace(memory_format=self._memory_format)
        return counts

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
