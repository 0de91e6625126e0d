"""A measuring process as its parent holds it: forked, talked to, and ended without a trace."""

import os
import signal
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Self

import psutil

from workers.measure.child import OUT_OF_MEMORY, printable
from workers.protocol import Failure, Mishap

_MAX_OUTPUT_BYTES = 2**20
_OUTPUT_TAIL_BYTES = 4096


class Fork:
    """It runs `work` in a temporary folder and a process group of its own."""

    def __init__(self, work: Callable[[Connection], None], not_inherited: Connection) -> None:
        self.messages, theirs = Pipe()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # A file, because draining a pipe would take a core from a model that prints as it runs.
        output = Path(self._folder.name, "output")
        self._output = os.open(output, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                os.chdir(self._folder.name)
                not_inherited.close()
                self.messages.close()
                os.dup2(self._output, 1)
                os.dup2(self._output, 2)
                work(theirs)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        theirs.close()
        self.process = psutil.Process(self.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        with suppress(ChildProcessError):
            os.waitpid(self.pid, 0)
        self.messages.close()
        os.close(self._output)
        self._folder.cleanup()

    def trim_output(self) -> None:
        if os.fstat(self._output).st_size > _MAX_OUTPUT_BYTES:
            os.ftruncate(self._output, 0)

    def cause_of_death(self) -> Failure | Mishap:
        self._kill()
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        start = max(0, os.fstat(self._output).st_size - _OUTPUT_TAIL_BYTES)
        output = os.pread(self._output, _OUTPUT_TAIL_BYTES, start).decode(errors="replace").strip()
        if OUT_OF_MEMORY.search(output):
            return Failure("out_of_memory", "an allocation was refused")
        how = f"exited with status {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
        last_words = f" (last output: {printable(output.splitlines()[-1])})" if output else ""
        detail = f"the measuring process {how}{last_words}"
        return Mishap("crashed", detail, signal=-code if code < 0 else None)

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        with suppress(psutil.NoSuchProcess):
            self.process.kill()  # it may not have made its group yet
