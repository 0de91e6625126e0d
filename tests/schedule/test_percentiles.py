"""The percentiles of single steps, from the job that asks for them to the row and the search."""

from dataclasses import replace
from itertools import cycle, islice

import pytest
from support import GIB, Simulation, ideal, sweep_of, timing

from orchestrator import InputError
from workers.outcomes import Failure, Peak
from workers.protocol import PeakJob

GRID = "grid: {model: fc, mode: forward, batch: [1, 2, 4, 8, 16]}\n"
ONE_POINT = "grid: {model: fc, mode: forward, batch: 1}\n"


class Hiccups:
    """A step takes 1 ms for each example, and one in 25 takes four times as long."""

    def __init__(self):
        self.jobs = []

    def __call__(self, job):
        if isinstance(job, PeakJob):
            return Peak(1e12)
        self.jobs.append(job)
        if job.workload.batch > 64:
            return Failure("out_of_memory", "an allocation was refused")
        step_s, asked = job.workload.batch / 1000, job.single_steps
        count = max(asked.wanted, asked.least if step_s <= asked.unless_over_s else 0)
        steps = tuple(islice(cycle([step_s] * 24 + [4 * step_s]), count))
        return replace(timing(step_s), steps_per_sample=10, single_steps_s=steps)

    @property
    def least(self):
        return [job.single_steps.least for job in self.jobs]


def figures(row):
    return [row[name] and round(row[name], 3) for name in ("step_ms", "step_ms_p90", "step_ms_p99")]


def test_stored_rounds_with_too_few_steps_get_the_rest_in_one_more(sqlite_store):
    device = Hiccups()
    sqlite_store.launch(ONE_POINT, respond=device)
    assert figures(*sqlite_store.rows()) == [1, 1, None]
    for name in ("test", "test", "another"):
        sqlite_store.launch(ONE_POINT + "measure: {steps: 300}", name=name, respond=device)
    assert device.least == [0, 270]
    assert list(map(figures, sqlite_store.rows())) == [[1, 1, 4]] * 2


def test_steps_are_spread_over_the_rounds_and_pooled(sqlite_store):
    device = Hiccups()
    sqlite_store.launch(ONE_POINT + "measure: {steps: 300, rounds: 3}", respond=device)
    assert device.least == [100] * 3
    assert figures(*sqlite_store.rows()) == [1, 1, 4]


def test_steps_with_gradients_have_no_percentiles(sqlite_store):
    def respond(job):
        assert isinstance(job, PeakJob) or not job.single_steps.least
        return ideal(job) if isinstance(job, PeakJob) else replace(timing(), samples_s=(0.1,) * 400)

    sqlite_store.launch("grid: {model: fc}\nmeasure: {steps: 300}", respond=respond)
    assert figures(*sqlite_store.rows()) == [100, None, None]


def test_a_search_finds_the_largest_throughput_within_a_limit_on_p99(sqlite_store):
    def respond(job):
        outcome = device(job)
        if isinstance(job, PeakJob):
            return outcome
        return replace(outcome, samples_s=(outcome.samples_s[0] + 1e-4,) * 5)

    device = Hiccups()
    text = GRID + "search: {maximize: throughput, where: step_ms_p99 <= 10, trials: 5}"
    sqlite_store.launch(text, respond=respond)
    rows = sqlite_store.rows()
    assert sweep_of(text).search.best(rows)["batch"] == 2
    # Batch 16 is past the limit with every step, so it is spared the three hundred.
    assert [figures(row)[2] for row in rows] == [4, 8, 16, 32, None]
    assert len(device.jobs) == 5


def test_the_tries_of_the_largest_batch_are_spared_the_steps(sqlite_store):
    device = Hiccups()
    text = "grid: {model: fc, mode: forward, batch: max}\nmeasure: {steps: 300}"
    sqlite_store.launch(text, respond=device, memory_limit_bytes=GIB)
    assert [job.workload.batch for job in device.jobs if job.single_steps.least] == [64]
    assert figures(*sqlite_store.rows()) == [64, 64, 256]


def test_steps_that_cannot_end_within_the_time_limit_are_not_started():
    grid = "grid: {model: fc, mode: forward, nodes: 4096, batch: 1024}\n"
    assert Simulation().launch(grid, time_limit=60).tried
    assert not Simulation().launch(grid + "measure: {steps: 300}", time_limit=60).tried


def test_a_search_by_a_percentile_tries_no_point_with_gradients():
    grid = "grid: {model: fc, mode: [train, forward], batch: [1, 2]}\n"
    tried = Simulation().launch(grid + "search: {minimize: step_ms_p90, trials: 4}").tried
    assert [workload.mode for workload in tried] == ["forward"] * 2


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ("minimize: step_ms_p99", "step_ms_p99 needs a `mode` without gradients"),
        ("maximize: tokens_per_s", "tokens_per_s needs a model of sequences"),
        ("minimize: cost_per_million_tokens", "cost_per_million_tokens needs `prices`"),
    ],
)
def test_a_search_by_a_column_that_stays_empty_is_refused(goal, cause):
    with pytest.raises(InputError, match=cause):
        sweep_of(f"grid: {{model: fc}}\nsearch: {{{goal}, trials: 4}}")
