"""An ONNX model without the values of its weights. `onnx.load` would read them all."""

import mmap
from collections import Counter
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any, final

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

_SMALL_BYTES = 2**12  # a message of this size is kept whole
_VARINT, _LENGTH_DELIMITED = 0, 2  # protobuf's types of field
_FIXED_BYTES = {1: 8, 5: 4}  # of the other types
_LFS_POINTER = b"version https://git-lfs"
# By the start of the name of ONNX's type. Other types hold shapes and positions.
_WEIGHT_TYPES = {
    "FLOAT16": "fp16",
    "FLOAT8": "fp8",
    "FLOAT4": "fp4",
    "FLOAT": "fp32",
    "BFLOAT16": "bf16",
    "DOUBLE": "fp64",
    "INT8": "int8",
    "INT4": "int4",
}


@final
class Outline:
    def __init__(self, path: Path) -> None:
        """Read the file, or raise ValueError with what is wrong with it."""
        graph = _read(path).graph
        graphs = list(_graphs_in(graph))
        self.nodes = [node for part in graphs for node in part.node]
        self.constants = {tensor.name: tensor for part in graphs for tensor in part.initializer}
        for node in self.nodes:
            if node.op_type == "Constant" and node.attribute[0].HasField("t"):
                self.constants[node.output[0]] = node.attribute[0].t
        # Old files list their weights among the inputs.
        self.inputs = {
            value.name: value.type for value in graph.input if value.name not in self.constants
        }

    def external_data(self) -> dict[str, int]:
        """Return the least size of each file that holds weights, by its path from the model's."""
        sizes: Counter[str] = Counter()
        for tensor in filter(onnx.external_data_helper.uses_external_data, self.constants.values()):
            place = {entry.key: entry.value for entry in tensor.external_data}
            end = int(place.get("offset", 0)) + int(place.get("length", 0))
            sizes[place["location"]] = max(sizes[place["location"]], end)
        return sizes

    def weights_by_type(self) -> Counter[str]:
        """Count the weights by the name that the axis `weights` has for their type."""
        counts: Counter[str] = Counter()
        packed = set()
        for node in self.nodes:
            if node.op_type == "MatMulNBits":
                sizes = attributes_of(node)
                counts[f"int{sizes.get('bits', 4)}"] += sizes["K"] * sizes["N"]
                packed.update(node.input[1:4])
        for name, tensor in self.constants.items():
            if tensor.dims and name not in packed and (kind := weight_type(tensor.data_type)):
                counts[kind] += prod(tensor.dims)
        return counts

    def has_images(self) -> bool:
        kernels = (self.constants.get(node.input[1]) for node in self.nodes if _convolves(node))
        return any(kernel and len(kernel.dims) == 4 for kernel in kernels)


def weight_type(element_type: int) -> str | None:
    name = onnx.TensorProto.DataType.Name(element_type).removeprefix("U")
    return next((ours for start, ours in _WEIGHT_TYPES.items() if name.startswith(start)), None)


def attributes_of(node: Any) -> dict[str, Any]:
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}


def _convolves(node: Any) -> bool:
    return node.op_type in ("Conv", "ConvTranspose", "ConvInteger", "FusedConv")


def _graphs_in(graph: Any) -> Iterator[Any]:
    """Yield the graph, and its branches and loops."""
    yield graph
    for node in graph.node:
        for entry in node.attribute:
            if entry.HasField("g"):
                yield from _graphs_in(entry.g)


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
        if start == _LFS_POINTER:
            raise ValueError("is a Git LFS pointer, and not the model; run `git lfs pull`")
        if not start:
            raise ValueError("is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            try:
                fields = _without_values(content, 0, len(content), onnx.ModelProto.DESCRIPTOR)
                model = onnx.ModelProto.FromString(fields)
            except (IndexError, KeyError, DecodeError):
                model = onnx.ModelProto()
    if model.ir_version and model.graph.output and model.opset_import:
        return model
    # Every writer begins with the field `ir_version`.
    raise ValueError("is cut short or damaged" if start[0] == 8 else "is not an ONNX model")


def _without_values(content: mmap.mmap, at: int, end: int, message: Any) -> bytes:
    """Return a message in protobuf's encoding, less the values of the large tensors in it."""
    kept = bytearray()
    while at < end:
        start = at
        tag, at = _varint(content, at)
        after_tag, length = at, 0
        if tag % 8 == _VARINT:
            at = _varint(content, at)[1]
        elif tag % 8 == _LENGTH_DELIMITED:
            length, at = _varint(content, at)
        else:
            length = _FIXED_BYTES[tag % 8]
        if (at := at + length) > end:
            raise IndexError
        field = message.fields_by_number.get(tag // 8)
        if length <= _SMALL_BYTES:
            kept += content[start:at]
        elif field and field.message_type:
            inner = _without_values(content, at - length, at, field.message_type)
            kept += content[start:after_tag] + _as_varint(len(inner)) + inner
    return bytes(kept)


def _varint(content: mmap.mmap, at: int) -> tuple[int, int]:
    """Return the number that starts at a position, and the position after it."""
    number = 0
    for place in range(10):
        number |= (content[at + place] & 0x7F) << 7 * place
        if content[at + place] < 0x80:
            return number, at + place + 1
    raise IndexError


def _as_varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + _as_varint(number >> 7)
