"""Steps that are timed one by one, on an idle NVIDIA GPU."""

from dataclasses import replace
from statistics import median

import pytest
from support import GIB, fc, unstarved

from orchestrator.rows.aggregate import single_steps
from orchestrator.spec.point import without_idle_axes
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.libraries import Stack
from workers.protocol import RoundJob, SingleSteps, Timeouts

FRAMEWORKS = ["torch", "jax"]


@pytest.fixture(scope="module")
def worker():
    gpu = describe(DeviceSlot(type="gpu", accelerators=1, gpus=1))
    worker = Worker(gpu, stacks=[*map(Stack, FRAMEWORKS)])
    yield worker
    worker.close()


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("batch", [1, 4096])  # the host is the slower at one, and the GPU at 4096
def test_single_steps_leave_the_steps_time_as_it_is(worker, framework, batch):
    workload = fc(8, 2048, 2048, 1000, batch, framework=framework, mode="forward")
    plain = RoundJob(without_idle_axes(workload), 1, 8 * GIB, Timeouts(300, 60))
    asking = replace(plain, single_steps=SingleSteps(least=300))
    before, after = (unstarved(worker, round_job) for round_job in (plain, asking))
    step_s = median(after.samples_s)
    assert step_s == pytest.approx(median(before.samples_s), rel=0.05)
    assert len(single_steps(after)) >= 300
    assert median(single_steps(after)) > 0.95 * step_s
