"""The operations that graphs are made of.

Shapes are those of one example, with features last: (height, width, channels) for an image,
(time, features) for a sequence. A backend may keep them in another order.
"""

from dataclasses import dataclass
from math import prod
from typing import ClassVar, Literal, NamedTuple, final

Shape = tuple[int, ...]
Shapes = tuple[Shape, ...]

NORM_EPSILON = 1e-5


class Parameter(NamedTuple):
    name: str
    shape: Shape
    spread: float  # the standard deviation of its first values
    mean: float = 0
    trainable: bool = True


def _weights(shape: Shape, fan_in: float, gain: float, bias: int | None) -> tuple[Parameter, ...]:
    weight = Parameter("weight", shape, spread=(gain / fan_in) ** 0.5)
    return (weight, Parameter("bias", (bias,), 0.01)) if bias is not None else (weight,)


def _slide(shape: Shape, kernel: int, stride: int, padding: int) -> Shape:
    return tuple((side + 2 * padding - kernel) // stride + 1 for side in shape[:2])


@dataclass(frozen=True)
class Op:
    """By default an operation works element by element and has nothing to learn."""

    # What its backward pass needs kept.
    keeps_inputs: ClassVar[bool] = False
    keeps_output: ClassVar[bool] = False
    ends_block: ClassVar[bool] = False  # for checkpointing, beside the ends that a model marks

    def output_shape(self, inputs: Shapes) -> Shape:
        return inputs[0]

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        return ()

    def multiply_adds(self, inputs: Shapes) -> int:
        return 0

    def scratch(self, inputs: Shapes) -> int:
        """Return the elements that the backward pass needs kept beside its inputs and output."""
        return 0


# Products


@final
@dataclass(frozen=True)
class Dense(Op):
    """`x @ weight + bias` over the last dimension."""

    keeps_inputs = True
    units: int
    bias: bool = True
    gain: float = 2  # He's scale. Glorot's lets deep networks fade into denormals, which are slower

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*inputs[0][:-1], self.units)

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        width = inputs[0][-1]
        return _weights((width, self.units), width, self.gain, self.units if self.bias else None)

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(inputs[0]) * self.units


@final
@dataclass(frozen=True)
class TiedDense(Op):
    """`x @ weight.T + bias`, with the weight of the layer that it borrows from."""

    keeps_inputs = True
    units: int
    bias: bool = True

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*inputs[0][:-1], self.units)

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        return (Parameter("bias", (self.units,), 0.01),) if self.bias else ()

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(inputs[0]) * self.units


@final
@dataclass(frozen=True)
class Conv(Op):
    """A convolution, whose weight is (kernel, kernel, inputs of a group, filters)."""

    keeps_inputs = True
    filters: int
    kernel: int
    stride: int = 1
    padding: int = 0
    groups: int = 1
    bias: bool = True

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*_slide(inputs[0], self.kernel, self.stride, self.padding), self.filters)

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        window = self.kernel, self.kernel, inputs[0][-1] // self.groups
        return _weights(
            (*window, self.filters), prod(window), 2, self.filters if self.bias else None
        )

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(self.output_shape(inputs)) * self.kernel**2 * inputs[0][-1] // self.groups


@final
@dataclass(frozen=True)
class Deconv(Op):
    """A transposed convolution that doubles each side. Its weight is (k, k, filters, inputs)."""

    keeps_inputs = True
    filters: int
    kernel: int
    padding: int
    bias: bool = True

    @property
    def output_padding(self) -> int:
        return 2 + 2 * self.padding - self.kernel

    def output_shape(self, inputs: Shapes) -> Shape:
        return 2 * inputs[0][0], 2 * inputs[0][1], self.filters

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        shape = self.kernel, self.kernel, self.filters, inputs[0][-1]
        return _weights(
            shape, self.kernel**2 * inputs[0][-1] / 4, 2, self.filters if self.bias else None
        )

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(inputs[0]) * self.kernel**2 * self.filters


@final
@dataclass(frozen=True)
class Attention(Op):
    """Scaled dot-product attention on a query, a key and a value, without their projections."""

    keeps_inputs = keeps_output = True
    heads: int
    causal: bool = False

    def multiply_adds(self, inputs: Shapes) -> int:
        (queries, width), (keys, _), _ = inputs
        # Masked scores are not needed, and fused kernels skip them.
        return width * queries * (keys + 1 if self.causal else 2 * keys)


