"""A graph's FLOPs, from the shapes with which each of its nodes ran."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import comb, prod
from typing import Any, NamedTuple

from workers.backends.products import MatmulFlops
from workers.onnx_file.outline import attributes_of

MULTIPLIES = re.compile("MatMul|Gemm|Conv|Attention|Einsum|LSTM|GRU|RNN|MoE|Search")
_TRANSFORMS = ("DFT", "STFT")  # as in torch, a model that has them gets no count
_DTYPES = {"float16": "float16", "bfloat16": "bfloat16", "double": "float64"}

Shape = list[int]


class Ran(NamedTuple):
    """One run of a node. An optional input that was left out has no place among the shapes."""

    inputs: list[Shape]
    outputs: list[Shape]
    node: Any  # None if ONNX Runtime made it, as from a function

    def attribute(self, name: str, default: Any = None) -> Any:
        if self.node is None:
            raise LookupError(name)
        return attributes_of(self.node).get(name, default)


def count_flops(events: Iterable[dict[str, Any]], nodes: Sequence[Any]) -> MatmulFlops:
    """`events` are of one run of a session that neither optimized nor packed the graph."""
    by_name = {(node.op_type, node.name): node for node in nodes}
    flops: Counter[str] = Counter()
    for event in events:
        details = event["args"]
        operator = details["op_name"]
        if not (MULTIPLIES.search(operator) or operator in _TRANSFORMS):
            continue
        node = by_name.get((operator, event["name"].removesuffix("_kernel_time")))
        node = node or _only_form(operator, nodes)
        inputs, outputs = details["input_type_shape"], details["output_type_shape"]
        try:
            products = _MULTIPLY_ADDS[operator](Ran(_shapes(inputs), _shapes(outputs), node))
        except (LookupError, ValueError):
            return MatmulFlops(flops, operator)
        flops[_DTYPES.get(next(iter(inputs[0])), "float32")] += 2 * products
    return MatmulFlops(flops, None)


def _shapes(typed: list[dict[str, Shape]]) -> list[Shape]:
    return [shape for entry in typed for shape in entry.values()]


def _only_form(operator: str, nodes: Sequence[Any]) -> Any:
    """A profile does not say which unnamed node ran, which is no matter if all are alike."""
    alike = [node for node in nodes if node.op_type == operator]
    return alike[0] if len({str(node.attribute) for node in alike}) == 1 else None


def _matmul(ran: Ran) -> int:
    return prod(ran.outputs[0]) * ran.inputs[0][-1]


def _fused_matmul(ran: Ran) -> int:
    return prod(ran.outputs[0]) * ran.inputs[0][-2 if ran.attribute("transA") else -1]


def _gemm(ran: Ran) -> int:
    return prod(ran.inputs[0]) * ran.outputs[0][-1]


def _convolution(ran: Ran, kernel: int = 1) -> int:
    return prod(ran.outputs[0]) * prod(ran.inputs[kernel][1:])


def _transposed_convolution(ran: Ran) -> int:
    return prod(ran.inputs[0]) * prod(ran.inputs[1][1:])


def _recurrence(ran: Ran) -> int:
    sequence, input_weights, hidden_weights = ran.inputs[:3]
    return prod(sequence[:2]) * (prod(input_weights) + prod(hidden_weights))


def _einsum(ran: Ran) -> int:
    terms = ran.attribute("equation").decode().replace(" ", "").partition("->")[0].split(",")
    if len(terms) == 1:
        return 0
    sizes: dict[object, int] = {}
    first, second = zip(terms, ran.inputs, strict=True)  # more have no one order of products
    for term, shape in (first, second):
        before, _, after = term.partition("...")
        broadcast = range(len(before) + len(after) - len(shape), 0)
        for label, size in zip([*before, *broadcast, *after], shape, strict=True):
            sizes[label] = max(size, sizes.get(label, 0))
    return prod(sizes.values())


def _scores(ran: Ran, keys: int, causal: object, query_size: int | None = None) -> int:
    """Count attention's two products. A further output of many dimensions is the cache."""
    output = ran.outputs[0]
    queries = output[-2]
    keys = next((shape[-2] for shape in ran.outputs[1:] if len(shape) > 3), keys)
    pairs = queries * keys - (comb(min(queries, keys), 2) if causal else 0)
    return (prod(output) + (query_size or prod(output))) * pairs // queries


def _attention(ran: Ran) -> int:
    """ONNX's own takes queries, keys and values. Microsoft's takes weights, and projects first."""
    first, second = ran.inputs[:2]
    if len(second) == 2:
        projection = prod(first[:2]) * prod(second)
        return projection + _scores(ran, first[1], ran.attribute("unidirectional"))
    return _scores(ran, second[-2], ran.attribute("is_causal"), prod(first))


def _multi_head_attention(ran: Ran) -> int:
    keys = ran.inputs[0 if len(ran.inputs[0]) == 5 else 1]  # five dimensions pack them
    return _scores(ran, keys[2 if len(keys) == 4 else 1], ran.attribute("unidirectional"))


_MULTIPLY_ADDS: dict[str, Callable[[Ran], int]] = {
    **dict.fromkeys(["MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits"], _matmul),
    **dict.fromkeys(["MatMulIntegerToFloat", "DynamicQuantizeMatMul", "MatMulBnb4"], _matmul),
    "FusedMatMul": _fused_matmul,
    **dict.fromkeys(["Gemm", "FusedGemm", "QGemm"], _gemm),
    **dict.fromkeys(["Conv", "ConvInteger", "FusedConv", "NhwcConv"], _convolution),
    "QLinearConv": lambda ran: _convolution(ran, kernel=3),
    "ConvTranspose": _transposed_convolution,
    **dict.fromkeys(["RNN", "GRU", "LSTM", "DynamicQuantizeLSTM"], _recurrence),
    "Einsum": _einsum,
    **dict.fromkeys(["Attention", "QAttention"], _attention),
    "MultiHeadAttention": _multi_head_attention,
    "GroupQueryAttention": lambda ran: _scores(ran, ran.outputs[0][-2], causal=True),
}
