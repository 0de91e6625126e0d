"""torch's optimizers, with the settings that every backend shares."""

from collections.abc import Iterable

from torch import Tensor, optim

from workers import optimizers


def new_optimizer(
    kind: str, weights: Iterable[Tensor], fused: bool, capturable: bool
) -> optim.Optimizer:
    """A `capturable` one counts its steps on the device, where a CUDA graph can reach them."""
    rate = optimizers.LEARNING_RATE
    if kind == "sgd":
        return optim.SGD(weights, rate, fused=fused or None)
    if kind == "rmsprop":  # which has no fused kernel
        decay, epsilon = optimizers.RMSPROP_DECAY, optimizers.RMSPROP_EPSILON
        momentum = optimizers.RMSPROP_MOMENTUM
        return optim.RMSprop(
            weights, rate, decay, epsilon, momentum=momentum, capturable=capturable
        )
    adam = optim.AdamW if kind == "adamw" else optim.Adam
    decay = optimizers.ADAMW_DECAY if kind == "adamw" else 0
    betas, epsilon = optimizers.ADAM_BETAS, optimizers.ADAM_EPSILON
    return adam(weights, rate, betas, epsilon, decay, fused=fused or None, capturable=capturable)