# Language models

ROTARY_BASE = 10_000


@final
@dataclass(frozen=True)
class SelfAttention(Op):
    """Causal attention with rotary positions, on queries, keys and values that lie side by side.

    Each of the `kv_heads` serves a group of neighbouring query heads.
    """

    keeps_inputs = keeps_output = True
    heads: int
    kv_heads: int
    head: int  # the width of each
    has_cache: bool = False  # whose last positions the tokens take
    earlier: int = 0  # the cache's positions before those, which only a single token may have

    def output_shape(self, inputs: Shapes) -> Shape:
        return inputs[0][0], self.heads * self.head

    def cache_shape(self, inputs: Shapes) -> Shape:
        """Return the shape of the cached keys, which the values have too."""
        return self.kv_heads, self.earlier + inputs[0][0], self.head

    def multiply_adds(self, inputs: Shapes) -> int:
        tokens = inputs[0][0]
        return self.heads * self.head * tokens * (2 * self.earlier + tokens + 1)

    def scratch(self, inputs: Shapes) -> int:
        return inputs[0][0] * (self.heads + self.kv_heads) * self.head  # as they are once rotated


@final
@dataclass(frozen=True)
class GatedSiLU(Op):
    """`silu(gate) * value`, which are the two halves of its input."""

    keeps_inputs = True

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*inputs[0][:-1], inputs[0][-1] // 2)

    def scratch(self, inputs: Shapes) -> int:
        return prod(self.output_shape(inputs))


@final
@dataclass(frozen=True)
class Experts(Op):
    """Gated feed-forward networks, of which a router mixes the best few for each token."""

    keeps_inputs = True
    count: int
    active: int
    ffn: int
    gain: float = 1

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        width = inputs[0][-1]
        return (
            Parameter("router", (width, self.count), width**-0.5),
            Parameter("gate_up", (self.count, width, 2 * self.ffn), width**-0.5),
            Parameter("down", (self.count, self.ffn, width), (self.gain / self.ffn) ** 0.5),
        )

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(inputs[0]) * (self.count + 3 * self.active * self.ffn)

    def scratch(self, inputs: Shapes) -> int:
        tokens, width = inputs[0]
        return tokens * self.active * (2 * width + 4 * self.ffn)


@final
@dataclass(frozen=True)
class LastPosition(Op):
    def output_shape(self, inputs: Shapes) -> Shape:
        return 1, inputs[0][-1]


# Sequences

GATES = {"rnn": 1, "lstm": 4, "gru": 3}


@final
@dataclass(frozen=True)
class Recurrent(Op):
    """A cell run over time from a zero state. Gates are in torch's order, with one bias each."""

    keeps_inputs = keeps_output = ends_block = True
    cell: str
    units: int

    def output_shape(self, inputs: Shapes) -> Shape:
        return inputs[0][0], self.units

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        width, gates = inputs[0][-1], GATES[self.cell] * self.units
        return (
            *_weights((width, gates), width, 1, gates),
            Parameter("state_weight", (self.units, gates), 0.5 / self.units**0.5),
        )

    def multiply_adds(self, inputs: Shapes) -> int:
        steps, width = inputs[0]
        return steps * (width + self.units) * GATES[self.cell] * self.units

    def scratch(self, inputs: Shapes) -> int:
        return inputs[0][0] * GATES[self.cell] * self.units


@final
@dataclass(frozen=True)
class ClippedRecurrence(Op):
    """Deep Speech's `h = clipped_relu(x + h @ weight)` over time, on inputs already projected."""

    keeps_output = True
    reverse: bool

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        width = inputs[0][-1]
        return _weights((width, width), width, 0.25, None)

    def multiply_adds(self, inputs: Shapes) -> int:
        return prod(inputs[0]) * inputs[0][-1]

    def scratch(self, inputs: Shapes) -> int:
        return prod(inputs[0])


@final
@dataclass(frozen=True)
class Embedding(Op):
    vocabulary: int
    width: int
    spread: float = 1

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*inputs[0], self.width)

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        return (Parameter("weight", (self.vocabulary, self.width), self.spread),)


