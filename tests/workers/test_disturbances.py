"""A real worker that is suspended, has other work beside it, or runs a model with children."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import GIB, MIB, unstarved

from workers import clock
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.libraries import Stack
from workers.measure import suspension
from workers.measure.starvation import CoreWatch
from workers.outcomes import Failure, Timing, TransientFailure
from workers.protocol import RoundJob, Timeouts, UserCode
from workers.workload import Workload

DEVICE = describe(DeviceSlot())
SUSPENDED = TransientFailure("starved", "it was suspended")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's accounts")

MODEL = """\
import multiprocessing, os, pathlib, subprocess, time, torch
class Net(torch.nn.Linear):
    def forward(self, x):
        {step}
        return super().forward(x)
def model(batch):
    net = Net(8, 4)
    {setup}
    return net, (torch.ones(batch, 8),)
"""


@pytest.fixture(scope="module")
def worker():
    worker = Worker(DEVICE)
    worker.run(job())  # its warm process ends with the thread that starts it
    yield worker
    worker.close()


def job(step="pass", setup="pass", time_s=0.05, step_s=60, limit=GIB):
    code = UserCode("model", False, (("net.py", MODEL.format(step=step, setup=setup).encode()),))
    workload = Workload("net.py:model", (), 2, "torch", "forward", None, threads=1)
    return RoundJob(workload, time_s, limit, Timeouts(120, step_s), code)


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def in_a_step(worker, folder, act, **options):
    """Call `act` with the measuring process during a step, and return the job's outcome."""
    (note := folder / "pid").touch()
    step = f"pathlib.Path({str(note)!r}).write_text(str(os.getpid())); time.sleep(600)"
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(worker.run, job(step, **options))
        act(psutil.Process(int(until(note.read_text))))
        return outcome.result()


@contextmanager
def stopped(processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    yield
    for process in reversed(processes):
        process.send_signal(signal.SIGCONT)


@contextmanager
def frozen(processes):
    """As `docker pause` does it, with no signal."""
    group = Path(f"/sys/fs/cgroup/freezer/orchestrate-test-{os.getpid()}")
    group.mkdir()
    state = group / "freezer.state"
    try:
        for process in processes:
            (group / "cgroup.procs").write_text(str(process.pid))
        state.write_text("FROZEN")
        until(lambda: state.read_text().strip() == "FROZEN")
        yield
    finally:
        for pid in (group / "cgroup.procs").read_text().split():  # which thaws them
            (group.parent / "cgroup.procs").write_text(pid)
        until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


can_freeze = pytest.mark.skipif(
    not os.access("/sys/fs/cgroup/freezer", os.W_OK), reason="needs a freezer cgroup"
)


@pytest.mark.parametrize(
    ("suspend", "seconds"),
    [(stopped, 0.7), pytest.param(frozen, 0.05, marks=can_freeze)],
    ids=["stopped past the deadline", "briefly frozen"],
)
def test_a_suspended_round_is_discarded(worker, tmp_path, suspend, seconds):
    def pause(child):
        time.sleep(0.02)  # for the supervisor to go back to sleep
        with suspend([child.parent(), child]):
            time.sleep(seconds)

    assert in_a_step(worker, tmp_path, pause, step_s=0.6) == SUSPENDED


def test_a_round_whose_process_alone_is_stopped_is_discarded(worker, tmp_path):
    assert in_a_step(worker, tmp_path, psutil.Process.suspend) == SUSPENDED


def test_a_pause_between_rounds_and_a_models_own_sleep_cost_nothing(worker):
    unstarved(worker, job())
    with stopped(psutil.Process(worker.processes._of(Stack("torch"))._process.pid).children()):
        pass
    timing = unstarved(worker, job("time.sleep(0.05)"))
    assert min(timing.samples_s) >= 0.05


def test_a_model_that_hangs_by_itself_is_a_timeout(worker):
    step = "time.sleep(getattr(self, 'nap', 0)); self.nap = 600"
    outcome = worker.run(job(step, step_s=0.3))
    assert outcome == Failure("timeout", "stopped after 0.3s in a later step, idle")


@pytest.mark.parametrize(
    ("monotonic_s", "day_s", "suspended"),
    [(0.3, 0.3, False), (10, 10, True), (0.2, 3600, True)],
    ids=["a late wake-up", "a paused machine", "a laptop's sleep"],
)
def test_a_supervisor_that_oversleeps_was_suspended(monkeypatch, monotonic_s, day_s, suspended):
    readings = iter([(0, 0), (0, 0), (monotonic_s, day_s)])
    monkeypatch.setattr(suspension, "_clocks", readings.__next__)
    monkeypatch.setattr(suspension, "host", SimpleNamespace(wait=lambda *_: False))
    watch = suspension.SuspensionWatch(SimpleNamespace(was_stopped=lambda: False))
    watch.wait([], 0.2)
    assert watch.suspended == suspended


def test_the_clock_of_deadlines_leaves_out_a_pause(monkeypatch):
    readings = iter([100, 101, 102.5, 3702.5, 3703.5])
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=readings.__next__))
    awake_s = clock.AwakeClock()
    awake_s._thread = SimpleNamespace(is_alive=lambda: True)
    start = awake_s()
    assert [awake_s() - start for _ in range(4)] == [1, 2.5, 3.5, 4.5]


