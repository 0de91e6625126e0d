"""Checks that need an idle NVIDIA GPU: `make test-gpu`. They fail without one."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest
from support import GIB, fc, unstarved, workload_of

import orchestrator
from orchestrator.spec.point import without_idle_axes
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.libraries import Stack
from workers.outcomes import Timing
from workers.protocol import RoundJob, Timeouts, UserCode
from workers.workload import Workload

FRAMEWORKS = ["torch", "jax"]
SHAPE = 8, 4096, 4096, 1000, 4096

EVENTS = """
import statistics, torch
from torch import nn
layers = [layer for _ in range(8) for layer in (nn.Linear(4096, 4096), nn.ReLU())]
model = nn.Sequential(*layers, nn.Linear(4096, 1000)).cuda()
for layer in model[::2]:
    nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
x, y = torch.randn(4096, 4096).cuda(), torch.randint(1000, (4096,)).cuda()
optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-6, alpha=0.9, eps=1.0, momentum=0.9)
events = [torch.cuda.Event(enable_timing=True) for _ in range(16)]
for event in events:
    event.record()
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
torch.cuda.synchronize()
print(statistics.median(a.elapsed_time(b) for a, b in zip(events[4:], events[5:])) / 1000)
"""

GREEDY = b"""
def model(batch, framework):
    if framework == "jax":
        import jax.numpy as jnp
        return jnp.multiply, jnp.ones(batch // 2**20), (jnp.ones((2**20, batch // 2**20)),)
    import torch
    return torch.nn.Linear(1, 2**20), (torch.ones(batch // 2**20, 1),)
"""

SAME_NUMBERS = """
import os; os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import numpy as np
from support import workload_of
from workers.backends import load_backend
from workers.models import graph_of

def loss(model, framework, device, precision):
    workload = workload_of(model, 4, framework=framework, precision=precision)
    step = load_backend(framework)(device, 1).step(graph_of(*workload[:2]), workload)
    step.load(), step.run()
    return step.result()

for model, framework in [("lenet", "jax"), ("lenet", "torch"), ("rnn", "torch")]:
    on_cpu = loss(model, "torch", "cpu", "fp32")
    np.testing.assert_allclose(loss(model, framework, "gpu", "fp32"), on_cpu, rtol=1e-3)
np.testing.assert_allclose(loss("rnn", "torch", "gpu", "bf16"), on_cpu, rtol=0.03)
"""


@pytest.fixture(scope="module")
def worker():
    worker = Worker(
        describe(DeviceSlot(type="gpu", accelerators=1, gpus=1)), stacks=[*map(Stack, FRAMEWORKS)]
    )
    yield worker
    worker.close()


def job(workload, code=None):
    return RoundJob(without_idle_axes(workload), 1, 8 * GIB, Timeouts(300, 60), code)


def measure(worker, *shape, **axes):
    return unstarved(worker, job(fc(*shape, **axes)))


def python(script):
    return subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])


def test_step_time_is_within_3_percent_of_cuda_events(worker):
    ours_s = median(measure(worker, *SHAPE).samples_s)
    worker.release()
    assert ours_s == pytest.approx(float(python(EVENTS)), rel=0.03)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_running_out_of_memory_harms_nothing(worker, framework):
    before = measure(worker, *SHAPE, framework=framework)
    code = UserCode("model", True, (("greedy.py", GREEDY),))
    far_too_many = worker.run(job(Workload("greedy.py:model", (), 2**36, framework), code))
    after = measure(worker, *SHAPE, framework=framework)
    assert far_too_many.kind == "out_of_memory"
    assert median(after.samples_s) == pytest.approx(median(before.samples_s), rel=0.05)
    assert after.peak_memory_bytes == pytest.approx(before.peak_memory_bytes, rel=0.05)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_fp32_is_not_tf32(worker, framework):
    exact, loose = (
        measure(worker, *SHAPE, framework=framework, precision=name) for name in ("fp32", "tf32")
    )
    if not isinstance(loose, Timing):
        pytest.skip(loose.detail)
    assert median(exact.samples_s) > 1.3 * median(loose.samples_s)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_small_point_after_a_large_one_has_its_own_peak(worker, framework):
    worker.release()
    first = measure(worker, framework=framework).peak_memory_bytes
    worker.release()
    measure(worker, *SHAPE, framework=framework)
    assert worker.processes.holding_device() == 1  # it is kept
    assert measure(worker, framework=framework).peak_memory_bytes == first


def test_another_depth_is_compiled_ahead_and_then_only_loaded(worker):
    measure(worker, *SHAPE, framework="jax")
    deeper = job(fc(16, *SHAPE[1:], framework="jax"))
    turns = (worker.run(job(fc(layers)), ahead=[deeper]) for layers in range(1, 60))
    assert any(worker.report(outcome).compiled for outcome in turns)
    assert unstarved(worker, deeper).first_step_s < 1


def test_attention_in_jax_keeps_no_scores(worker):
    sizes = {"layers": 1, "width": 256, "heads": 4, "length": 8192, "vocab": 64}
    workload = workload_of("transformer", 1, **sizes, framework="jax", precision="fp16")
    assert unstarved(worker, job(workload)).peak_memory_bytes < GIB // 2  # one layer's take that


def test_a_compiled_step_runs_and_its_second_round_compiles_nothing(worker):
    first, second = (measure(worker, 4, 512, compile=True, infeed="host") for _ in range(2))
    assert second.first_step_s < 0.8 * first.first_step_s


def test_the_gpu_computes_what_the_cpu_does(worker):
    worker.release()
    python(SAME_NUMBERS)


def test_a_gpu_on_which_another_process_works_is_left_alone(worker):
    script = "import torch; x = torch.ones(2**28).cuda(); print(flush=True)\nwhile True: x.neg_()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        outcome = worker.run(job(fc()))
        other.kill()
    assert outcome.kind == "starved"


def test_a_launch_caps_the_batch_meters_energy_and_stays_under_the_peak(worker, tmp_path):
    worker.release()
    (tmp_path / "gpu.yaml").write_text(
        "x-fc: &fc {model: fc, layers: 8, nodes: 4096, precision: fp16, device: gpu}\n"
        "grid: [{<<: *fc, batch: 4096, framework: jax}, {<<: *fc, batch: [4096, 1048576, max]}]"
    )
    orchestrator.launch(tmp_path / "gpu.yaml", db=tmp_path / "db", memory_limit="6GiB")
    rows = orchestrator.results(db=tmp_path / "db").to_pylist()
    assert [(row["status"], row["device_type"]) for row in rows] == [("ok", "gpu")] * 4
    for row in rows:
        assert row["capped"] == (row["batch_requested"] == 1048576)
        assert row["peak_memory_bytes"] <= 6 * GIB
        assert 0.1 < row["flops_utilization"] <= 1
        assert 20 < row["step_energy_mj"] / row["step_ms"] < 1500  # watts