@final
@dataclass(frozen=True)
class Positions(Op):
    """Adds a fixed table, with a row for each time step."""

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        return (Parameter("weight", inputs[0], 0.7, trainable=False),)


# Normalization


@final
@dataclass(frozen=True)
class BatchNorm(Op):
    """Normalizes by the batch's statistics, but by the running ones in `forward` mode."""

    keeps_inputs = True
    scale: float = 1

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        channels = inputs[0][-1:]
        return (
            Parameter("weight", channels, 0.01, mean=self.scale),
            Parameter("bias", channels, 0.01),
            Parameter("running_mean", channels, 0.01, trainable=False),
            Parameter("running_var", channels, 0.01, mean=1, trainable=False),
        )


@final
@dataclass(frozen=True)
class LayerNorm(Op):
    keeps_inputs = True

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        width = inputs[0][-1:]
        return Parameter("weight", width, 0.01, mean=1), Parameter("bias", width, 0.01)


@final
@dataclass(frozen=True)
class RMSNorm(Op):
    keeps_inputs = True

    def parameters(self, inputs: Shapes) -> tuple[Parameter, ...]:
        return (Parameter("weight", inputs[0][-1:], 0.01, mean=1),)


@final
@dataclass(frozen=True)
class LocalResponseNorm(Op):
    """`x / (1 + alpha × the mean square over `size` channels) ** beta`"""

    keeps_inputs = True
    size: int = 5
    alpha: float = 1e-4
    beta: float = 0.75

    def scratch(self, inputs: Shapes) -> int:
        return 3 * prod(inputs[0])


# Pooling


@final
@dataclass(frozen=True)
class MaxPool(Op):
    keeps_inputs = ends_block = True
    kernel: int
    stride: int
    padding: int = 0

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*_slide(inputs[0], self.kernel, self.stride, self.padding), inputs[0][-1])

    def scratch(self, inputs: Shapes) -> int:
        return 2 * prod(self.output_shape(inputs))  # the winners' 64-bit positions


@final
@dataclass(frozen=True)
class AveragePool(Op):
    kernel: int
    stride: int

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*_slide(inputs[0], self.kernel, self.stride, 0), inputs[0][-1])


@final
@dataclass(frozen=True)
class Mean(Op):
    """The mean over all positions of an image or a sequence."""

    def output_shape(self, inputs: Shapes) -> Shape:
        return inputs[0][-1:]


# Element by element

LEAK = 0.2
CLIP = 20.0


@final
@dataclass(frozen=True)
class Activation(Op):
    keeps_output = True
    kind: Literal["relu", "leaky_relu", "clipped_relu", "tanh", "sigmoid"]


RELU = Activation("relu")


@final
@dataclass(frozen=True)
class Dropout(Op):
    """Dropout does nothing in `forward` mode."""

    rate: float = 0.5

    def scratch(self, inputs: Shapes) -> int:
        return prod(inputs[0])


@final
@dataclass(frozen=True)
class Add(Op):
    pass


@final
@dataclass(frozen=True)
class Subtract(Op):
    pass


# Rearranging


@final
@dataclass(frozen=True)
class Concat(Op):
    """Joins its inputs along the features."""

    def output_shape(self, inputs: Shapes) -> Shape:
        return (*inputs[0][:-1], sum(shape[-1] for shape in inputs))


@final
@dataclass(frozen=True)
class Slice(Op):
    """A part of a vector, which is how one input stands for several."""

    start: int
    stop: int

    def output_shape(self, inputs: Shapes) -> Shape:
        return (self.stop - self.start,)


@final
@dataclass(frozen=True)
class Flatten(Op):
    """An image as a vector, one whole channel after another."""

    def output_shape(self, inputs: Shapes) -> Shape:
        return (prod(inputs[0]),)


@final
@dataclass(frozen=True)
class Unflatten(Op):
    """The inverse of `Flatten`, to a square."""

    side: int

    def output_shape(self, inputs: Shapes) -> Shape:
        return self.side, self.side, inputs[0][0] // self.side**2


@final
@dataclass(frozen=True)
class Upsample(Op):
    """Doubles each side by repeating pixels."""

    def output_shape(self, inputs: Shapes) -> Shape:
        height, width, channels = inputs[0]
        return 2 * height, 2 * width, channels
