"""A built-in model's step."""

from collections.abc import Iterator
from functools import cache
from typing import Any, final

import torch
from torch import Tensor, nn

from workers.backends.tensors import Array, RandomTensor, batch_of, cache_of, rotary_table
from workers.backends.torch.blocks import with_recomputed_blocks
from workers.backends.torch.language import SelfAttention
from workers.backends.torch.layers import lower, tensors_of
from workers.backends.torch.quantize import quantize
from workers.backends.torch.refusals import why_refused
from workers.backends.torch.step import DTYPES, TorchStep, as_array
from workers.backends.torch.tensors import fill
from workers.errors import Unsupported
from workers.models.graph import Graph, Layer
from workers.models.method import runs_channels_last, why_no_checkpoints
from workers.models.serving import in_mode
from workers.workload import Workload


@final
class GraphStep(TorchStep):
    def __init__(self, graph: Graph, workload: Workload, device: torch.device) -> None:
        super().__init__(workload, device)
        self._graph = graph = in_mode(graph, workload.mode)
        device_type = "gpu" if device.type == "cuda" else "cpu"
        if why := why_no_checkpoints(graph, workload) or why_refused(graph, workload, device_type):
            raise Unsupported(why)
        last = runs_channels_last(workload, device_type)
        self._image_format = torch.channels_last if last else torch.contiguous_format
        with torch.device("meta"):
            self.module = self._layers = lower(graph)
        self.module.to(self._stored_dtype, memory_format=self._image_format)  # type: ignore[call-overload]

    def _allocate(self) -> tuple[Any, Any]:
        for layer in self._graph.layers:
            if layer.parameters:
                self._allocate_weights(layer)
        self._allocate_attention()
        if self.workload.checkpointing:
            self.module = with_recomputed_blocks(self._layers, self._graph)
        inputs, *targets = map(self._draw, batch_of(self._graph, self.workload.batch))
        return [inputs], targets

    def _allocate_weights(self, layer: Layer) -> None:
        module = self._layers.get_submodule(layer.name)
        module.to_empty(device=self.device).requires_grad_(False)
        for tensor in module.state_dict().values():
            if tensor.ndim < 2:
                tensor.zero_()  # some have no counterpart in the graph
        for name, parameter, tensor, order in tensors_of(self._layers, [layer]):
            fill(tensor.permute(order), RandomTensor.of(name, parameter))
            tensor.requires_grad_(parameter.trainable)
        if self.workload.weights == "int8":  # at once, for the floats of all layers may not fit
            quantize(module, self.device)

    def _allocate_attention(self) -> None:
        """Give the layers their caches, and one table of rotary positions for all."""
        like: dict[str, Any] = {"dtype": DTYPES[self.workload.precision], "device": self.device}
        table = cache(lambda op: torch.tensor(rotary_table(op, *self._graph.input_shape), **like))
        for layer in self._layers.modules():
            if isinstance(layer, SelfAttention):
                layer.rotary = table(layer.op)
        for name, tensors in cache_of(self._graph, self.workload.batch).items():
            layer = self._layers.get_submodule(name)
            layer.keys, layer.values = (
                fill(torch.empty(tensor.shape, **like), tensor) for tensor in tensors
            )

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
        for name, parameter, tensor, order in tensors_of(self._layers, self._graph.layers):
            if parameter.trainable:
                yield name, as_array(tensor.permute(order))

    def gradients(self) -> Iterator[tuple[str, Array]]:
        for name, _, tensor, order in tensors_of(self._layers, self._graph.layers):
            if tensor.grad is not None:
                yield name, as_array(tensor.grad.permute(order))
