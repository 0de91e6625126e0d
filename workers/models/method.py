"""The choices that decide a step's speed beyond its axes, and the version of each step's method."""

from functools import cache

from workers.models import MODELS, ops
from workers.models.graph import Graph
from workers.workload import Workload

# With fewer channels than this, channels last, oneDNN's gradient of a strided 1×1 convolution
# writes past its workspace. Of the built-in models, only `cnn` can be so narrow.
ONEDNN_BLOCK = 16


def as_it_runs(workload: Workload, device_type: str) -> Workload:
    """Return a built-in model's workload with the values that `auto` stands for."""
    memory_format = None
    if _has_images(workload.model):
        last = runs_channels_last(workload, device_type)
        memory_format = "channels_last" if last else "channels_first"
    weights = workload.weights or workload.stored_precision
    return workload._replace(weights=weights, memory_format=memory_format)


def advises_channels_last(device_type: str, precision: str) -> bool:
    """Return torch's advice for convolutions. Without tensor cores, cuDNN prefers them first."""
    return device_type == "cpu" or precision != "fp32"


def runs_channels_last(workload: Workload, device_type: str) -> bool:
    """Return whether a built-in model has images, and runs with their channels last."""
    if not _has_images(workload.model):
        return False
    if workload.memory_format:
        return workload.memory_format == "channels_last"
    if workload.framework != "torch":
        return workload.framework in ("jax", "tensorflow")
    kinds = _operations(workload.model)
    # Measured: these are the operations that are slower so on a CPU.
    is_slower = ops.LocalResponseNorm in kinds or (ops.Deconv in kinds and workload.has_gradients)
    if (device_type == "cpu" and is_slower) or overruns_onednn(workload, device_type):
        return False
    return advises_channels_last(device_type, workload.precision)


def overruns_onednn(workload: Workload, device_type: str) -> bool:
    """Return whether a built-in model in torch would corrupt memory with its channels last."""
    filters = int(dict(workload.model_axes).get("filters") or ONEDNN_BLOCK)
    return device_type == "cpu" and workload.has_gradients and filters < ONEDNN_BLOCK


def why_no_checkpoints(graph: Graph, workload: Workload) -> str | None:
    if workload.checkpointing and not graph.block_ends:
        return "it has no blocks for `checkpointing` to compute again"
    return None


def method_version(workload: Workload, device_type: str) -> int:
    """Return a part of the environment. Raise it for just the points whose step a change alters."""
    kinds, on_gpu = _operations(workload.model), device_type == "gpu"
    if workload.framework == "torch":
        may_have_cells = ops.Recurrent in kinds or workload.model not in MODELS
        changed = (
            workload.optimizer in ("sgd", "adam", "adamw")  # fused
            or runs_channels_last(workload, device_type)
            or (on_gpu and workload.infeed == "host")  # pinned
            or (on_gpu and workload.precision == "bf16" and may_have_cells)  # not in fp16
        )
    elif workload.framework == "jax" and device_type == "cpu":
        changed = bool(workload.optimizer and kinds)  # its first step no longer copies the weights
    else:
        changed = on_gpu and workload.element_bytes == 2 and ops.Attention in kinds  # by cuDNN
    return 2 if changed or workload.stored_bytes == 2 else 1


def loops_over_time(model: str) -> bool:
    return not _operations(model).isdisjoint([ops.Recurrent, ops.ClippedRecurrence])


def _has_images(model: str) -> bool:
    return not _operations(model).isdisjoint([ops.Conv, ops.Deconv])


@cache
def _operations(model: str) -> frozenset[type[ops.Op]]:
    """Return a built-in model's operations. No axis changes those that this module asks about."""
    if model not in MODELS:
        return frozenset()
    defaults = {name: axis.default for name, axis in MODELS[model].axes.items()}
    return frozenset(type(layer.op) for layer in MODELS[model].build(**defaults).layers)
