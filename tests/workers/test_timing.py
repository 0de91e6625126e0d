"""With a made-up clock, so that every assertion is exact."""

from itertools import chain, cycle, repeat

import pytest

from workers.backends.base import Runnable
from workers.measure.timing import Stopwatch
from workers.protocol import SingleSteps


class Asynchronous(Runnable):
    """Like an accelerator: starting is free, and the time passes while waiting."""

    def __init__(self, seconds):
        self.seconds = iter(seconds)
        self.now = self.queued = self.steps = 0

    def run(self):
        self.queued += next(self.seconds)
        self.steps += 1

    def wait(self):
        self.now += self.queued
        self.queued = 0


class Synchronous(Asynchronous):
    def run(self):
        super().run()
        self.wait()


class SlowToAnswer(Asynchronous):
    """Each wait costs a millisecond, which steps that run back to back do not pay."""

    def wait(self):
        super().wait()
        self.now += 2**-10


def stopwatch_on(seconds, kind=Asynchronous):
    work = kind(seconds)
    return work, Stopwatch(work, lambda: None, lambda: work.now)


def test_short_steady_steps_are_timed_in_blocks_and_stop_early():
    work, stopwatch = stopwatch_on(repeat(2**-10))
    samples = stopwatch.sample(2**-10, time_s=1)
    assert set(samples.seconds_per_step) == {2**-10}
    assert (samples.steps_per_sample, samples.stopped_by) == (11, "precision")
    assert 0.25 <= work.now < 0.27


def test_noisy_steps_use_the_time_and_no_more():
    work, stopwatch = stopwatch_on(cycle([0.02, 0.03, 0.04]))
    assert stopwatch.sample(0.02, time_s=1).stopped_by == "time"
    assert 0.95 < work.now <= 1


def test_a_step_longer_than_the_time_is_timed_once():
    _, stopwatch = stopwatch_on(repeat(3))
    assert stopwatch.sample(3, time_s=1).seconds_per_step == (3,)


def test_warming_up_goes_on_while_steps_get_faster():
    work, stopwatch = stopwatch_on(chain([8, 6, 5], repeat(5)))
    assert stopwatch.warm_up(stopwatch.block()) == 5
    assert work.steps == 4


def test_a_long_round_keeps_its_blocks_short():
    _, stopwatch = stopwatch_on(repeat(0.125))
    assert stopwatch.sample(0.125, time_s=600).steps_per_sample == 8


def timed(kind, seconds, single):
    """Return a round's samples, its single steps, and the time that both took."""
    work, stopwatch = stopwatch_on(seconds, kind)
    step_s = stopwatch.warm_up(stopwatch.block())
    warm_s = work.now
    samples = stopwatch.sample(step_s, 1, single)
    return samples, stopwatch.single_steps(samples, 1, single), work.now - warm_s


def test_a_synchronous_device_gives_single_steps_in_no_more_time():
    def steps():
        return cycle([2**-10] * 24 + [2**-8])

    plain, none, plain_s = timed(Synchronous, steps(), SingleSteps())
    samples, single, seconds = timed(Synchronous, steps(), SingleSteps(wanted=30))
    assert (samples, seconds, none) == (plain, plain_s, ())
    assert len(single) == len(samples.seconds_per_step) * samples.steps_per_sample
    assert set(single) == {2**-10, 2**-8}


@pytest.mark.parametrize(
    ("asked", "count"),
    [
        (SingleSteps(wanted=30), 30),
        (SingleSteps(wanted=30, least=2000), 2000),
        (SingleSteps(wanted=30, least=2000, unless_over_s=2**-11), 30),
    ],
)
def test_an_accelerators_blocks_stay_back_to_back_and_single_steps_follow(asked, count):
    plain, _, _ = timed(SlowToAnswer, repeat(2**-10), SingleSteps())
    samples, single, _ = timed(SlowToAnswer, repeat(2**-10), asked)
    assert samples == plain
    assert single == (2**-9,) * count


def test_very_short_steps_get_enough_for_every_percentile_unasked():
    assert len(timed(Asynchronous, repeat(2**-14), SingleSteps(wanted=30))[1]) == 300


@pytest.mark.parametrize(
    ("step_s", "asked", "count"),
    [
        (2**-6, SingleSteps(), 16),
        (2**-6, SingleSteps(wanted=30), 30),
        (2**-4, SingleSteps(wanted=30), 5),  # thirty would pass the time
        (2**-4, SingleSteps(wanted=10), 10),
        (2, SingleSteps(least=300), 300),
        (2, SingleSteps(least=300, unless_over_s=1), 1),
    ],
)
def test_long_steps_are_single_already_and_go_on_while_a_percentile_needs_it(step_s, asked, count):
    samples, single, _ = timed(Asynchronous, repeat(step_s), asked)
    assert (samples.seconds_per_step, single) == ((step_s,) * count, ())