@linux_only
def test_starvation_names_the_other_work_without_its_arguments():
    core = DEVICE.cores[-1:]
    spin = ["/bin/sh", "-c", "while :; do :; done", "--token=hunter2"]
    with subprocess.Popen(spin) as model, subprocess.Popen(spin) as other:
        try:
            for process in (model, other):
                os.sched_setaffinity(process.pid, core)
            watch = CoreWatch(model.pid, core)
            time.sleep(0.3)
            detail = watch.starvation().detail
        finally:
            model.kill()
            other.kill()
    assert f"sh (pid {other.pid})" in detail
    assert f"pid {model.pid})" not in detail and "hunter2" not in detail


LOADER = """net.weights = torch.ones(2**24)
    class Noise(torch.utils.data.IterableDataset):
        def __iter__(self):
            held = torch.ones(2**24)
            while True: yield held[: 2**22].sum()
    net.batches = iter(torch.utils.data.DataLoader(Noise(), batch_size=None, num_workers=1))"""


@linux_only
def test_a_loaders_worker_is_the_models_own_work_and_memory(worker):
    step = "x = x + next(self.batches); self.weights[: 2**22].sum()"
    timing = unstarved(worker, job(step, LOADER, time_s=0.3))
    assert isinstance(timing, Timing)
    assert 128 * MIB < timing.peak_memory_bytes < 170 * MIB  # the weights are shared, not copied


def test_children_that_outgrow_the_limit_are_stopped(worker):
    grow = "lambda: (b'x' * 2**27, time.sleep(600))"
    start = f"multiprocessing.get_context('fork').Process(target={grow}).start()"
    count = 4 + len(DEVICE.cores) // 4
    outcome = worker.run(
        job("time.sleep(600)", f"for _ in range({count}): {start}", limit=50 * MIB)
    )
    assert outcome.kind == "out_of_memory"


@linux_only
def test_a_models_processes_and_shared_memory_end_with_its_round(worker, tmp_path):
    note, name = tmp_path / "pid", f"orchestrate-test-{os.getpid()}"
    setup = (
        f"subprocess.run('sleep 600 & echo $! > {note}', shell=True, start_new_session=True); "
        "from multiprocessing.shared_memory import SharedMemory; "
        f"net.shared = SharedMemory({name!r}, create=True, size=8)"
    )
    assert isinstance(unstarved(worker, job(setup=setup)), Timing)
    assert not psutil.pid_exists(int(note.read_text()))
    assert not Path("/dev/shm", name).exists()


def test_a_crash_is_seen_although_a_child_lives_on(worker):
    outcome = worker.run(job("os._exit(3) if os.fork() else time.sleep(600)"))
    assert outcome.kind == "crashed" and "status 3" in outcome.detail


def test_weights_that_are_mapped_from_a_file_count_in_the_peak(worker, tmp_path):
    (weights := tmp_path / "my weights.bin").write_bytes(bytes(64 * MIB))
    setup = f"net.table = torch.from_file({str(weights)!r}, size=2**24)"
    peak_bytes = unstarved(worker, job("self.table.sum()", setup)).peak_memory_bytes
    assert 64 * MIB <= peak_bytes < 72 * MIB


def test_a_models_processes_end_when_its_supervisor_is_killed(worker, tmp_path):
    children = []

    def kill(child):
        children.extend(child.children())
        child.parent().kill()

    outcome = in_a_step(worker, tmp_path, kill, setup="subprocess.Popen(['sleep', '600'])")
    assert outcome.kind == "crashed" and len(children) == 1
    until(lambda: not children[0].is_running() or children[0].status() == psutil.STATUS_ZOMBIE)
