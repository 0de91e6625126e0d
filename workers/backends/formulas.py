"""The layers and optimizers that compiled frameworks spell alike, by torch's own formulas."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from workers import optimizers
from workers.errors import Unsupported
from workers.models import ops
from workers.models.graph import Graph, Layer

Tensor = Any
State = list[Tensor]
Cell = Callable[[State, Tensor], State]  # from a state and one time step's input to the next state


class Primitives(NamedTuple):
    """What the formulas need of a framework, beyond its tensors' operators."""

    module: Any  # with `sqrt`, `zeros` and `zeros_like`
    activations: Mapping[str, Callable[[Tensor], Tensor]]
    concatenate: Callable[[list[Tensor], int], Tensor]
    # Multiplies by a weight, or by its transpose, and adds the bias unless that is None.
    linear: Callable[[Tensor, Tensor, Tensor, bool], Tensor]
    # Runs a cell over a batch of sequences, forwards or in reverse, and stacks its first state.
    scan: Callable[[Cell, State, Tensor, bool], Tensor]


def refuse_language_models(graph: Graph) -> None:
    if any(isinstance(layer.op, ops.SelfAttention) for layer in graph.layers):
        raise Unsupported("`decoder` runs in torch and JAX, which have fused attention")


def apply_layer(
    primitives: Primitives, layer: Layer, weights: dict[str, Tensor], inputs: list[Tensor]
) -> Tensor:
    """Lower a layer for which the framework has no kernel of its own."""
    tensor, weight = inputs[0], weights.get("weight")
    match op := layer.op:
        case ops.Dense() | ops.TiedDense():
            bias = weights["bias"] if op.bias else None
            return primitives.linear(tensor, weight, bias, isinstance(op, ops.TiedDense))
        case ops.Recurrent():
            projected = primitives.linear(tensor, weight, weights["bias"], False)
            zeros = primitives.module.zeros((tensor.shape[0], op.units), tensor.dtype)
            cell = partial(_gated_cell, primitives, op, weights["state_weight"])
            state = [zeros, zeros] if op.cell == "lstm" else [zeros]
            return primitives.scan(cell, state, projected, False)
        case ops.ClippedRecurrence():
            zeros = primitives.module.zeros_like(tensor[:, 0])
            cell = partial(_clipped_cell, primitives, weight)
            return primitives.scan(cell, [zeros], tensor, op.reverse)
        case ops.Positions():
            return tensor + weight
        case ops.Activation():
            return primitives.activations[op.kind](tensor)
        case ops.Add():
            return tensor + inputs[1]
        case ops.Subtract():
            return tensor - inputs[1]
        case ops.Concat():
            return primitives.concatenate(inputs, -1)
        case ops.Slice():
            return tensor[:, op.start : op.stop]
    raise NotImplementedError(op)


def _gated_cell(
    primitives: Primitives, op: ops.Recurrent, weight: Tensor, state: State, projected: Tensor
) -> State:
    """Return the next state, output first. `projected` is the input times its weight, biased."""
    sigmoid, tanh = primitives.activations["sigmoid"], primitives.activations["tanh"]

    def gate(gates: Tensor, index: int) -> Tensor:
        return gates[:, index * op.units : (index + 1) * op.units]

    recurrent = state[0] @ weight
    if op.cell == "gru":
        reset = sigmoid(gate(projected, 0) + gate(recurrent, 0))
        update = sigmoid(gate(projected, 1) + gate(recurrent, 1))
        candidate = tanh(gate(projected, 2) + reset * gate(recurrent, 2))
        return [candidate + update * (state[0] - candidate)]
    gates = projected + recurrent
    if op.cell == "rnn":
        return [tanh(gates)]
    memory = sigmoid(gate(gates, 1)) * state[1] + sigmoid(gate(gates, 0)) * tanh(gate(gates, 2))
    return [sigmoid(gate(gates, 3)) * tanh(memory), memory]


def _clipped_cell(primitives: Primitives, weight: Tensor, state: State, projected: Tensor) -> State:
    return [primitives.activations["clipped_relu"](projected + state[0] @ weight)]


def update(
    primitives: Primitives,
    optimizer: str,
    weight: Tensor,
    gradient: Tensor,
    state: State,
    steps: Tensor,
) -> tuple[Tensor, State]:
    """Return the next weight and optimizer state. `steps` counts this step too."""
    rate = optimizers.LEARNING_RATE
    if optimizer == "sgd":
        return weight - rate * gradient, []
    momentum, square = state
    if optimizer == "adamw":
        weight = weight * (1 - rate * optimizers.ADAMW_DECAY)
    if optimizer in ("adam", "adamw"):
        beta1, beta2 = optimizers.ADAM_BETAS
        momentum = beta1 * momentum + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        scale = primitives.module.sqrt(square / (1 - beta2**steps)) + optimizers.ADAM_EPSILON
        return weight - rate * momentum / (1 - beta1**steps) / scale, [momentum, square]
    square = optimizers.RMSPROP_DECAY * square + (1 - optimizers.RMSPROP_DECAY) * gradient**2
    scale = primitives.module.sqrt(square) + optimizers.RMSPROP_EPSILON
    momentum = optimizers.RMSPROP_MOMENTUM * momentum + gradient / scale
    return weight - rate * momentum, [momentum, square]
