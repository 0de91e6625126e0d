"""Watches a measuring process, and turns any way in which it ends into an outcome."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import psutil

from workers.host import host
from workers.host.processes import descendants, query_processes
from workers.measure.assignment import Assignment, Reply
from workers.measure.fork import Fork
from workers.measure.progress import Progress, Stage, metered_stage
from workers.measure.starvation import CoreWatch
from workers.measure.suspension import SuspensionWatch
from workers.outcomes import Failure, Measured, Outcome, TransientFailure
from workers.protocol import StepJob

_POLL_S = 0.2
_METER_POLL_S = 0.005
_STEPS = (Stage.FIRST_STEP, Stage.STEPPING, Stage.SINGLE_STEPS, Stage.METERING)


class Abandoned(Exception):
    """Nobody waits for the outcome any more."""


class Supervisor:
    """Watches one job. It reads the power meter too, which would take time from the timed steps."""

    def __init__(self, child: Fork, assignment: Assignment) -> None:
        self._child = child
        self._assignment = assignment
        self._device = assignment.device
        self._meter = assignment.hardware().power_meter()
        is_cpu = self._device.type == "cpu"
        self._host_bytes = self._device.memory_bytes if is_cpu else host.memory_bytes() * 3 // 4
        self._progress = Progress(Stage.STARTING, self._device.cores, None)
        self._cores: CoreWatch | None = None  # watched only once the child has been silent a while
        self._stages: defaultdict[Stage, float] = defaultdict(float)
        self._heard_at = self._weighed_at = time.monotonic()

    def run(self, owner: Connection) -> Reply:
        """Have the child do the job. Raise `Abandoned` if `owner` hangs up meanwhile."""
        self._child.log.clear()
        reply = self._watch(owner)
        self._hear(self._progress)
        outcome = reply.outcome
        if isinstance(outcome, Measured) and self._meter:
            outcome = outcome.with_power(*self._meter.power())
        elif isinstance(outcome, Failure | TransientFailure) and outcome.kind != "starved":
            outcome = replace(outcome, log=self._child.log.text(outcome.log))
        return Reply(outcome, reply.kept, dict(self._stages))

    def _watch(self, owner: Connection) -> Reply:
        child, suspension = self._child, SuspensionWatch(self._child)
        with suppress(ConnectionError):  # the loop will find that it has died
            child.messages.send(self._assignment)
        while True:
            meter = self._meter if self._progress.stage is metered_stage(self._device) else None
            ready = suspension.wait([child.messages, owner], _METER_POLL_S if meter else _POLL_S)
            if owner in ready:
                raise Abandoned
            if suspension.suspended:
                self._heard_at += suspension.gap_s  # which counts for no stage
                return Reply(TransientFailure("starved", "it was suspended"))
            child.log.trim()
            if child.messages in ready:
                try:
                    message: Progress | Reply = child.messages.recv()
                except (EOFError, OSError):
                    return Reply(child.cause_of_death())
                if isinstance(message, Reply):
                    return message
                self._hear(message)
                continue
            if child.has_ended:
                return Reply(child.cause_of_death())
            if meter:
                meter.poll()
            try:
                breach = self._breach(suspension.checked_at)
            except (psutil.NoSuchProcess, FileNotFoundError):
                return Reply(child.cause_of_death())
            if breach:
                child.end_with_stacks()
                return Reply(breach)

    def _hear(self, progress: Progress) -> None:
        now = time.monotonic()
        self._stages[self._progress.stage] += now - self._heard_at
        self._progress, self._heard_at, self._cores = progress, now, None

    def _breach(self, now: float) -> Outcome | None:
        """Return why the child must be stopped, if it has outgrown its memory or its time."""
        stage, is_cpu = self._progress.stage, self._device.type == "cpu"
        if self._is_too_large(now):
            bound = "the limit" if is_cpu else "three quarters of the host's memory"
            return Failure("out_of_memory", f"it was stopped on passing {bound}")
        self._cores = self._cores or CoreWatch(self._child.pid, self._progress.cores)
        timeouts = self._assignment.job.timeouts
        allowed_s = timeouts.step_s if stage in _STEPS else timeouts.setup_s
        if now - self._heard_at <= allowed_s:
            return None
        computing = not is_cpu or self._cores.was_computing()  # an accelerator's host may sleep
        return self._cores.starvation() or _overrun(stage, allowed_s, computing)

    def _is_too_large(self, now: float) -> bool:
        most_bytes = self._progress.max_resident_bytes or self._host_bytes
        room_bytes = most_bytes - self._child.process.memory_info().rss
        job = self._assignment.job
        # A user's model may have processes of its own. While it compiles, they are compilers.
        has_own = isinstance(job, StepJob) and job.code and self._progress.stage != Stage.COMPILING
        if room_bytes < 0 or not has_own or now - self._weighed_at < _POLL_S:
            return room_bytes < 0
        self._weighed_at, pid = now, self._child.pid
        # Telling shared pages apart is slow, so it is done only when the plain sum is too large.
        resident = query_processes(descendants(pid), lambda process: process.memory_info().rss)
        return sum(resident.values()) > room_bytes and host.descendants_bytes(pid) > room_bytes


def _overrun(stage: Stage, allowed_s: float, computing: bool) -> Failure:
    if stage is Stage.FIRST_STEP and computing:
        return Failure("too_slow", f"its first step was still computing after {allowed_s:.3g}s")
    state = "still computing" if computing else "idle"
    return Failure("timeout", f"stopped after {allowed_s:.3g}s in {stage.value}, {state}")
