"""A graph as `torch.nn` modules, whose images have the shape of channels first."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, final

import torch
from torch import Tensor, fx, nn
from torch.nn import functional

from workers.backends.torch.language import Experts, SelfAttention, gated_silu
from workers.models import ops
from workers.models.graph import INPUT, Graph, Layer
from workers.models.ops import Parameter

_CELLS: dict[str, Callable[..., nn.Module]] = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
# torch's second bias stays zero and frozen.
_CELL_NAMES = {"weight": "weight_ih_l0", "state_weight": "weight_hh_l0", "bias": "bias_ih_l0"}
_OVERWRITABLE = (ops.Conv, ops.Deconv, ops.BatchNorm, ops.Add)


def lower(graph: Graph) -> fx.GraphModule:
    """fx writes a straight-line `forward` that drops each tensor after its last use."""
    program = fx.Graph()
    nodes = {INPUT: program.placeholder("inputs")}
    layers = {layer.name: layer for layer in graph.layers}
    readers = Counter(name for layer in graph.layers for name in layer.inputs)
    root: dict[str, Any] = {}
    for layer in graph.layers:
        args = tuple(nodes[name] for name in layer.inputs)
        source = layers.get(layer.inputs[0])
        # As vision models do, activations and sums overwrite an image that nothing else needs.
        in_place = (
            source is not None
            and isinstance(source.op, _OVERWRITABLE)
            and len(source.shape) == 3
            and readers[source.name] == 1
        )
        owner = layers[layer.borrows or layer.name]
        if isinstance(layer.op, ops.TiedDense):
            root[layer.name] = _Tied(layer.op, transposed=isinstance(owner.op, ops.Dense))
            weight = program.get_attr(f"{owner.name}.weight")
            node = program.call_module(layer.name, (*args, weight))
            root[f"{owner.name}.weight"] = root[owner.name].weight
        elif owner.parameters:
            if owner is layer:
                root[layer.name] = _module(layer)
            node = program.call_module(owner.name, args)
            if isinstance(layer.op, ops.Recurrent):
                node.meta["layer"] = layer.name
                node = program.call_function(operator.getitem, (node, 0))
        else:
            root[layer.name] = _stateless(layer, in_place)
            node = program.call_module(layer.name, args)
        node.meta["layer"] = layer.name
        nodes[layer.name] = node
    program.output(nodes[graph.output.name])
    return fx.GraphModule(root, program)


def tensors_of(
    module: nn.Module, layers: Iterable[Layer]
) -> Iterator[tuple[str, Parameter, Tensor, Any]]:
    """Yield each parameter with its name and tensor, and the permutation to the graph's layout."""
    for layer in layers:
        names = _CELL_NAMES if isinstance(layer.op, ops.Recurrent) else {}
        for parameter in layer.parameters:
            owner = module.get_submodule(layer.name)
            tensor = getattr(owner, names.get(parameter.name, parameter.name))
            order = {1: (0,), 2: (1, 0), 3: (0, 2, 1), 4: (2, 3, 1, 0)}[tensor.ndim]
            if isinstance(layer.op, ops.Embedding | ops.Positions):
                order = (0, 1)
            yield f"{layer.name}.{parameter.name}", parameter, tensor, order


def _module(layer: Layer) -> nn.Module:
    width = layer.input_shapes[0][-1]
    match op := layer.op:
        case ops.Dense():
            return nn.Linear(width, op.units, op.bias)
        case ops.Conv():
            return nn.Conv2d(
                width, op.filters, op.kernel, op.stride, op.padding, groups=op.groups, bias=op.bias
            )
        case ops.Deconv():
            shape = width, op.filters, op.kernel
            return nn.ConvTranspose2d(*shape, 2, op.padding, op.output_padding, bias=op.bias)
        case ops.Recurrent():
            return _CELLS[op.cell](width, op.units, batch_first=True)
        case ops.ClippedRecurrence():
            return _ClippedRecurrence(width, op.reverse)
        case ops.Embedding():
            return nn.Embedding(op.vocabulary, op.width)
        case ops.Positions():
            return _Positions(layer.shape)
        case ops.BatchNorm():
            return nn.BatchNorm2d(width, ops.NORM_EPSILON)
        case ops.LayerNorm():
            return nn.LayerNorm(width, ops.NORM_EPSILON)
        case ops.RMSNorm():
            return nn.RMSNorm(width, ops.NORM_EPSILON)
        case ops.Experts():
            return Experts(op, width)
    raise NotImplementedError(op)


