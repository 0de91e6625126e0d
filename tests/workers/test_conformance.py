"""Every framework computes the same outputs and gradients from the same weights."""

from functools import cache
from importlib import import_module

import jax
import numpy as np
import pytest
from support import TRAINING, workload_of

from workers.backends import load_backend
from workers.backends.jax.tensors import DeviceTensors
from workers.backends.torch.tensors import fill_on_device
from workers.errors import Unsupported
from workers.models import MODELS, graph_of, ops
from workers.models.graph import INPUT, GraphBuilder

# ONNX Runtime lowers no graph: it runs torch's export, and checks that itself.
OTHERS = [name for name in TRAINING if name != "torch"]


@pytest.fixture(autouse=True)
def interpreted_pytensor(monkeypatch):
    """It takes a minute to compile a loop. The FC tests run it compiled."""
    if "pytensor" in TRAINING:
        config = import_module("pytensor").config
        monkeypatch.setattr(config, "mode", "FAST_COMPILE")
        monkeypatch.setattr(config, "cxx", "")


def images():
    """Every operation on images but dropout, with borrowed weights and a skip."""
    net = GraphBuilder((13, 13, 3))
    # A bias before the normalization would have a gradient of rounding errors alone.
    net.chain(ops.Conv(8, 3, 2, 1, bias=False), ops.BatchNorm(), ops.Activation("leaky_relu"))
    net.chain(
        ops.Conv(8, 3, 1, 1, groups=2), ops.LocalResponseNorm(alpha=0.5), ops.MaxPool(3, 2, 1)
    )
    shared = net.add(ops.Conv(8, 3, 1, 1, groups=8, bias=False))
    skip = net.repeat(shared, net.add(ops.Activation("tanh")))
    up = net.chain(ops.Deconv(8, 5, 2), ops.RELU, ops.AveragePool(2, 2), ops.Deconv(8, 4, 1))
    net.add(ops.Concat(), net.add(ops.Add(), up, net.add(ops.Upsample(), skip)), up)
    net.chain(ops.Flatten(), ops.Dense(20), ops.Unflatten(2))
    return net.graph("squared_error")


def speech():
    net = GraphBuilder((5, 6))
    projected = net.chain(ops.Dense(7, gain=900), ops.Activation("clipped_relu"), ops.Dense(7))
    net.add(ops.Add(), *(net.add(ops.ClippedRecurrence(r), projected) for r in (False, True)))
    net.chain(ops.Mean(), ops.Dense(3, gain=0.01))
    return net.graph()


def parts():
    net = GraphBuilder((9,))
    net.add(ops.Concat(), *(net.chain(ops.Slice(a, a + 4), ops.Dense(3), on=INPUT) for a in (0, 5)))
    return net.graph("squared_error")


def built_in(model, **axes):
    return lambda: graph_of(*workload_of(model, **axes)[:2])


SEQUENCE = {"layers": 2, "embedding": 6, "length": 5, "vocab": 11}
GRAPHS = {
    "images": images,
    "speech": speech,
    "parts": parts,
    "lenet": built_in("lenet"),
    "autoencoder": built_in("autoencoder", stage="2"),
    "transformer": built_in("transformer", layers=1, width=8, heads=2, length=5, vocab=11),
    **{cell: built_in("rnn", cell=cell, **SEQUENCE) for cell in ops.GATES},
}


def stepped(graph, framework, **settings):
    workload = workload_of("fc", batch=4, framework=framework, **settings)
    step = load_backend(framework)("cpu", 1).step(graph, workload)
    step.load()
    step.run()
    step.wait()
    return step


@cache
def in_torch(name, mode):
    return stepped(GRAPHS[name](), "torch", mode=mode)


def assert_close(actual, expected, tolerance=1e-4):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max() + 1e-7


@pytest.mark.parametrize("framework", OTHERS)
@pytest.mark.parametrize("name", GRAPHS)
def test_outputs_loss_and_gradients(name, framework):
    graph = GRAPHS[name]()
    if framework == "pytensor" and len(graph.input_shape) == 3:
        with pytest.raises(Unsupported, match="no convolution"):
            stepped(graph, framework)
        return
    assert_close(
        stepped(graph, framework, mode="forward").result(), in_torch(name, "forward").result()
    )
    step, expected = (
        stepped(graph, framework, mode="forward_backward"),
        in_torch(name, "forward_backward"),
    )
    assert_close(step.result(), expected.result())
    gradients, wanted = dict(step.gradients()), dict(expected.gradients())
    assert gradients.keys() == wanted.keys() == {n for n, p in graph.parameters() if p.trainable}
    for weight in wanted:
        assert_close(gradients[weight], wanted[weight], 1e-3)


def test_the_graphs_above_use_every_operation_of_every_model():
    def kinds(graphs):
        used = (layer.op for build in graphs for layer in build().layers)
        return {(type(op), getattr(op, "kind", None)) for op in used}

    # `decoder` is held to transformers instead.
    assert kinds(map(built_in, MODELS.keys() - {"decoder"})) - kinds(GRAPHS.values()) == {
        (ops.Dropout, None)
    }


