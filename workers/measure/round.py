"""One round of one workload, inside the measuring process."""

import math
import os
from dataclasses import replace

from workers.backends.base import Backend, Step
from workers.devices.base import COMPILER_BYTES, Hardware
from workers.devices.cpu import HostMemory
from workers.errors import OverLimit
from workers.host import host
from workers.measure.building import build_step, loading_bytes
from workers.measure.growth import growth_failure
from workers.measure.infeed import HostFed
from workers.measure.progress import Reporter, Stage, metered_stage
from workers.measure.starvation import CoreWatch
from workers.measure.timing import Samples, Stopwatch
from workers.outcomes import Failure, Outcome, Timing
from workers.protocol import StepJob

_METERED_S = 0.35
_AS_WRITTEN = "it failed with a fused optimizer or 16-bit weights, and ran as written"


def measure_round(
    job: StepJob, backend: Backend, hardware: Hardware, reporter: Reporter
) -> Outcome:
    ready = ReadyStep(job, backend, hardware, reporter)
    timing = ready.time()
    if not (isinstance(timing, Timing) and job.code):
        return timing
    counts = ready.step.count()
    notes = counts.note, _AS_WRITTEN if job.as_written else None
    return replace(timing, counts=counts.with_notes(*notes))


class ReadyStep:
    """A job's step that has been built, loaded and warmed up within its memory limit."""

    def __init__(
        self, job: StepJob, backend: Backend, hardware: Hardware, reporter: Reporter
    ) -> None:
        self._job, self._hardware, self._reporter = job, hardware, reporter
        self.step, self._build_s = build_step(job, backend)
        limit_bytes = job.memory_limit_bytes
        self._memory = self.step.chip_memory(limit_bytes) or HostMemory(
            hardware.device, limit_bytes, job.refuse_allocations, self.step.imported_bytes
        )
        if not job.code and self._memory.planned_bytes() > limit_bytes:
            raise OverLimit(f"it would take {self._memory.planned_bytes() / 2**20:,.0f} MiB")
        self._first_step_s = self._load_and_run_once()
        self._checked_peak_bytes()

        reporter.enter(Stage.STEPPING)
        self._fed = HostFed(self.step) if job.workload.infeed == "host" else None
        self._stopwatch = Stopwatch(self._fed or self.step, reporter.heartbeat)
        self.rough_s = self._stopwatch.warm_up(self._first_step_s, job.time_s)
        self.cores = CoreWatch(os.getpid(), reporter.cores)

    def time(self) -> Outcome:
        """Time the step, and check that the time is a real one."""
        job, fed, reporter = self._job, self._fed, self._reporter
        fed_before_s = fed.seconds if fed else 0
        samples = self._stopwatch.sample(self.rough_s, job.time_s, job.single_steps)
        infeed_share = (fed.seconds - fed_before_s) / samples.total_s if fed else None
        single_steps_s = self._single_steps(samples)
        starvation = self.cores.starvation()
        peak_bytes = self._checked_peak_bytes()
        if (
            job.user_code
            and not starvation
            and (growth := growth_failure(self._stopwatch, samples))
        ):
            return self.cores.starvation() or growth
        if self._hardware.power_meter() and metered_stage(self._hardware.device) is Stage.METERING:
            reporter.enter(Stage.METERING)
            self._stopwatch.block(math.ceil(_METERED_S / self.rough_s))

        reporter.max_resident_bytes = self._memory.guard(COMPILER_BYTES)
        reporter.enter(Stage.CHECKING)
        problem = starvation or _degenerate_numbers(self.step, job)
        return problem or Timing(
            *samples,
            first_step_s=self._build_s + self._first_step_s,
            peak_memory_bytes=peak_bytes,
            metrics={"infeed_share": infeed_share},
            single_steps_s=single_steps_s,
        )

    def _single_steps(self, samples: Samples) -> tuple[float, ...]:
        job = self._job
        self._reporter.enter(Stage.SINGLE_STEPS)
        return self._stopwatch.single_steps(samples, job.time_s, job.single_steps)

    def _load_and_run_once(self) -> float:
        step, memory, reporter = self.step, self._memory, self._reporter
        extra_bytes = loading_bytes(self._job, self._hardware.device)
        if step.compiles_when_first_run:
            extra_bytes += COMPILER_BYTES
        reporter.max_resident_bytes = memory.guard(extra_bytes)
        reporter.enter(Stage.LOADING)
        step.load()

        stopwatch, compiling_s = Stopwatch(step, reporter.heartbeat), None
        if step.compiles_when_first_run:
            reporter.enter(Stage.COMPILING)
            compiling_s = stopwatch.block()
            step.check_compiled()
            memory.rebase(step.held_bytes())
        host.pin(reporter.cores)  # an accelerator's step was compiled on its spare cores too
        memory.reset_peak()
        reporter.max_resident_bytes = memory.guard()
        reporter.enter(Stage.FIRST_STEP)
        step_s = stopwatch.block()
        return compiling_s or step_s

    def _checked_peak_bytes(self) -> int:
        peak_bytes = self._memory.peak_bytes()
        if peak_bytes > self._job.memory_limit_bytes:
            raise OverLimit(f"it reached {peak_bytes / 2**20:,.0f} MiB")
        return peak_bytes


def _degenerate_numbers(step: Step, job: StepJob) -> Failure | None:
    """Hardware may run faster or slower on NaN, so such a step's time is no real step's."""
    if not step.result_is_finite():
        return Failure("error", "the result was not finite after the timed steps")
    step.check_result()
    if job.code and not job.user_code and not job.workload.has_gradients:
        return None  # nothing has changed a library's weights, and there may be billions
    for name, magnitude in step.weight_magnitudes().items():
        if not math.isfinite(magnitude):
            return Failure("error", f"{name} was not finite after the timed steps")
        if not job.code and not magnitude:
            return Failure("error", f"{name} was all zeros after the timed steps")
    return None
