"""Watches a measuring process, and turns any way in which it ends into an outcome."""

import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

import psutil

from workers.host import host
from workers.measure.fork import Fork
from workers.measure.progress import Progress, Stage, Timeline
from workers.measure.starvation import CoreWatch
from workers.protocol import Device, Failure, Job, Outcome, Patience

_POLL_S = 0.2


class Abandoned(Exception):
    """Nobody waits for the outcome any more."""


def supervise(
    child: Fork, job: Job, chips: Sequence[Device], owner: Connection
) -> tuple[Outcome, dict[Stage, float]]:
    """The outcome, and the seconds of each stage. Raises `Abandoned` if `owner` hangs up."""
    with suppress(ConnectionError):  # the watch will find that it has died
        child.messages.send((job, chips))
    timeline = Timeline()
    return _watch(child, timeline, job.patience, chips[0], owner), timeline.enter(None)


def _watch(
    child: Fork, timeline: Timeline, patience: Patience, device: Device, owner: Connection
) -> Outcome:
    progress = Progress(Stage.COMPILING, device.cores, None)
    host_bytes = device.memory_bytes if device.type == "cpu" else host.memory_bytes() * 3 // 4
    heard_at = time.monotonic()
    cores = None  # watched only once it has been silent for a while
    while True:
        ready = wait([child.messages, owner], timeout=_POLL_S)
        if owner in ready:
            raise Abandoned
        child.trim_output()
        if child.messages in ready:
            try:
                message: Progress | Outcome = child.messages.recv()
            except (EOFError, OSError):
                return child.cause_of_death()
            if not isinstance(message, Progress):
                return message
            progress, heard_at, cores = message, time.monotonic(), None
            timeline.enter(progress.stage)
            continue

        try:
            resident_bytes = child.process.memory_info().rss
            cores = cores or CoreWatch(child.pid, progress.cores)
        except (psutil.NoSuchProcess, FileNotFoundError):
            return child.cause_of_death()
        if resident_bytes > (progress.max_resident_bytes or host_bytes):
            bound = "the limit" if device.type == "cpu" else "three quarters of the host's memory"
            return Failure("out_of_memory", f"it was stopped on passing {bound}")
        stepping = progress.stage in (Stage.FIRST_STEP, Stage.STEPPING)
        allowed_s = patience.step_s if stepping else patience.setup_s
        if time.monotonic() - heard_at > allowed_s:
            computing = device.type != "cpu" or cores.was_computing()  # a host may sleep meanwhile
            return cores.starvation() or _overrun(progress.stage, allowed_s, computing)


def _overrun(stage: Stage, allowed_s: float, computing: bool) -> Failure:
    if stage is Stage.FIRST_STEP and computing:
        return Failure("too_slow", f"its first step was still computing after {allowed_s:.3g}s")
    state = "still computing" if computing else "idle"
    return Failure("timeout", f"stopped after {allowed_s:.3g}s in {stage.value}, {state}")
