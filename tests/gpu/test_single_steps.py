"""Steps that are timed one by one, on an idle NVIDIA GPU."""

from dataclasses import replace
from statistics import median

import pytest
from support import fc, unstarved
from test_gpu import FRAMEWORKS, job, worker  # noqa: F401 (a fixture)

from orchestrator.rows.aggregate import single_steps
from workers.protocol import SingleSteps


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("batch", [1, 4096])  # the host is the slower at one, and the GPU at 4096
def test_single_steps_leave_the_steps_time_as_it_is(worker, framework, batch):  # noqa: F811
    plain = job(fc(8, 2048, 2048, 1000, batch, framework=framework, mode="forward"))
    asking = replace(plain, single_steps=SingleSteps(least=300))
    before, after = (unstarved(worker, round_job) for round_job in (plain, asking))
    step_s = median(after.samples_s)
    assert step_s == pytest.approx(median(before.samples_s), rel=0.05)
    assert len(single_steps(after)) >= 300
    assert median(single_steps(after)) > 0.95 * step_s
