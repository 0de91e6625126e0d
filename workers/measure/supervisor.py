"""Runs a job in a forked process, and turns any way in which that ends into an outcome."""

import os
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

import psutil

from workers.host import host
from workers.measure.child import OUT_OF_MEMORY, printable
from workers.measure.progress import Progress, Stage, Timeline
from workers.measure.starvation import CoreWatch
from workers.protocol import Device, Failure, Mishap, Outcome, Patience

_POLL_S = 0.2
_MAX_OUTPUT_BYTES = 2**20
_OUTPUT_TAIL_BYTES = 4096


class Abandoned(Exception):
    """Nobody waits for the outcome any more."""


def supervise(
    work: Callable[[Connection], None], patience: Patience, device: Device, owner: Connection
) -> tuple[Outcome, dict[Stage, float]]:
    """`work` sends `Progress` and then an outcome. It is stopped if `owner` hangs up.

    It runs in a temporary folder of its own. The seconds of each stage come with the outcome.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        child, timeline = _Child(work, Path(folder), owner), Timeline()
        try:
            return _watch(child, timeline, patience, device, owner), timeline.enter(None)
        finally:
            child.end()


class _Child:
    def __init__(self, work: Callable[[Connection], None], folder: Path, owner: Connection) -> None:
        self.messages, sender = Pipe(duplex=False)
        # A file, because draining a pipe would take a core from a model that prints as it runs.
        self._output = os.open(folder / "output", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                os.chdir(folder)
                owner.close()
                os.dup2(self._output, 1)
                os.dup2(self._output, 2)
                work(sender)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        sender.close()
        self.process = psutil.Process(self.pid)

    def trim_output(self) -> None:
        if os.fstat(self._output).st_size > _MAX_OUTPUT_BYTES:
            os.ftruncate(self._output, 0)

    def cause_of_death(self) -> Outcome:
        self._kill()
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        start = max(0, os.fstat(self._output).st_size - _OUTPUT_TAIL_BYTES)
        output = os.pread(self._output, _OUTPUT_TAIL_BYTES, start).decode(errors="replace").strip()
        if OUT_OF_MEMORY.search(output):
            return Failure("out_of_memory", "an allocation was refused")
        how = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        last_words = f" (last output: {printable(output.splitlines()[-1])})" if output else ""
        return Mishap("crashed", f"the measuring process {how}{last_words}")

    def end(self) -> None:
        self._kill()
        with suppress(ChildProcessError):
            os.waitpid(self.pid, 0)
        self.messages.close()
        os.close(self._output)

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        with suppress(psutil.NoSuchProcess):
            self.process.kill()  # it may not have made its group yet


def _watch(
    child: _Child, timeline: Timeline, patience: Patience, device: Device, owner: Connection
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
