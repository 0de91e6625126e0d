"""One step to measure. Its fields are the one table of axes.

A field that is added to `Workload` is an axis of the sweep file, a part of a point's id, a column
of the store and of an export, a part of a setup in every analysis, and a row of the manual.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from workers.frameworks import FRAMEWORKS
from workers.optimizers import STATE_TENSORS

PRECISIONS = ("fp32", "tf32", "bf16", "fp16")
GRADIENT_MODES = ("train", "forward_backward")
CACHE_MODES = ("prefill", "decode")  # of a language model
MAX_BATCH = 2**24
MAX = 0  # as a point's batch: the largest that the limits allow
AxisValue = int | float | str | bool | None
ModelAxes = tuple[tuple[str, AxisValue], ...]


class ListValue(str):
    """A list that is one value of an axis, as JSON. Only the user's function gets it as a list."""

    __slots__ = ()


class Alias(str):
    """The name of the axis of a user's argument, where a column has the argument's own."""

    __slots__ = ()
    SUFFIX = "_arg"


class Argument(tuple[str, AxisValue]):
    """The name and value of an axis of a user's model, for which 1, 1.0 and True all differ."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple) and repr(self) == repr(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


@dataclass(frozen=True)
class Axis:
    """What a field of `Workload` cannot say by its name, type and default."""

    help: str
    choices: Collection[str] = ()
    open_ended: bool = False  # an imported row may have a value that is not among the choices
    maximum: int = 2**53
    keywords: Mapping[str, AxisValue] = field(default_factory=dict)  # words that stand for values
    # Outside these modes and types of device the axis has no effect, and multiplies no points.
    modes: Collection[str] | None = None
    device_types: Collection[str] | None = None


class Workload(NamedTuple):
    """A value for every axis but the device."""

    model: Annotated[
        str,
        Axis(
            "A [built-in name](models.md); [`hf:ID`, `timm:NAME` or `FILE.onnx`](named-models.md); "
            "or [`file.py:function` or `package.module:function`](your-own-model.md)."
        ),
    ]
    model_axes: ModelAxes
    batch: Annotated[
        int,
        Axis(
            "Examples in a step, [halved until it fits](method.md#the-batch-cap). "
            "`max` is the largest power of two within memory and `max_step`.",
            maximum=MAX_BATCH,
            keywords={"max": MAX},
        ),
    ]
    framework: Annotated[
        str,
        Axis(
            "The [framework](models.md#frameworks) that runs the step.", FRAMEWORKS, open_ended=True
        ),
    ] = "torch"
    mode: Annotated[
        str,
        Axis(
            "What a step does. `train` includes the optimizer, and `forward` has no loss. "
            "`prefill` and `decode` are [a language model's](models.md#prefill-and-decode).",
            (*GRADIENT_MODES, "forward", *CACHE_MODES),
        ),
    ] = "train"
    optimizer: Annotated[
        str | None,
        Axis(
            "The optimizer. `rmsprop` has momentum, as in ParaDnn.",
            STATE_TENSORS,
            open_ended=True,
            modes=["train"],
        ),
    ] = "rmsprop"
    precision: Annotated[
        str,
        Axis(
            "`fp32` is true float32, and only GPUs have `tf32`. "
            "See [what is stored in 16 bits](models.md#16-bit-precisions).",
            PRECISIONS,
            open_ended=True,
        ),
    ] = "fp32"
    compile: Annotated[
        bool,
        Axis(
            "Whether to use `torch.compile`, which needs a C++ compiler, or XLA in TensorFlow. "
            "JAX and PyTensor always compile."
        ),
    ] = False
    infeed: Annotated[
        str,
        Axis(
            "With `resident` the batch stays on the device. "
            "With `host` it is assembled and copied for each step.",
            ("resident", "host"),
        ),
    ] = "resident"
    threads: Annotated[
        int | None,
        Axis(
            "Physical cores for one point.",
            maximum=4096,
            keywords={"all": None},  # a job on a CPU always has a count
            device_types=["cpu"],
        ),
    ] = None
    chips: Annotated[
        int,
        Axis(
            "[GPUs or TPU chips of one node](devices.md#several-chips) that share the batch, "
            "in JAX.",
            maximum=16,
        ),
    ] = 1
    weights: Annotated[
        str | None,
        Axis(
            "How [weights are stored](models.md#weights). "
            "`auto` is as `precision` without gradients, and `fp32` with them.",
            ("fp32", "bf16", "fp16", "int8"),
            open_ended=True,
            keywords={"auto": None},
        ),
    ] = None
    memory_format: Annotated[
        str | None,
        Axis(
            "The order of an image's values. `auto` is [what the framework "
            "advises](models.md#memory-format), and leaves your own module as it is written.",
            ("channels_last", "channels_first"),
            keywords={"auto": None},
        ),
    ] = None
    cuda_graphs: Annotated[
        bool,
        Axis("Whether torch replays the step as one CUDA graph.", device_types=["gpu"]),
    ] = False
    checkpointing: Annotated[
        bool,
        Axis(
            "Whether the backward pass [computes each block again](models.md#checkpointing) to "
            "save memory.",
            modes=GRADIENT_MODES,
        ),
    ] = False

    def axes(self) -> dict[str, AxisValue]:
        """Return every axis by name, the model's own included."""
        settings = dict(zip(SETTINGS, self.settings, strict=True))
        return {"model": self.model, **dict(self.model_axes), "batch": self.batch, **settings}

    def arguments(self) -> dict[str, AxisValue]:
        """Return the model's own axes under the names that a user's function takes."""
        return {
            name.removesuffix(Alias.SUFFIX) if isinstance(name, Alias) else name: value
            for name, value in self.model_axes
        }

    def with_batch(self, batch: int) -> "Workload":
        return tuple.__new__(Workload, (self.model, self.model_axes, batch, *self[3:]))

    @property
    def settings(self) -> tuple[Any, ...]:
        """The values of `SETTINGS`."""
        return self[3:]

    @property
    def element_bytes(self) -> int:
        """The size of one value of an activation."""
        return 2 if self.precision in ("bf16", "fp16") else 4

    @property
    def has_gradients(self) -> bool:
        return self.mode in GRADIENT_MODES

    @property
    def stored_precision(self) -> str:
        """The type of the inputs, and of the weights that are not quantized."""
        if self.weights not in (None, "int8"):
            return self.weights
        return self.precision if self.element_bytes == 2 and not self.has_gradients else "fp32"

    @property
    def stored_bytes(self) -> int:
        """The size of one value of `stored_precision`."""
        return 2 if self.stored_precision in ("bf16", "fp16") else 4


SETTINGS = Workload._fields[3:]  # how a step runs, as against what it computes
