"""A process that has imported a framework, with any libraries, and forks the measuring processes.

Importing takes seconds and a fork milliseconds. On a CPU the fork is what keeps rounds independent:
in a reused process the same step runs up to 20% faster once an earlier point has freed a large
tensor, because malloc then keeps pages that it would have returned. Starting an accelerator takes
seconds, so there a measuring process is kept for further jobs.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe

from workers.device_info import Device
from workers.errors import Unavailable
from workers.host import host
from workers.libraries import Stack
from workers.measure.assignment import Assignment, Reply
from workers.measure.child import do_jobs
from workers.measure.fork import Fork
from workers.measure.imports import import_stack
from workers.measure.scratch import Scratch, use_swept_folder
from workers.measure.supervisor import Abandoned, Supervisor
from workers.outcomes import TransientFailure

_MOST_JOBS = 500  # of one process, which bounds what a framework leaks


class WarmProcess:
    """A worker's handle on a warm process, which starts on first use and again after it dies."""

    def __init__(self, stack: Stack, device: Device, environment: Mapping[str, str]) -> None:
        self.pending: Assignment | None = None
        self.has_imported = False
        self.scratch: Scratch | None = None  # known from its first reply on
        self._served: list[Assignment] = []  # by the measuring process that is kept
        self._stack = stack
        self._device = device
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def holds_device(self) -> bool:
        return bool(self._served or self.pending)

    def run(self, assignment: Assignment) -> Reply:
        self.begin(assignment)
        return self.reply()

    def begin(self, assignment: Assignment) -> None:
        if len(self._served) >= _MOST_JOBS or not all(map(assignment.may_follow, self._served)):
            self.release()
        with suppress(ConnectionError):  # `reply` will find that it has died
            self.start()
            self._connection.send(assignment)
        self.pending = assignment

    def has_replied(self) -> bool:
        return self._connection.poll()

    def reply(self) -> Reply:
        assignment, self.pending = self.pending, None
        try:
            received: tuple[Reply, Scratch] = self._connection.recv()
        except (EOFError, OSError):
            self.close()
            detail = f"the process that holds {self._stack.framework} died"
            return Reply(TransientFailure("crashed", detail))
        reply, self.scratch = received
        self.has_imported = True
        self._served = [*self._served, assignment] if assignment and reply.kept else []
        return reply

    def release(self) -> None:
        """End the measuring process, and return once its device is free."""
        if self.pending:
            self.close()
        elif self._served:
            with suppress(ConnectionError):
                self._connection.send(None)
            self.reply()

    def wait_for_import(self) -> None:
        if self._process and not self.has_imported:
            with suppress(ConnectionError):
                self._connection.send(None)
            self.reply()

    def close(self) -> None:
        if self._process:
            self._connection.close()
            self._process.wait()
        self._process, self.pending, self._served = None, None, []

    def start(self) -> None:
        """Begin to import the framework, unless that has been done."""
        if self._process and self._process.poll() is None:
            return
        self.has_imported, self._served = False, []
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=self._environment,
            )
        self._connection.send((self._stack, self._device))


def _serve(worker: Connection) -> None:
    host.make_expendable()
    stack, device = worker.recv()
    scratch = Scratch(use_swept_folder())
    host.pin(device.spare_cores or device.cores)  # importing must not disturb a timed step
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, min(0, os.nice(0)))  # Ray's workers start at nice 15
    try:
        backend = import_stack(stack)
    except Unavailable as error:
        while True:
            worker.recv()
            worker.send((Reply(error.outcome()), scratch))
    host.pin(device.cores)
    gc.freeze()  # or a collection in a fork would copy all of the framework's pages
    while True:
        # Forked while the driver stores the last result, so that no job waits for it.
        with Fork(partial(do_jobs, backend, scratch), not_inherited=worker) as child:
            while (reply := _next_reply(child, worker)).kept:
                worker.send((reply, scratch))
        worker.send((reply, scratch))  # only now are its memory and its device free


def _next_reply(child: Fork, worker: Connection) -> Reply:
    assignment: Assignment | None = worker.recv()
    return Supervisor(child, assignment).run(worker) if assignment else Reply(None)


if __name__ == "__main__":
    with suppress(Abandoned, EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
    os._exit(0)  # a framework's own teardown takes most of a second
