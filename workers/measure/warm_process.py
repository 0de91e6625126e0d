"""A process that has imported one framework and forks a measuring process for each job.

Importing takes seconds and a fork milliseconds. The fork is what keeps rounds independent: in a
reused process the same step runs up to 20% faster once an earlier point has freed a large tensor,
because malloc then keeps pages that it would have returned.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe

from workers.backends import load_backend
from workers.host import host
from workers.measure.child import do_job
from workers.measure.fork import Fork
from workers.measure.progress import Stage
from workers.measure.scratch import use_swept_folder
from workers.measure.supervisor import Abandoned, supervise
from workers.protocol import Device, Failure, Job, Mishap, Outcome


class WarmProcess:
    """The actor's handle on one. It starts on first use, and again after it has died."""

    def __init__(self, framework: str, device: Device, environment: Mapping[str, str]) -> None:
        self.stages: dict[Stage, float] = {}  # the seconds of its last job
        self._framework = framework
        self._device = device
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job, chips: Sequence[Device]) -> Outcome:
        self.begin(job, chips)
        return self.outcome()

    def begin(self, job: Job, chips: Sequence[Device]) -> None:
        with suppress(ConnectionError):  # `outcome` will find that it has died
            if self._process is None or self._process.poll() is not None:
                self._start()
            self._connection.send((job, chips))

    def outcome(self) -> Outcome:
        self.stages = {}
        try:
            answer: tuple[Outcome, dict[Stage, float]] = self._connection.recv()
        except (EOFError, OSError):
            self.close()
            return Mishap("crashed", f"the process that holds {self._framework} died")
        outcome, self.stages = answer
        return outcome

    def close(self) -> None:
        if self._process:
            self._connection.close()
            self._process.wait()
            self._process = None

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._framework, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=self._environment,
            )
        self._connection.send(self._device)


def _serve(framework: str, actor: Connection) -> None:
    host.make_expendable()
    device: Device = actor.recv()
    use_swept_folder()
    host.pin(device.cores)  # importing must not disturb a point on the node's other devices
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, min(0, os.nice(0)))  # Ray's workers start at nice 15
    try:
        backend = load_backend(framework)
    except Exception as error:
        while actor.recv():
            actor.send((Failure("unavailable", f"{framework} cannot be imported: {error}"), {}))
    gc.freeze()  # or a collection in a fork would copy all of the framework's pages
    while True:
        # Forked while the driver stores the last result, so that no job waits for it.
        with Fork(partial(do_job, backend), not_inherited=actor) as child:
            job, chips = actor.recv()
            answer = supervise(child, job, chips, actor)
        actor.send(answer)  # only now are its memory and its device free


if __name__ == "__main__":
    with suppress(Abandoned, EOFError, ConnectionError):
        _serve(sys.argv[1], Connection(int(sys.argv[2])))
    os._exit(0)  # a framework's own teardown takes most of a second
