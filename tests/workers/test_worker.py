"""A real worker with real frameworks, without Ray."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from support import GIB, INSTALLED, MIB, TRAINING, fc, unstarved, workload_of

from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.models import costs_of
from workers.models.memory import floor_bytes
from workers.outcomes import Failure, Timing
from workers.protocol import PeakJob, RoundJob, Timeouts

DEVICE = describe(DeviceSlot())
FRAMEWORKS = ["torch", "jax"]
THREADS = len(DEVICE.cores)


@pytest.fixture(scope="module")
def worker():
    worker = Worker(DEVICE)
    for framework in FRAMEWORKS:
        worker.run(job(framework=framework))
    yield worker
    worker.close()


def job(*shape, time_s=0.05, limit=GIB, step_s=60, **axes):
    return RoundJob(fc(*shape, threads=THREADS, **axes), time_s, limit, Timeouts(120, step_s))


def while_stepping(worker, job, act):
    def measuring():
        forked = (child for warm in psutil.Process().children() for child in warm.children())
        return next((child for child in forked if child.cpu_times().user > 0.5), None)

    def interfere():
        while not (process := measuring()):
            time.sleep(0.05)
        act(process)

    threading.Thread(target=interfere, daemon=True).start()
    return worker.run(job)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_peak_memory_is_the_points_own(worker, framework):
    large = job(4, 2048, 2048, framework=framework)
    floor = floor_bytes(costs_of(large.workload), large.workload)
    assert floor <= unstarved(worker, large).peak_memory_bytes < 2 * floor
    assert unstarved(worker, job(framework=framework)).peak_memory_bytes < 32 * MIB


def test_jax_updates_its_weights_in_place_from_the_first_step(worker):
    training = job(8, 2048, 2048, framework="jax", optimizer="sgd")
    weight_bytes = 4 * costs_of(training.workload).params
    assert unstarved(worker, training).peak_memory_bytes < 1.5 * weight_bytes


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("batch", [2**13, 2**18], ids=["just over", "far over"])
def test_passing_the_limit_is_out_of_memory_and_harms_nothing(worker, framework, batch):
    outcome = worker.run(job(8, 512, batch=batch, framework=framework, limit=100 * MIB))
    assert outcome.kind == "out_of_memory"
    assert isinstance(unstarved(worker, job(framework=framework, limit=100 * MIB)), Timing)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_deepest_model_stays_finite(worker, framework):
    assert isinstance(unstarved(worker, job(128, 32, framework=framework, time_s=1)), Timing)


def test_a_peak_rate_is_plausible_for_a_cpu(worker):
    assert 1e9 < unstarved(worker, PeakJob("torch", "fp32", 1)).flops_per_s < 1e12


def test_an_exception_is_an_error(worker):
    assert worker.run(job(optimizer="lion", framework="jax")) == Failure(
        "error", "KeyError: 'lion'"
    )


@pytest.mark.parametrize(
    "victim", [lambda child: child, psutil.Process.parent], ids=["child", "warm"]
)
def test_a_killed_process_is_a_crash_that_leaves_no_file_and_the_next_job_runs(worker, victim):
    folders = []

    def kill(child):
        folders.append(child.cwd())
        victim(child).kill()

    assert while_stepping(worker, job(time_s=60), kill).kind == "crashed"
    assert isinstance(unstarved(worker, job()), Timing)
    assert not Path(folders[0]).exists()


def test_a_jobs_time_is_told_by_its_use(worker):
    worker.report(None)
    started = time.monotonic()
    timing = unstarved(worker, job(time_s=0.2))
    elapsed_s, spent = time.monotonic() - started, worker.report(timing).spent
    assert spent.keys() - {"discarded"} == {"starting", "building", "stepping", "checking"}
    assert sum(timing.samples_s) * timing.steps_per_sample < spent["stepping"]
    assert sum(spent.values()) < elapsed_s


def test_an_overrun_is_too_slow(worker):
    outcome = unstarved(worker, job(64, 1024, batch=4096 * THREADS, limit=64 * GIB, step_s=0.5))
    assert outcome == Failure("too_slow", "its first step was still computing after 0.5s")


@pytest.mark.skipif(sys.platform != "linux", reason="needs the kernel's account of each core")
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_round_beside_busy_processes_is_starved(worker, framework):
    with ExitStack() as stack:
        for _ in DEVICE.cores:
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        assert worker.run(job(4, 512, batch=256, framework=framework, time_s=2)).kind == "starved"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_tensor_that_nearly_fills_the_limit_can_be_loaded(worker, framework):
    tight = job(1, 8, 6000, batch=32768, framework=framework, mode="forward", optimizer=None)
    assert 700 * MIB < unstarved(worker, tight).peak_memory_bytes < GIB


@pytest.mark.parametrize("framework", [name for name in INSTALLED if name not in FRAMEWORKS])
@pytest.mark.long
def test_an_optional_framework_is_measured_without_its_compiler(worker, framework):
    settings = {} if framework in TRAINING else {"mode": "forward", "optimizer": None}
    large = job(2, 2048, 2048, framework=framework, **settings)
    timing, floor = unstarved(worker, large), floor_bytes(costs_of(large.workload), large.workload)
    assert floor <= timing.peak_memory_bytes < 3 * floor
    assert timing.first_step_s > max(timing.samples_s)


@pytest.mark.parametrize(("framework", "model"), [("torch", "rnn"), ("jax", "transformer")])
def test_a_kernel_that_the_cpu_lacks_is_never_an_error(worker, framework, model):
    workload = workload_of(model, 1, length=2, framework=framework, precision="fp16", threads=1)
    outcome = unstarved(worker, RoundJob(workload, 0.05, GIB, Timeouts(120, 60)))
    assert isinstance(outcome, Timing) or outcome.kind == "unsupported"


def test_a_framework_that_fails_every_model_is_the_workers_fault(tmp_path):
    (tmp_path / "torch.py").write_text("import os; os.abort()")
    broken = Worker(DEVICE, {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    outcome = broken.run(job())
    broken.close()
    assert outcome.kind == "unavailable" and "even a tiny model" in outcome.detail


@pytest.mark.long
def test_a_kernel_that_hides_a_refused_allocation_is_still_out_of_memory(worker):
    """XLA's convolutions say only that the operation failed."""
    axes = {"blocks": 4, "filters": 32, "image": 250, "output": 1500}
    workload = workload_of("cnn", 32, **axes, framework="jax", threads=THREADS)
    assert worker.run(RoundJob(workload, 0.05, GIB, Timeouts(120, 60))).kind == "out_of_memory"
