"""Inputs that a model can run on, from their types and names or from an example."""

import re
from collections import defaultdict
from math import prod
from typing import Any

import numpy as np
from onnx import helper

from workers.backends.tensors import Array, RandomTensor, draw_on_host
from workers.onnx_file import Signature
from workers.onnx_file.outline import Outline
from workers.workload import Workload

_MOST_SETTINGS = 8  # values of a vector that holds settings, such as a speed, and not data
# These hand on the values of their first input.
_PASSING = re.compile("Cast|Expand|Flatten|Gather|Identity|Reshape|Slice|(Uns|S)queeze|Transpose")
# The positions of the indices and of the table among an operator's inputs.
_LOOKUPS = {
    "Gather": (1, 0),
    "GatherBlockQuantized": (1, 0),
    "EmbedLayerNormalization": (0, 2),
    "QEmbedLayerNormalization": (0, 2),
}


def inputs_for(outline: Outline, signature: Signature, workload: Workload) -> dict[str, Array]:
    shapes = signature.sized(workload.axes())
    sizes: dict[Any, Any] = dict(workload.model_axes)
    past = sizes.pop(signature.past, 0)
    # An input of lengths must leave out nothing of a sequence.
    fixed = (shape[-1] for shape in shapes.values() if len(shape) > 1)
    longest = max(sizes.values() or fixed, default=1)
    inputs = {}
    for name, shape in shapes.items():
        dtype = helper.tensor_dtype_to_np_dtype(outline.inputs[name].tensor_type.elem_type)
        if "use_cache" in name:
            values: Any = past > 0
        elif "mask" in name.lower() or dtype.kind == "b" or not prod(shape):
            values = 1
        elif dtype.kind in "iu":
            values = _whole_numbers(name, shape, dtype, outline, past, longest)
        elif len(shape) < 2 and prod(shape) <= _MOST_SETTINGS:
            values = 1
        else:
            values = draw_on_host(RandomTensor(name, shape))
        inputs[name] = _filled(shape, dtype, values)
    return inputs


def _whole_numbers(
    name: str, shape: tuple[int, ...], dtype: Any, outline: Outline, past: int, longest: int
) -> Any:
    if "position" in name.lower() and shape:
        return past + np.arange(shape[-1])
    if re.search("token_type|segment", name.lower()):
        return 0
    if re.search(r"len(gth)?s?$", name.lower()):
        return longest
    bound = _table_rows(name, outline) or (256 if dtype == np.uint8 else None)
    return draw_on_host(RandomTensor(name, shape, bound=bound)) if bound else 1


def _table_rows(name: str, outline: Outline) -> int | None:
    """Return the rows of the smallest embedding in which an input's values are looked up."""
    readers, makers = defaultdict(list), {}
    for node in outline.nodes:
        makers.update(dict.fromkeys(node.output, node))
        for position, value in enumerate(node.input):
            readers[value].append((node, position))
    rows: list[int] = []
    unvisited = [name]
    while unvisited:
        for node, position in readers.pop(unvisited.pop(), ()):
            indices, table = _LOOKUPS.get(node.op_type, (None, 0))
            if position == indices:
                source = node.input[table]
                if source in makers and makers[source].op_type in ("Cast", "DequantizeLinear"):
                    source = makers[source].input[0]
                rows += outline.constants[source].dims[:1] if source in outline.constants else []
            elif position == 0 and _PASSING.fullmatch(node.op_type):
                unvisited += node.output
    return min(rows, default=None)


def with_batch(name: str, example: Array, batch: int) -> Array:
    """Return a batch that begins with the example's rows, and goes on with values like theirs."""
    shape = (batch, *example.shape[1:])
    if (example == example[0]).all():  # such as a mask, or positions
        return _filled(shape, example.dtype, example[0])
    if example.dtype.kind in "iub":
        least, most = int(example.min()), int(example.max())
        values = least + draw_on_host(RandomTensor(name, shape, bound=most - least + 1))
    else:
        wide = example.astype(np.float32)
        values = draw_on_host(RandomTensor(name, shape, float(wide.std()), float(wide.mean())))
    grown = _filled(shape, example.dtype, values)
    grown[: len(example)] = example[:batch]
    return grown


def _filled(shape: tuple[int, ...], dtype: Any, values: Any) -> Array:
    if isinstance(values, np.ndarray) and values.shape == shape:
        return values.astype(dtype, copy=False)
    return np.full(shape, values, dtype)