@pytest.mark.parametrize("framework", TRAINING)
def test_dropout_keeps_the_mean_and_rests_in_forward(framework):
    net = GraphBuilder((3,))
    net.chain(ops.Dense(20_000), ops.Dropout(0.5))
    graph = net.graph("square")
    whole = np.square(stepped(graph, framework, mode="forward").result())
    assert whole.all()
    dropped = stepped(graph, framework, mode="forward_backward").result()
    assert dropped == pytest.approx(2 * whole.mean(), rel=0.05)


@pytest.mark.parametrize("framework", [name for name in TRAINING if name != "pytensor"])
@pytest.mark.parametrize(
    ("name", "precision"),
    [("images", "bf16"), ("transformer", "bf16"), ("gru", "bf16"), ("parts", "fp16")],
)
def test_16_bits_are_really_used_and_stay_close(name, precision, framework):
    step = stepped(GRAPHS[name](), framework, mode="forward_backward", precision=precision)
    exact = in_torch(name, "forward_backward").result()
    assert step.result() == pytest.approx(exact, rel=0.03)
    assert step.result() != pytest.approx(exact, rel=3e-7)


@pytest.mark.parametrize("framework", [name for name in TRAINING if name != "pytensor"])
@pytest.mark.parametrize("name", ["images", "transformer", "gru"])
def test_without_gradients_the_weights_are_stored_in_16_bits(name, framework):
    step = stepped(GRAPHS[name](), framework, mode="forward", precision="bf16")
    assert_close(step.result(), in_torch(name, "forward").result(), 0.05)
    for _, values in step.weights():
        assert (values == values.astype(jax.numpy.bfloat16)).all()


@pytest.mark.parametrize("name", ["images", "transformer"])
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_what_an_accelerator_draws_and_runs_is_the_same(name, framework, monkeypatch):
    """With the CPU in its place: drawn by the framework's own operations, and channels last."""
    expected = in_torch(name, "forward_backward")
    monkeypatch.setattr("workers.backends.jax.step.tensors_for", DeviceTensors)
    monkeypatch.setattr("workers.backends.torch.tensors._DRAWN_AT_ONCE", 100)
    monkeypatch.setattr("workers.backends.torch.graph_step.fill", fill_on_device)
    monkeypatch.setattr("workers.backends.torch.graph_step.runs_channels_last", lambda *_: True)
    step = stepped(GRAPHS[name](), framework, mode="forward_backward")
    assert_close(step.result(), expected.result())
    for found, wanted in [(step.weights, expected.weights), (step.gradients, expected.gradients)]:
        for (_, actual), (_, values) in zip(found(), wanted(), strict=True):
            assert_close(actual, values, 1e-3)


@pytest.mark.parametrize(
    "framework", [name for name in ("torch", "tensorflow") if name in TRAINING]
)
def test_compiling_changes_no_result(framework):
    step = stepped(parts(), framework, mode="forward", compile=True)
    assert_close(step.result(), in_torch("parts", "forward").result())


@pytest.mark.parametrize("framework", TRAINING)
def test_a_batch_fed_from_the_host_is_the_same_batch(framework):
    step = stepped(parts(), framework, mode="forward", infeed="host")
    step.feed()
    step.run()
    assert_close(step.result(), in_torch("parts", "forward").result())


@pytest.mark.parametrize("framework", [name for name in OTHERS if name != "jax"])
def test_the_other_frameworks_refuse_a_language_model(framework):
    with pytest.raises(Unsupported, match="runs in torch and JAX"):
        stepped(built_in("decoder")(), framework)


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize(
    "name", ["images", pytest.param("transformer", marks=pytest.mark.long), "lstm"]
)
def test_checkpointing_changes_no_gradient(name, framework):
    step = stepped(GRAPHS[name](), framework, mode="forward_backward", checkpointing=True)
    gradients = dict(step.gradients())
    for weight, wanted in in_torch(name, "forward_backward").gradients():
        assert_close(gradients[weight], wanted, 1e-3)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_checkpointing_needs_blocks(framework):
    with pytest.raises(Unsupported, match="no blocks"):
        stepped(parts(), framework, checkpointing=True)


@pytest.mark.parametrize("framework", [name for name in TRAINING if name != "pytensor"])
def test_weights_are_stored_as_asked(framework, monkeypatch):
    def in_16_bits(step):
        return all((part == part.astype(jax.numpy.bfloat16)).all() for _, part in step.weights())

    exact = in_torch("parts", "forward")
    cast = stepped(parts(), framework, mode="forward", precision="bf16", weights="fp32")
    assert_close(cast.result(), exact.result(), 0.03)
    assert (cast.result() != exact.result()).all()
    assert not in_16_bits(cast)

    monkeypatch.setattr("workers.optimizers.LEARNING_RATE", 0.1)
    optimizer = "rmsprop" if framework == "tensorflow" else "adam"
    mixed, pure = (
        stepped(parts(), framework, optimizer=optimizer, precision="bf16", weights=weights)
        for weights in ("fp32", "bf16")
    )
    pure.run(), mixed.run()
    assert in_16_bits(pure)
    for (_, actual), (_, wanted) in zip(pure.weights(), mixed.weights(), strict=True):
        assert_close(actual.astype(np.float32), wanted, 0.1)
