"""The FC model in every framework, against a reference in float64 numpy."""

import jax
import numpy as np
import pytest
import torch
from support import TRAINING, fc

from workers import optimizers
from workers.backends import load_backend
from workers.backends.jax.programs import ProgramCache
from workers.backends.jax.tensors import DeviceTensors
from workers.backends.tensors import RandomTensor, batch_of, draw_on_host, magnitude_on_host
from workers.backends.torch import tensors as torch_tensors
from workers.backends.torch.cells import keep_cells_in_bf16
from workers.models import graph_of

SHAPE = {"layers": 3, "nodes": 24, "input": 10, "output": 7, "batch": 16}


GRAPH = graph_of("fc", fc(**SHAPE).model_axes)
WEIGHTS = {name: draw_on_host(RandomTensor.of(name, weight)) for name, weight in GRAPH.parameters()}


def stepped(framework, steps=1, mode="train", optimizer=None):
    workload = fc(**SHAPE, framework=framework, mode=mode, optimizer=optimizer)
    step = load_backend(framework)("cpu", 1).step(GRAPH, workload)
    step.load()
    for _ in range(steps):
        step.run()
    step.wait()
    return step


@pytest.fixture(scope="module")
def reference():
    batch, targets = map(draw_on_host, batch_of(GRAPH, SHAPE["batch"]))
    names = ["dense0", "dense2", "dense4", "dense6"]
    inputs = [batch.astype(np.float64)]
    for name in names:
        logits = inputs[-1] @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]
        inputs.append(np.maximum(logits, 0))
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    right = np.eye(SHAPE["output"])[targets]
    delta, gradients = (probabilities - right) / SHAPE["batch"], {}
    for name, x in reversed(list(zip(names, inputs[:-1], strict=True))):
        gradients |= {f"{name}.weight": x.T @ delta, f"{name}.bias": delta.sum(axis=0)}
        delta = delta @ WEIGHTS[f"{name}.weight"].T * (x > 0)
    loss = -np.log((probabilities * right).sum(axis=1)).mean()
    return {"output": logits, "loss": loss, "gradients": gradients}


@pytest.mark.parametrize("framework", TRAINING)
def test_output(framework, reference):
    output = stepped(framework, mode="forward").result()
    np.testing.assert_allclose(output, reference["output"], atol=1e-5)


@pytest.mark.parametrize("framework", TRAINING)
def test_loss_and_gradients_which_do_not_accumulate(framework, reference):
    step = stepped(framework, steps=2, mode="forward_backward")
    assert step.result() == pytest.approx(reference["loss"], rel=1e-5)
    gradients = dict(step.gradients())
    assert gradients.keys() == reference["gradients"].keys()
    for name, expected in reference["gradients"].items():
        np.testing.assert_allclose(gradients[name], expected, atol=1e-5)


@pytest.mark.parametrize("optimizer", optimizers.STATE_TENSORS)
def test_updates_are_the_same_in_every_framework(optimizer, monkeypatch):
    monkeypatch.setattr(optimizers, "LEARNING_RATE", 0.01)  # the real one hardly moves float32
    # TensorFlow's RMSProp adds epsilon under the root, which is another formula.
    alike = [name for name in TRAINING if (name, optimizer) != ("tensorflow", "rmsprop")]
    first, *others = (dict(stepped(name, 4, optimizer=optimizer).weights()) for name in alike)
    for name, weight in first.items():
        assert np.abs(weight - WEIGHTS[name]).max() > 1e-3
        for other in others:
            # Adam divides by a gradient's size, which magnifies the rounding of a tiny one.
            tolerance = 1e-4 if optimizer == "adam" else 2e-5
            np.testing.assert_allclose(other[name], weight, atol=tolerance)


def test_drawn_numbers_are_uniform_and_unrelated():
    first, second = (
        draw_on_host(RandomTensor(name, (300, 300), spread=2, mean=1)) for name in "ab"
    )
    assert (first.mean(), first.std()) == pytest.approx((1, 2), abs=0.02)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.flat, other.flat)[0, 1]) < 0.015
    assert np.linalg.matrix_rank(first) == 300
    counts = np.bincount(draw_on_host(RandomTensor("classes", (80_000,), bound=8)))
    assert counts == pytest.approx([10_000] * 8, rel=0.04)


@pytest.mark.parametrize(
    "magnitudes",
    [
        lambda arrays: list(map(magnitude_on_host, arrays)),
        lambda arrays: torch_tensors.magnitudes(map(torch.from_numpy, arrays)),
        lambda arrays: DeviceTensors(ProgramCache(None, False), jax.devices()).magnitudes(
            list(map(jax.numpy.asarray, arrays))
        ),
    ],
    ids=["host", "torch", "jax"],
)
def test_a_check_finds_zeros_and_numbers_that_are_not_finite(magnitudes):
    rows = [[0, 0, 0], [-1, 0, 1], [1, np.nan, 1], [1, 2, -np.inf]]
    zeros, sound, *broken = magnitudes(list(np.array(rows, np.float32)))
    assert zeros == 0 and 0 < sound < np.inf and not np.isfinite(broken).any()


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_torchs_optimizer_is_fused(optimizer):
    assert any("_fused_" in name for name in stepped("torch", optimizer=optimizer).profile(1))


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_a_cell_that_is_kept_in_bf16_trains_its_float32_weights(kind):
    cell, inputs = kind(4, 4), torch.rand(3, 2, 4)
    expected = cell(inputs)[0]
    keep_cells_in_bf16(cell)
    with torch.autocast("cpu", torch.half):
        outputs = cell(inputs)[0]
    outputs.sum().backward()
    assert outputs.dtype == torch.bfloat16 and torch.allclose(outputs.float(), expected, atol=0.02)
    assert all(w.grad.dtype == torch.float32 and w.grad.any() for w in cell.parameters())


def test_waiting_for_jax_leaves_nothing_running():
    workload = fc(4, 1024, 1024, 10, batch=256, framework="jax")
    step = load_backend("jax")("cpu", 1).step(graph_of(*workload[:2]), workload)
    step.load()
    for _ in range(3):
        step.run()
    step.wait()
    assert all(array.is_ready() for array in jax.live_arrays())
