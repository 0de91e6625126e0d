"""TensorFlow: the whole step as a `tf.function` of its own operations, through XLA on request."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, final

import numpy as np
import tensorflow as tf

from workers import optimizers
from workers.backends import formulas
from workers.backends.base import Backend, Call, Runnable, Step
from workers.backends.formulas import State, Tensor
from workers.backends.tensors import Array, RandomTensor, batch_of, draw_on_host
from workers.errors import Unsupported
from workers.models import ops
from workers.models.graph import Graph, Layer
from workers.workload import Workload

_DTYPES = {"fp32": tf.float32, "tf32": tf.float32, "bf16": tf.bfloat16, "fp16": tf.float16}


@final
class TensorFlowBackend(Backend):
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        if cache:
            flag = f"--tf_xla_persistent_cache_directory='{cache / 'tensorflow'}'"
            os.environ["TF_XLA_FLAGS"] = f"{os.environ.get('TF_XLA_FLAGS', '')} {flag}"

    def step(self, graph: Graph, workload: Workload) -> Step:
        formulas.refuse_language_models(graph)
        if workload.stored_bytes == 2 and workload.optimizer in ("adam", "adamw"):
            raise Unsupported("its fused Adam would round its own constants to 16 bits")
        return _Step(graph, workload)

    def matrix_product(self, left: RandomTensor, right: RandomTensor, precision: str) -> Runnable:
        sides = (tf.cast(draw_on_host(side), _DTYPES[precision]) for side in (left, right))
        return Call(partial(tf.matmul, *sides))


BACKEND = TensorFlowBackend


@final
class _Step(Step):
    compiles_when_first_run = True

    def __init__(self, graph: Graph, workload: Workload) -> None:
        self._graph = graph
        self._workload = workload
        self._dtype = _DTYPES[workload.precision]
        self._call = tf.function(self._step, autograph=False, jit_compile=workload.compile)

    def load(self) -> None:
        self._weights = {
            name: tf.Variable(
                self._draw(RandomTensor.of(name, parameter)), trainable=parameter.trainable
            )
            for name, parameter in self._graph.parameters()
        }
        self._trained = {name: weight for name, weight in self._weights.items() if weight.trainable}
        count = optimizers.STATE_TENSORS[self._workload.optimizer or "sgd"]
        self._state = {
            name: [tf.Variable(tf.zeros_like(weight)) for _ in range(count)]
            for name, weight in self._trained.items()
        }
        self._steps = tf.Variable(0.0)
        batch = list(map(self._draw, batch_of(self._graph, self._workload.batch)))
        self._host_batch = batch if self._workload.infeed == "host" else []
        self._batch = [tf.constant(array) for array in batch]

    def _draw(self, tensor: RandomTensor) -> Array:
        array = draw_on_host(tensor)
        is_narrowed = self._workload.stored_bytes == 2 and not tensor.bound
        return array.astype(self._dtype.as_numpy_dtype) if is_narrowed else array

    def feed(self) -> None:
        self._batch = [tf.constant(array.copy()) for array in self._host_batch]

    def run(self) -> None:
        self._result = None  # or two steps' results would be held at once
        self._gradients: dict[str, Tensor] = {}
        self._result, self._gradients = self._call(*self._batch)

    def wait(self) -> None:
        """On a CPU a call returns when it is done."""

    def held_bytes(self) -> int:
        held = self._weights, self._state, self._batch, self._result, self._gradients
        return sum(part.dtype.size * part.shape.num_elements() for part in tf.nest.flatten(held))

    def result(self) -> Array:
        return np.asarray(tf.cast(self._result, tf.float32))

    def weights(self) -> Iterator[tuple[str, Array]]:
        return ((name, weight.numpy()) for name, weight in self._trained.items())

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return ((name, gradient.numpy()) for name, gradient in self._gradients.items())

    def _step(self, inputs: Tensor, targets: Tensor = None) -> tuple[Tensor, dict[str, Tensor]]:
        if not self._workload.has_gradients:
            return self._outputs(inputs), {}
        with tf.GradientTape() as tape:
            loss = self._loss(tf.cast(self._outputs(inputs), tf.float32), targets)
        # Gradients are dense even for embeddings, as in the other frameworks.
        sparse = tape.gradient(loss, self._trained)
        gradients = {name: tf.convert_to_tensor(gradient) for name, gradient in sparse.items()}
        if not (optimizer := self._workload.optimizer):
            return loss, gradients
        steps = self._steps.assign_add(1.0)
        for name, gradient in gradients.items():
            _update(optimizer, self._trained[name], gradient, self._state[name], steps)
        return loss, {}

    def _outputs(self, inputs: Tensor) -> Tensor:
        weights = {name: tf.cast(weight, self._dtype) for name, weight in self._weights.items()}
        inputs = tf.cast(inputs, self._dtype) if inputs.dtype.is_floating else inputs
        return self._graph.evaluate(inputs, weights, partial(_apply_layer, self._workload))

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self._graph.loss == "cross_entropy":
            return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, outputs))
        return tf.reduce_mean(
            tf.square(outputs if targets is None else outputs - tf.cast(targets, tf.float32))
        )


def _update(optimizer: str, weight: Tensor, gradient: Tensor, state: State, steps: Tensor) -> None:
    """Run TensorFlow's fused kernel. Its RMSProp adds epsilon under the root, unlike torch's."""
    rate = tf.constant(optimizers.LEARNING_RATE, weight.dtype)
    common = {"var": weight.handle, "grad": gradient, "lr": rate}
    if optimizer == "sgd":
        tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=rate, delta=gradient)
    elif optimizer in ("adam", "adamw"):
        if optimizer == "adamw":  # it has no fused kernel, so the decay is a pass of its own
            tf.raw_ops.ResourceApplyGradientDescent(
                var=weight.handle, alpha=rate * optimizers.ADAMW_DECAY, delta=weight
            )
        beta1, beta2 = optimizers.ADAM_BETAS
        tf.raw_ops.ResourceApplyAdam(
            **common,
            m=state[0].handle,
            v=state[1].handle,
            beta1=beta1,
            beta2=beta2,
            beta1_power=beta1**steps,
            beta2_power=beta2**steps,
            epsilon=optimizers.ADAM_EPSILON * tf.sqrt(1 - beta2**steps),  # it is not corrected
        )
    else:
        tf.raw_ops.ResourceApplyRMSProp(
            **common,
            mom=state[0].handle,
            ms=state[1].handle,
            rho=optimizers.RMSPROP_DECAY,
            momentum=optimizers.RMSPROP_MOMENTUM,
            epsilon=optimizers.RMSPROP_EPSILON,
        )


def _apply_layer(
    workload: Workload, layer: Layer, weights: dict[str, Tensor], inputs: list[Tensor]
) -> Tensor:
    tensor, training = inputs[0], workload.has_gradients
    batch, weight, bias = tensor.shape[0], weights.get("weight"), weights.get("bias")
    match op := layer.op:
        case ops.Conv() | ops.Deconv():
            images = _convolve(op, tensor, weight, (batch, *layer.shape))
            return tf.nn.bias_add(images, bias) if op.bias else images
        case ops.Attention():
            return _attention(op, *inputs)
        case ops.Recurrent("lstm") if tensor.dtype == tf.float32 and not workload.compile:
            return _fused_lstm(op, tensor, weights)
        case ops.Embedding():
            return tf.gather(weight, tensor)
        case ops.BatchNorm():
            names = ["weight", "bias", *([] if training else ["running_mean", "running_var"])]
            exact = [tf.cast(weights[name], tf.float32) for name in names]
            fused = tf.compat.v1.nn.fused_batch_norm
            return fused(tensor, *exact, epsilon=ops.NORM_EPSILON, is_training=training)[0]
        case ops.LayerNorm():
            moments = tf.nn.moments(tensor, [-1], keepdims=True)
            return tf.nn.batch_normalization(tensor, *moments, bias, weight, ops.NORM_EPSILON)
        case ops.LocalResponseNorm():
            exact = tf.cast(tensor, tf.float32)  # it has no 16-bit gradient
            normalized = tf.nn.lrn(exact, op.size // 2, 1, op.alpha / op.size, op.beta)
            return tf.cast(normalized, tensor.dtype)
        case ops.MaxPool():
            return tf.nn.max_pool2d(tensor, op.kernel, op.stride, _padding(op.padding))
        case ops.AveragePool():
            return tf.nn.avg_pool2d(tensor, op.kernel, op.stride, "VALID")
        case ops.Mean():
            return tf.reduce_mean(tensor, list(range(1, tensor.shape.rank - 1)))
        case ops.Dropout():
            return tf.nn.dropout(tensor, op.rate) if training else tensor
        case ops.Flatten():
            return tf.reshape(tf.transpose(tensor, (0, 3, 1, 2)), (batch, -1))
        case ops.Unflatten():
            return tf.transpose(tf.reshape(tensor, (batch, -1, op.side, op.side)), (0, 2, 3, 1))
        case ops.Upsample():
            return tf.image.resize(tensor, layer.shape[:2], "nearest")
    return formulas.apply_layer(_PRIMITIVES, layer, weights, inputs)


def _linear(tensor: Tensor, weight: Tensor, bias: Tensor, transposed: bool) -> Tensor:
    """Use one matrix product, however many leading dimensions there are."""
    is_matrix = tensor.shape.rank == 2
    rows = tensor if is_matrix else tf.reshape(tensor, (-1, tensor.shape[-1]))
    rows = tf.matmul(rows, weight, transpose_b=transposed)
    product = rows if is_matrix else tf.reshape(rows, (*tensor.shape[:-1], -1))
    return product if bias is None else tf.nn.bias_add(product, bias)


def _scan(cell: formulas.Cell, initial: State, sequences: Tensor, reverse: bool) -> Tensor:
    states = tf.scan(cell, _swap_batch_and_time(sequences), initial, reverse=reverse)
    return _swap_batch_and_time(states[0])


_ACTIVATIONS = {
    "relu": tf.nn.relu,
    "leaky_relu": partial(tf.nn.leaky_relu, alpha=ops.LEAK),
    "clipped_relu": lambda tensor: tf.minimum(tf.nn.relu(tensor), ops.CLIP),
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
}
_PRIMITIVES = formulas.Primitives(tf, _ACTIVATIONS, tf.concat, _linear, _scan)
_swap_batch_and_time = partial(tf.transpose, perm=(1, 0, 2))


def _padding(pixels: int) -> Any:
    return [[0, 0], [pixels] * 2, [pixels] * 2, [0, 0]] if pixels else "VALID"


def _convolve(
    op: ops.Conv | ops.Deconv, images: Tensor, weight: Tensor, output_shape: ops.Shape
) -> Tensor:
    if isinstance(op, ops.Deconv):
        return tf.nn.conv2d_transpose(images, weight, output_shape, 2, _padding(op.padding))
    strides, padding = (1, op.stride, op.stride, 1), _padding(op.padding)
    if op.groups == 1:
        return tf.nn.conv2d(images, weight, strides, padding)
    if op.groups == op.filters == images.shape[-1]:
        return tf.nn.depthwise_conv2d(images, tf.transpose(weight, (0, 1, 3, 2)), strides, padding)
    # A grouped convolution has no gradient on the CPU.
    groups = zip(tf.split(images, op.groups, -1), tf.split(weight, op.groups, -1), strict=True)
    return tf.concat([tf.nn.conv2d(*group, strides, padding) for group in groups], -1)


def _attention(op: ops.Attention, *inputs: Tensor) -> Tensor:
    heads = (tf.reshape(part, (*part.shape[:2], op.heads, -1)) for part in inputs)
    query, key, value = (tf.transpose(part, (0, 2, 1, 3)) for part in heads)
    scores = tf.matmul(query * query.shape[-1] ** -0.5, key, transpose_b=True)
    if op.causal:
        scores = tf.where(np.tri(scores.shape[-1], dtype=bool), scores, scores.dtype.min)
    return tf.reshape(tf.transpose(tf.nn.softmax(scores) @ value, (0, 2, 1, 3)), inputs[0].shape)


def _fused_lstm(op: ops.Recurrent, sequences: Tensor, weights: dict[str, Tensor]) -> Tensor:
    """Run the kernel's first version: the second's gradients differ from every framework's."""

    def reordered(gates: Tensor) -> Tensor:
        entry, forget, candidate, output = tf.split(gates, 4, -1)
        return tf.concat([entry, candidate, forget, output], -1)

    zeros, no_peephole = tf.zeros((sequences.shape[0], op.units)), tf.zeros(op.units)
    results = tf.raw_ops.BlockLSTM(
        seq_len_max=sequences.shape[1],
        x=_swap_batch_and_time(sequences),
        cs_prev=zeros,
        h_prev=zeros,
        w=reordered(tf.concat([weights["weight"], weights["state_weight"]], 0)),
        b=reordered(weights["bias"]),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        forget_bias=0,
        cell_clip=-1,
    )
    return _swap_batch_and_time(results[-1])
