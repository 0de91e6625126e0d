"""Users' models in a real worker."""

from dataclasses import replace
from pathlib import Path

import pytest
from support import GIB, MIB, unstarved

from orchestrator.rows.aggregate import percentiles
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.outcomes import Failure, Timing
from workers.protocol import BreakdownJob, RoundJob, SingleSteps, Timeouts, UserCode
from workers.workload import Workload

DEVICE = describe(DeviceSlot())
RECOMMENDER = (Path(__file__).parents[2] / "sweeps/models/recommender.py").read_bytes()

TORCH = """\
import os, sys, time, torch
from torch import nn
kept = []
class Net(nn.Linear):
    def forward(self, x):
        {}
        return super().forward(x)
def model(batch):
    return Net(8, 4), (torch.ones(batch, 8),)
"""


@pytest.fixture(scope="module")
def worker():
    worker = Worker(DEVICE)
    yield worker
    worker.close()


def job(
    source, framework="torch", mode="train", others=(), limit=GIB, step_s=60, time_s=0.05, **axes
):
    code = UserCode("model", False, (("net.py", source.encode()), *others))
    optimizer = "rmsprop" if mode == "train" else None
    workload = Workload("net.py:model", (), 2, framework, mode, optimizer, threads=1)
    return RoundJob(workload._replace(**axes), time_s, limit, Timeouts(120, step_s), code)


def recommender(framework, kind=RoundJob, **settings):
    axes = ("tables", 4), ("rows", 1000), ("width", 16)
    code = UserCode("recommender", True, (("recommender.py", RECOMMENDER),))
    workload = Workload("r.py:recommender", axes, 64, framework, threads=1, **settings)
    return kind(workload, 0.05, GIB, Timeouts(120, 60), code)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_both_frameworks_count_the_example_alike(worker, framework):
    timing = unstarved(worker, recommender(framework, precision="bf16", infeed="host"))
    assert timing.counts.params == 4 * 1000 * 16 + 80 * 256 + 256 + 256 + 1
    assert timing.counts.flops == 6 * 64 * (4 * 4 * 16 + 80 * 256 + 256)
    assert 0 < timing.metrics["infeed_share"] < 1
    assert timing.peak_memory_bytes < 40 * MIB  # the compiler's memory is not the step's


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_breakdown_finds_the_kinds_of_work(worker, framework):
    shares = unstarved(worker, recommender(framework, BreakdownJob)).shares
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)
    assert {"matmul", "optimizer", "embedding"} <= shares.keys()


def test_an_exception_names_the_users_line(worker):
    helper = ("utils.py", b"def check(x):\n    return x.reshape(5)")
    outcome = worker.run(job(TORCH.format("import utils; utils.check(x)"), others=[helper]))
    assert outcome.detail.startswith("utils.py:2: RuntimeError: shape '[5]' is invalid")


@pytest.mark.parametrize(
    ("line", "kind", "detail"),
    [
        ("sys.exit(3)", "error", "net.py:6: SystemExit: 3"),
        ("print('bye', flush=True); os._exit(3)", "crashed", "status 3 (last output: bye)"),
        ("time.sleep(600)", "timeout", "idle"),
        ("while True: print('x' * 200)", "too_slow", "still computing"),
        ("kept.append(torch.ones(2**22))", "out_of_memory", ""),
        ("x = x * float('nan')", "error", "not finite"),
    ],
    ids=["exits", "dies", "hangs", "prints without end", "leaks", "diverges"],
)
def test_misbehaviour_costs_only_its_own_job(worker, line, kind, detail):
    outcome = unstarved(worker, job(TORCH.format(line), limit=100 * MIB, step_s=2, time_s=1))
    assert outcome.kind == kind and detail in outcome.detail
    assert isinstance(unstarved(worker, job(TORCH.format("print('a chatty step')"))), Timing)


