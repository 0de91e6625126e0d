"""The settings that every backend gives its optimizers."""

# ParaDnn's rate of 0.1 turns deep models to NaN on a repeated batch. A step's work is the same.
LEARNING_RATE = 1e-6

RMSPROP_DECAY = 0.9
RMSPROP_MOMENTUM = 0.9
RMSPROP_EPSILON = 1.0

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
ADAMW_DECAY = 0.01

# How many tensors each keeps for every parameter.
STATE_TENSORS = {"rmsprop": 2, "sgd": 0, "adam": 2, "adamw": 2}
