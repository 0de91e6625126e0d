"""Both sides of a split in real torch, as two threads on a real link."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import workload_of

from orchestrator.offload.layer_profile import LayerProfile
from orchestrator.offload.network import Network
from orchestrator.offload.problem import Problem
from orchestrator.offload.query import OffloadQuery
from orchestrator.offload.segments import segments_of
from workers.backends import load_backend
from workers.errors import Unsupported
from workers.models import graph_of
from workers.offload import codec
from workers.offload.half import Half
from workers.offload.layered_step import LayeredStep
from workers.offload.layers import time_layers
from workers.offload.link import PacedLink
from workers.offload.protocol import PartnerAbsent, PartnerLeft, Split, SplitJob, SplitRuns
from workers.outcomes import Failure, TransientFailure
from workers.protocol import Timeouts
from workers.workload import Workload


class Awkward(torch.nn.Module):
    """Two inputs, two outputs, a tuple between layers, a constant, and a write through a view."""

    def __init__(self):
        super().__init__()
        self.embed, self.cell = torch.nn.Embedding(9, 4), torch.nn.GRU(4, 4, batch_first=True)

    def forward(self, tokens, scale):
        x = self.embed(tokens) + self.embed(torch.arange(3))
        x[:, 0] *= scale
        first, second = self.cell(x)[0].chunk(2, dim=-1)
        return {"sum": (first + second).relu_(), "skip": x.mean()}


class Residual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = torch.nn.Conv2d(2, 2, 1), torch.nn.BatchNorm2d(2)

    def forward(self, x):
        out = self.norm(self.conv(x))
        out += x
        out = torch.nn.functional.dropout(out, 0.5, self.training)
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(out, out, out, dropout_p=0.5 * self.training)


MODELS = {
    "cnn": {"filters": 2},
    "transformer": {"layers": 1, "width": 8, "length": 4, "vocab": 9},
    "rnn": {"embedding": 4, "length": 3, "vocab": 5},
    "own": None,
}


def loaded(model, mode, make=lambda: (Awkward(), (torch.randint(9, (2, 3)), torch.rand(4)))):
    backend = load_backend("torch")("cpu", 1)
    if model == "own, with dropout":
        make = lambda: (Residual(), (torch.rand(2, 2, 4, 4),))  # noqa: E731
    if model == "own, by keyword":
        make = lambda: (Awkward(), {"scale": 0.5, "tokens": torch.randint(9, (2, 3))})  # noqa: E731
    if model.startswith("own"):
        step = backend.user_step(make, Workload("m.py:f", (), 2, mode=mode, optimizer=None))
    else:
        workload = workload_of(model, 2, mode=mode, **MODELS[model])
        step = backend.step(graph_of(*workload[:2]), workload)
    step.load()
    return step


def run_split(model, mode, seed, act):
    times = time_layers(LayeredStep(loaded(model, mode)), 1.0, 1)
    profile = LayerProfile.outline(times).with_side("mobile", times).with_side("cloud", times)
    query = OffloadQuery(
        Network("fast", 1e6, 1e6), update_fraction=None if mode == "forward" else 1
    )
    placement = tuple((np.random.default_rng(seed).random(len(times.layers)) < 0.5).tolist())
    segments = segments_of(Problem(profile, query), placement)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    steps = {side: loaded(model, mode) for side in ("mobile", "cloud")}
    halves = {side: Half(LayeredStep(step), segments, side) for side, step in steps.items()}

    def play(side):
        return act(halves[side], PacedLink(Split(segments, False, 1, 1, side, address, b"key")))

    with ThreadPoolExecutor() as pool:
        return next(iter(list(pool.map(play, halves)))), steps


@pytest.mark.parametrize("mode", ["forward", "forward_backward"])
@pytest.mark.parametrize("model", [*MODELS, "own, with dropout", "own, by keyword"])
def test_any_split_gives_the_unsplit_outputs(model, mode):
    assert run_split(model, mode, 0, lambda half, link: half.check(link))[0] < 1e-5


def test_8_bits_keep_values_to_half_a_step_and_their_layout():
    values = torch.rand(30, 40).t() * 2 - 3
    parts = list(map(bytearray, codec.encode(values, quantize=True)))
    back = codec.decode(parts, values, values.device)
    assert sum(map(len, parts)) == codec.sizes(values)[1] == 1208
    assert 0 < (back - values).abs().max() < 1.01 / 255 and back.stride() == values.stride()


@pytest.mark.parametrize("model", MODELS)
def test_any_split_gives_the_unsplit_gradients(model):
    whole = loaded(model, "forward_backward")
    whole.run()
    _, steps = run_split(model, "forward_backward", 1, lambda half, link: half.run(link, False))
    sides = [dict(step.gradients()) for step in steps.values()]
    assert all(sides)
    for name, expected in whole.gradients():
        added = sum(side.get(name, 0) for side in sides)
        np.testing.assert_allclose(added, expected, atol=1e-4 * np.abs(expected).max() + 1e-7)


def test_layer_times_add_up_to_the_step_and_know_their_sizes():
    times = time_layers(LayeredStep(loaded("cnn", "train")), 0.5, 2)
    graph = graph_of(*workload_of("cnn", filters=2)[:2])
    assert times.step_s == pytest.approx(0.5)
    assert [layer[:3] for layer in times.layers] == [
        (layer.name, layer.inputs, 2 * 4 * np.prod(layer.shape)) for layer in graph.layers
    ]
    assert times.loss_s > 0 and all(layer.backward_s > 0 for layer in times.layers)
    trained = sum(np.prod(weight.shape) for _, weight in graph.parameters() if weight.trainable)
    assert sum(layer.weight_bytes for layer in times.layers) == 4 * trained


def test_a_model_that_cannot_be_traced_is_unsupported():
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x + 1 if x.sum() > 0 else x

    with pytest.raises(Unsupported, match="cannot trace it"):
        LayeredStep(loaded("own", "forward", lambda: (Branching(), (torch.ones(2),))))


LEFT, STARVED = PartnerLeft("starved", "it left"), TransientFailure("starved", "it was suspended")
QUOTING = Failure("error", "the other side of the split went away")


@pytest.mark.parametrize(
    ("mobile", "cloud", "joint"),
    [
        (SplitRuns(()), SplitRuns(((1, 2, 3),)), SplitRuns(())),
        (LEFT, Failure("out_of_memory", "big"), Failure("out_of_memory", "in the cloud: big")),
        (
            PartnerAbsent("error", "alone"),
            Failure("unavailable", "no"),
            Failure("error", "in the cloud: no"),
        ),
        (PartnerAbsent("error", "alone"), PartnerAbsent("error", "too"), Failure("error", "alone")),
        (Failure("timeout", "idle"), STARVED, STARVED),
        (LEFT, QUOTING, Failure("error", f"in the cloud: {QUOTING.detail}")),
    ],
)
def test_a_split_has_the_outcome_of_the_side_that_knows_most(mobile, cloud, joint):
    job = SplitJob(workload_of("fc"), 1, 1, Timeouts(1, 1), split=Split((), False, 1, 1))
    assert job.joint_outcome(mobile, cloud) == joint