@pytest.mark.parametrize(
    "line",
    [
        "assert x.dtype == self.weight.dtype == self.bias.dtype == torch.bfloat16",
        "x = x.float(); assert self.weight.dtype == torch.bfloat16",
    ],
    ids=["all in 16 bits", "it needs autocast"],
)
def test_without_gradients_a_users_weights_are_stored_in_16_bits(worker, line):
    asked = job(TORCH.format(line), mode="forward", precision="bf16")
    assert isinstance(unstarved(worker, asked), Timing)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_model_that_fits_only_in_16_bits_can_be_built(worker, framework):
    made = {
        "torch": "torch.nn.Embedding(2**17, 1024), (torch.arange(2),)",
        "jax": "jax.numpy.take, jax.numpy.ones(2**27), (jax.numpy.arange(2),)",
    }
    source = f"import {framework}\ndef model(batch): return {made[framework]}"
    asked = job(source, framework, "forward", limit=450 * MIB, precision="bf16")
    assert 250 * MIB < unstarved(worker, asked).peak_memory_bytes < 300 * MIB


def test_weights_at_the_top_of_a_module_count_and_a_librarys_memory_does_not(worker, tmp_path):
    (tmp_path / "library.py").write_text("TABLE = b'x' * 2**26")
    weights = "shared.py", b"import torch\nLAYER = torch.nn.Linear(4096, 2048)"
    source = f"""
import sys
sys.path.append("{tmp_path}")
import library, shared, torch
def model(batch): return shared.LAYER, (torch.ones(batch, 4096),)
"""
    timing = unstarved(worker, job(source, mode="forward", others=[weights]))
    assert 32 * MIB <= timing.peak_memory_bytes < 48 * MIB


def test_sparse_gradients_are_left_to_the_plain_optimizer(worker):
    source = """
import torch
class Net(torch.nn.Embedding):
    def forward(self, x):
        return torch.nn.functional.embedding(x, self.weight, sparse=True)
def model(batch): return Net(9, 4), (torch.arange(batch),)
"""
    assert isinstance(unstarved(worker, job(source, optimizer="sgd")), Timing)


def test_a_compile_that_compiled_nothing_is_unsupported(worker):
    source = TORCH.format("pass").replace(
        "    def forward", "    @torch.compiler.disable\n    def forward"
    )
    outcome = worker.run(job(source, compile=True))
    assert outcome.kind == "unsupported" and "compiled nothing" in outcome.detail


def test_a_model_for_another_framework_is_unsupported(worker):
    outcome = worker.run(job(TORCH.format("pass"), framework="jax"))
    assert outcome == Failure(
        "unsupported", "the function returned a torch model; let it take `framework`"
    )


def test_a_wrong_return_value_is_explained(worker):
    outcome = worker.run(job(TORCH.format("pass").replace("8),)", "8))")))
    assert outcome.detail.startswith("TypeError: the inputs must be a tuple, such as (x,), or a")


@pytest.mark.parametrize(
    ("framework", "source"),
    [
        ("torch", TORCH.format("x = x * float('nan')")),
        ("jax", "import numpy\ndef model(batch): return lambda w, x: x / w, 0.0, (numpy.ones(2),)"),
    ],
    ids=["torch", "jax"],
)
def test_an_output_that_is_not_finite_is_an_error_in_inference_too(worker, framework, source):
    outcome = unstarved(worker, job(source, framework, mode="forward"))
    assert outcome == Failure("error", "the result was not finite after the timed steps")


HICCUPS = """
import time
import torch
class Net(torch.nn.Linear):
    calls = 0
    def forward(self, x):
        self.calls += 1
        if self.calls % 25 == 0:
            time.sleep(0.02)
        return super().forward(x)
def model(batch):
    return Net(8, 4), (torch.ones(batch, 8),)
"""


def test_one_slow_step_in_25_shows_in_p99_and_not_in_p90(worker):
    asked = replace(job(HICCUPS, mode="forward"), single_steps=SingleSteps(least=300))
    found = percentiles([unstarved(worker, asked)])
    assert found["step_ms_p90"] < 20 <= found["step_ms_p99"]