def _stateless(layer: Layer, in_place: bool) -> nn.Module:
    is_image = len(layer.input_shapes[0]) == 3
    match op := layer.op:
        case ops.Activation("relu"):
            return nn.ReLU(in_place)
        case ops.Activation("leaky_relu"):
            return nn.LeakyReLU(ops.LEAK, in_place)
        case ops.Activation("clipped_relu"):
            return nn.Hardtanh(0, ops.CLIP)
        case ops.Activation():
            return nn.Tanh() if op.kind == "tanh" else nn.Sigmoid()
        case ops.Attention():
            return _Function(partial(_attention, op))
        case ops.SelfAttention():
            return SelfAttention(op)
        case ops.GatedSiLU():
            return _Function(gated_silu)
        case ops.LastPosition():
            return _Function(lambda sequences: sequences[:, -1:])
        case ops.LocalResponseNorm():
            return _Function(partial(_local_response_norm, op))
        case ops.MaxPool():
            return nn.MaxPool2d(op.kernel, op.stride, op.padding)
        case ops.AveragePool():
            return nn.AvgPool2d(op.kernel, op.stride)
        case ops.Mean():
            return _Function(partial(torch.mean, dim=(2, 3) if is_image else 1))
        case ops.Dropout():
            return nn.Dropout(op.rate)
        case ops.Add():
            return _Function(operator.iadd if in_place else operator.add)
        case ops.Subtract():
            return _Function(operator.sub)
        case ops.Concat():
            return _Function(lambda *parts: torch.cat(parts, 1 if is_image else -1))
        case ops.Slice(start, stop):
            return _Function(lambda values: values[:, start:stop])
        case ops.Flatten():
            return nn.Flatten()
        case ops.Unflatten():
            return nn.Unflatten(1, (layer.shape[-1], op.side, op.side))
        case ops.Upsample():
            return nn.Upsample(scale_factor=2)
    raise NotImplementedError(op)


def _local_response_norm(op: ops.LocalResponseNorm, image: Tensor) -> Tensor:
    exact = image.float() if image.is_cpu else image  # the CPU has no 16-bit kernel for its pooling
    return functional.local_response_norm(exact, op.size, op.alpha, op.beta).to(image.dtype)


def _attention(op: ops.Attention, *inputs: Tensor) -> Tensor:
    query, key, value = (part.unflatten(-1, (op.heads, -1)).transpose(1, 2) for part in inputs)
    mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=op.causal)
    return mixed.transpose(1, 2).flatten(2)


@final
class _Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


@final
class _Tied(nn.Module):
    def __init__(self, op: ops.TiedDense, transposed: bool) -> None:
        super().__init__()
        self.transposed = transposed
        self.bias = nn.Parameter(torch.empty(op.units)) if op.bias else None

    def forward(self, values: Tensor, weight: Tensor) -> Tensor:
        return functional.linear(values, weight.t() if self.transposed else weight, self.bias)


@final
class _Positions(nn.Module):
    def __init__(self, shape: ops.Shape) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.empty(shape))

    def forward(self, values: Tensor) -> Tensor:
        return values + self.weight


@final
class _ClippedRecurrence(nn.Module):
    """torch has no fused cell with this activation."""

    def __init__(self, width: int, reverse: bool) -> None:
        super().__init__()
        self.order = -1 if reverse else 1
        self.weight = nn.Parameter(torch.empty(width, width))

    def forward(self, values: Tensor) -> Tensor:
        state, outputs = torch.zeros_like(values[:, 0]), []
        for projected in values.unbind(1)[:: self.order]:
            state = functional.hardtanh(torch.addmm(projected, state, self.weight.t()), 0, ops.CLIP)
            outputs.append(state)
        return torch.stack(outputs[:: self.order], 1)
