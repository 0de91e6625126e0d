"""torch's CUDA graphs, int8 and counts on an idle NVIDIA GPU."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest
from support import GIB, fc, unstarved, workload_of

from orchestrator.spec.point import without_idle_axes
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.libraries import Stack
from workers.outcomes import Timing
from workers.protocol import RoundJob, Timeouts, UserCode
from workers.workload import Workload

MODELS = b"""
import torch
from torch import nn

class Reading(nn.Linear):
    def forward(self, x):
        return super().forward(x) * x.sum().item()

def reading(batch):
    return Reading(8, 8), (torch.ones(batch, 8),)

def wide(batch):
    layers = [nn.Linear(4096, 4096, bias=False) for _ in range(96)]  # 6 GiB in float32
    return nn.Sequential(*layers), (torch.ones(batch, 4096),)
"""

PRELUDE = """
import numpy as np
from support import workload_of
from workers import optimizers
from workers.backends import load_backend
from workers.models import counts_of, graph_of

def loaded(model, **axes):
    workload = workload_of(model, 4, **axes)
    step = load_backend("torch")("gpu", 1).step(graph_of(*workload[:2]), workload)
    step.load()
    return step
"""

SAME_TRAINING = """
optimizers.LEARNING_RATE = 1e-3
for optimizer in optimizers.STATE_TENSORS:
    eager, replayed = (
        loaded("fc", optimizer=optimizer, infeed="host", cuda_graphs=on) for on in (False, True)
    )
    for _ in range(3):  # the capture's warm-up
        eager.run()
    for step in (eager, replayed):
        for _ in range(5):
            step.run()
            step._host_batch[0][0].neg_()
            step.feed()
    np.testing.assert_allclose(replayed.result(), eager.result(), rtol=1e-3)
"""

SAME_COUNTS = """
for model in ("transformer", "rnn"):
    for precision in ("fp32", "fp16"):
        step = loaded(model, precision=precision)
        counts = step.count()
        assert (counts.flops, counts.precision) == (counts_of(step.workload).flops, precision)
"""


@pytest.fixture
def worker():
    device = describe(DeviceSlot(type="gpu", accelerators=1, gpus=1))
    worker = Worker(device, stacks=[Stack("torch")])
    yield worker
    worker.close()


def measure(worker, workload, code=None, limit_bytes=8 * GIB):
    job = RoundJob(without_idle_axes(workload), 1, limit_bytes, Timeouts(300, 60), code)
    return unstarved(worker, job)


def own(worker, function, limit_bytes=8 * GIB, **settings):
    workload = Workload(f"m.py:{function}", (), 1, mode="forward", **settings)
    return measure(worker, workload, UserCode(function, False, (("m.py", MODELS),)), limit_bytes)


@pytest.mark.parametrize("script", [SAME_TRAINING, SAME_COUNTS], ids=["replays", "counts"])
def test_the_gpu_agrees_with_the_reference(script):
    subprocess.run(
        [sys.executable, "-c", PRELUDE + script], cwd=Path(__file__).parents[1], check=True
    )


@pytest.mark.parametrize("compile", [False, True])
def test_a_graph_spares_a_small_step_its_launches(worker, compile):
    eager, replayed = (
        measure(worker, fc(32, 64, precision="fp16", compile=compile, cuda_graphs=on))
        for on in (False, True)
    )
    assert median(replayed.samples_s) < 0.7 * median(eager.samples_s)


def test_the_peak_holds_the_graphs_pool_and_the_next_point_does_not(worker):
    workload = workload_of("fc", 16384, layers=16, nodes=2048)
    before, replayed, after = (
        measure(worker, workload._replace(cuda_graphs=on)).peak_memory_bytes
        for on in (False, True, False)
    )
    assert 0.95 * before < replayed < 1.5 * before and after == before


def test_a_step_that_waits_for_the_gpu_cannot_be_captured_and_harms_nothing(worker):
    outcome = own(worker, "reading", cuda_graphs=True)
    assert outcome.kind == "unsupported" and "cannot be captured" in outcome.detail
    assert isinstance(own(worker, "reading"), Timing)


def test_a_model_that_fits_only_in_int8_loads(worker):
    pytest.importorskip("torchao")
    assert own(worker, "wide", 2 * GIB).kind == "out_of_memory"
    assert own(worker, "wide", 2 * GIB, weights="int8").counts.weights == "int8"
