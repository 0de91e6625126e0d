"""The choices that decide a step's speed beyond its axes, and the version of each step's method."""

from functools import cache

from workers.models import MODELS, ops
from workers.workload import Workload

# With fewer channels than this, channels last, oneDNN's gradient of a strided 1×1 convolution
# writes past its workspace. Only `cnn` can be so narrow.
_ONEDNN_BLOCK = 16


def runs_channels_last(workload: Workload, device_type: str) -> bool:
    """Return whether torch runs a built-in model with its channels last."""
    kinds = _operations(workload.model)
    if workload.framework != "torch" or kinds.isdisjoint([ops.Conv, ops.Deconv]):
        return False
    if device_type == "cpu":
        # Measured: these are the operations that are slower so on a CPU.
        if ops.LocalResponseNorm in kinds or (ops.Deconv in kinds and workload.has_gradients):
            return False
        filters = int(dict(workload.model_axes).get("filters") or _ONEDNN_BLOCK)
        return not workload.has_gradients or filters >= _ONEDNN_BLOCK
    return workload.precision != "fp32"  # without tensor cores, cuDNN prefers channels first


def method_version(workload: Workload, device_type: str) -> int:
    """Return a part of the environment. Raise it for just the points whose step a change alters."""
    kinds, on_gpu = _operations(workload.model), device_type == "gpu"
    if workload.framework == "torch":
        may_have_cells = ops.Recurrent in kinds or workload.model not in MODELS
        changed = (
            workload.optimizer in ("sgd", "adam")  # fused
            or runs_channels_last(workload, device_type)
            or (on_gpu and workload.infeed == "host")  # pinned
            or (on_gpu and workload.precision == "bf16" and may_have_cells)  # not in fp16
        )
    else:
        changed = on_gpu and workload.element_bytes == 2 and ops.Attention in kinds  # by cuDNN
    return 2 if changed or workload.stored_bytes == 2 else 1


def loops_over_time(model: str) -> bool:
    return not _operations(model).isdisjoint([ops.Recurrent, ops.ClippedRecurrence])


@cache
def _operations(model: str) -> frozenset[type[ops.Op]]:
    """Return a built-in model's operations. No axis changes those that this module asks about."""
    if model not in MODELS:
        return frozenset()
    defaults = {name: axis.default for name, axis in MODELS[model].axes.items()}
    return frozenset(type(layer.op) for layer in MODELS[model].build(**defaults).layers)
