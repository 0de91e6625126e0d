"""The settings that torch cannot honour for a built-in model."""

from workers.models import ops
from workers.models.graph import Graph
from workers.models.method import ONEDNN_BLOCK, overruns_onednn, runs_channels_last
from workers.workload import Workload

_GROUPED_ALIGNMENT = 16  # bytes


def why_refused(graph: Graph, workload: Workload, device_type: str) -> str | None:
    if runs_channels_last(workload, device_type) and overruns_onednn(workload, device_type):
        return f"with under {ONEDNN_BLOCK} `filters`, gradients in `channels_last` crash oneDNN"
    for layer in graph.layers:
        op = layer.op
        has_weights = layer.parameters or layer.borrows
        is_linear = isinstance(op, ops.Dense)
        if workload.weights == "int8" and layer.multiply_adds and has_weights and not is_linear:
            return f"torchao quantizes only dense layers, and would leave {layer.name} as it is"
        if isinstance(op, ops.Experts):
            multiple = _GROUPED_ALIGNMENT // workload.element_bytes
            if layer.shape[-1] % multiple or op.ffn % multiple:
                return f"torch's experts need a `width` and `ffn` that are multiples of {multiple}"
            if workload.precision != "bf16" and (workload.compile or workload.cuda_graphs):
                return "torch can compile or capture the experts' grouped product only in bf16"
    return None
