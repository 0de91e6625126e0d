"""A built-in model's step."""

from collections.abc import Iterator
from typing import Any, final

import torch
from torch import Tensor, nn

from workers.backends.tensors import Array, RandomTensor, batch_of
from workers.backends.torch.layers import lower, tensors_of
from workers.backends.torch.step import TorchStep, as_array
from workers.backends.torch.tensors import fill
from workers.errors import Unsupported
from workers.models.graph import Graph
from workers.models.method import ONEDNN_BLOCK, overruns_onednn, runs_channels_last
from workers.workload import Workload


@final
class GraphStep(TorchStep):
    def __init__(self, graph: Graph, workload: Workload, device: torch.device) -> None:
        super().__init__(workload, device)
        self._graph = graph
        device_type = "gpu" if device.type == "cuda" else "cpu"
        last = runs_channels_last(workload, device_type)
        if last and overruns_onednn(workload, device_type):
            raise Unsupported(
                f"with under {ONEDNN_BLOCK} `filters`, gradients in `channels_last` crash oneDNN"
            )
        self._image_format = torch.channels_last if last else torch.contiguous_format
        with torch.device("meta"):
            self.module = lower(graph)
        self.module.to(self._stored_dtype, memory_format=self._image_format)  # type: ignore[call-overload]

    def _allocate(self) -> tuple[Any, Any]:
        self.module.to_empty(device=self.device).requires_grad_(False)
        for tensor in self.module.state_dict().values():
            if tensor.ndim < 2:
                tensor.zero_()  # some have no counterpart in the graph
        for name, parameter, tensor, order in tensors_of(self.module, self._graph):
            fill(tensor.permute(order), RandomTensor.of(name, parameter))
            tensor.requires_grad_(parameter.trainable)
        inputs, *targets = map(self._draw, batch_of(self._graph, self.workload.batch))
        return [inputs], targets

    def _draw(self, random_tensor: RandomTensor) -> Tensor:
        dtype = torch.long if random_tensor.bound else self._stored_dtype
        if len(random_tensor.shape) != 4:
            return fill(
                torch.empty(random_tensor.shape, dtype=dtype, device=self.device), random_tensor
            )
        batch, height, width, channels = random_tensor.shape
        shape, layout = (batch, channels, height, width), self._image_format
        images = torch.empty(shape, dtype=dtype, device=self.device, memory_format=layout)
        fill(images.permute(0, 2, 3, 1), random_tensor)
        return images

    def loss(self, outputs: Tensor) -> Tensor:
        outputs = outputs.float()
        if self._graph.loss == "cross_entropy":
            return nn.functional.cross_entropy(outputs.flatten(0, -2), self._targets[0].flatten())
        if self._graph.loss == "squared_error":
            return nn.functional.mse_loss(outputs, self._targets[0])
        return outputs.square().mean()

    def result(self) -> Array:
        result = self._result.float()
        return as_array(result.permute(0, 2, 3, 1) if result.ndim == 4 else result)

    def weights(self) -> Iterator[tuple[str, Array]]:
        for name, parameter, tensor, order in tensors_of(self.module, self._graph):
            if parameter.trainable:
                yield name, as_array(tensor.permute(order))

    def gradients(self) -> Iterator[tuple[str, Array]]:
        for name, _, tensor, order in tensors_of(self.module, self._graph):
            if tensor.grad is not None:
                yield name, as_array(tensor.grad.permute(order))
