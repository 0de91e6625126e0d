"""Warming up, then timing blocks of steps until their median is known well enough.

Percentiles need steps that are timed one by one. A block's own steps serve wherever waiting for
each of them costs no time. Otherwise the blocks run back to back, and single steps follow them.
"""

import math
import statistics
import time
from array import array
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from workers.backends.base import Runnable
from workers.protocol import SingleSteps

WARM_UP_S = 0.05
MAX_SETTLING_STEPS = 4
SETTLED = 0.97  # a step that takes this share of the one before has stopped getting faster

BLOCK_S = 0.01  # long enough to hide the clock and the synchronization
MAX_BLOCK_S = 1.0  # the supervisor hears nothing during a block
MAX_SAMPLES = 100
MIN_SAMPLES = 5
MIN_SHARE_OF_TIME = 0.25
TARGET_ERROR = 0.01

NEGLIGIBLE_WAIT = 0.005  # of a step; a device that has caught up by then was never behind the host
_WAITS_WEIGHED = 5  # the latest of the warm-up
KEPT_SINGLE_STEPS = 1000  # the latest, unless more are asked for
CHEAP_SINGLE_STEPS = 300  # enough for every percentile,
CHEAP_SHARE_OF_TIME = 0.05  # taken unasked if they cost no more than this

_NONE = SingleSteps()


class Samples(NamedTuple):
    seconds_per_step: tuple[float, ...]
    steps_per_sample: int
    stopped_by: str

    @property
    def total_s(self) -> float:
        return sum(self.seconds_per_step) * self.steps_per_sample


class Stopwatch:
    def __init__(
        self,
        work: Runnable,
        heartbeat: Callable[[], None],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._work = work
        self._heartbeat = heartbeat
        self._clock = clock
        self._waits = deque([1.0], maxlen=_WAITS_WEIGHED)  # as shares of their steps
        self._single_s: deque[float] = deque()

    def block(self, steps: int = 1) -> float:
        """Run so many steps, and return the mean seconds. The device is idle before and after."""
        run = self._work.run
        start = self._clock()
        for _ in range(steps):
            run()
        self._work.wait()
        elapsed = self._clock() - start
        self._heartbeat()
        return elapsed / steps

    def warm_up(self, first_step_s: float, time_s: float = math.inf) -> float:
        """Step until caches and the allocator have settled, and return a step's rough length.

        Once they have, it goes on no longer than the timing that follows, `time_s`.
        """
        steps = [first_step_s]
        spent = 0.0
        while True:
            steps.append(self._step_noting_its_wait())
            spent += steps[-1]
            settled = steps[-1] >= SETTLED * steps[-2] or len(steps) > MAX_SETTLING_STEPS
            if settled and spent >= min(WARM_UP_S, time_s):
                return min(steps)

    def sample(self, step_s: float, time_s: float, single: SingleSteps = _NONE) -> Samples:
        """Time for at most `time_s`, or for one step or `single.least` if that is longer."""
        block_s = min(max(BLOCK_S, time_s / MAX_SAMPLES), time_s / MIN_SAMPLES, MAX_BLOCK_S)
        steps = math.ceil(block_s / step_s)
        samples: list[float] = []
        self._single_s = deque(maxlen=max(KEPT_SINGLE_STEPS, single.least))
        waits_are_free = statistics.median_low(self._waits) <= NEGLIGIBLE_WAIT
        one_by_one = single != _NONE and (steps == 1 or waits_are_free)
        block = self._block_of_single_steps if one_by_one else self.block
        stopped_by = None
        while not stopped_by:
            samples.append(block(steps))
            stopped_by = _reason_to_stop(samples, steps, time_s)
        if one_by_one:
            timed = Samples(tuple(samples), steps, stopped_by)
            lacking = _further_steps(timed, len(self._single_s), time_s, single)
            samples += (block(steps) for _ in range(math.ceil(lacking / steps)))
        return Samples(tuple(samples), steps, stopped_by)

    def single_steps(
        self, samples: Samples, time_s: float, single: SingleSteps
    ) -> tuple[float, ...]:
        """Time the steps that the blocks did not give. Return none if the samples are all of them.

        They are rounded to float32, as the store keeps them.
        """
        if single == _NONE or samples.steps_per_sample == 1:
            return ()
        if not self._single_s:
            for _ in range(_further_steps(samples, 0, time_s, single)):
                self._block_of_single_steps(1)
        return tuple(array("f", self._single_s))

    def _block_of_single_steps(self, steps: int) -> float:
        run, wait, clock = self._work.run, self._work.wait, self._clock
        moments = [clock()]
        for _ in range(steps):
            run()
            wait()
            moments.append(clock())
        self._single_s += (end - start for start, end in pairwise(moments))
        self._heartbeat()
        return (moments[-1] - moments[0]) / steps

    def _step_noting_its_wait(self) -> float:
        start = self._clock()
        self._work.run()
        started = self._clock()
        self._work.wait()
        end = self._clock()
        self._waits.append((end - started) / (end - start))
        self._heartbeat()
        return end - start


def _reason_to_stop(samples: list[float], steps: int, time_s: float) -> str | None:
    spent = sum(samples) * steps
    long_enough = len(samples) >= MIN_SAMPLES and spent >= MIN_SHARE_OF_TIME * time_s
    if long_enough and _relative_error(samples) <= TARGET_ERROR:
        return "precision"
    return "time" if spent + samples[-1] * steps > time_s else None


def _further_steps(samples: Samples, have: int, time_s: float, single: SingleSteps) -> int:
    """Return how many more single steps to time, after these samples have given so many."""
    step_s = statistics.median(samples.seconds_per_step)
    goals = [have]
    if step_s <= single.unless_over_s:
        goals.append(single.least)
    if (CHEAP_SINGLE_STEPS - have) * step_s <= CHEAP_SHARE_OF_TIME * time_s:
        goals.append(CHEAP_SINGLE_STEPS)
    # A noisy step has used the time up, and it is the one whose percentiles matter.
    if single.wanted * step_s <= time_s:
        goals.append(single.wanted)
    return max(goals) - have


def _relative_error(samples: list[float]) -> float:
    """Return the median's standard error, from a spread that a few outliers do not move."""
    median = statistics.median(samples)
    deviation = 1.4826 * statistics.median(abs(sample - median) for sample in samples)
    return 1.2533 * deviation / math.sqrt(len(samples)) / median
