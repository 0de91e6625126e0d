"""Work in a process of its own, whose memory and threads the measuring process never has."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

import psutil

from workers.errors import JobError, OverLimit
from workers.host import host
from workers.measure.log import flush_output

_Result = TypeVar("_Result")
_Place = tuple[str, int]  # a file and a line


def in_own_process(work: Callable[[], _Result]) -> _Result:
    """Return what `work` returns in a fork, or raise what it raises."""
    ours, theirs = Pipe(duplex=False)
    flush_output()
    # OpenMP hangs in the fork of a thread that has used it, as a user's file may have.
    with ThreadPoolExecutor(1) as new_thread:
        pid = new_thread.submit(_fork, work, theirs, sys.gettrace()).result()
    theirs.close()
    reply = None
    with ours, suppress(EOFError):
        reply = ours.recv()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if reply is None and code == -signal.SIGKILL:
        raise OverLimit("converting it for ONNX Runtime took all of the host's memory")
    if reply is None:
        raise JobError(f"the process that converts it for ONNX Runtime ended with status {code}")
    result: _Result
    result, error, places = reply
    if error:
        _raise_from(error, places)
    return result


def _fork(work: Callable[[], object], parent: Connection, tracer: Any) -> int:
    if pid := os.fork():
        return pid
    try:
        room_bytes = min(psutil.virtual_memory().available, host.memory_bytes()) * 9 // 10
        host.limit_mapped(host.mapped_bytes() + room_bytes)
        sys.settrace(tracer)  # which notes the files that a user's model reads
        parent.send((work(), None, []))
    except BaseException as error:
        traceback.print_exc()
        frames = traceback.extract_tb(error.__traceback__)
        parent.send((None, _portable(error), [(at.filename, at.lineno or 1) for at in frames]))
    finally:
        flush_output()
        os._exit(0)


def _portable(error: BaseException) -> BaseException:
    with suppress(Exception):
        pickle.loads(pickle.dumps(error))
        return error
    return RuntimeError(f"{type(error).__name__}: {error}")


def _raise_from(error: BaseException, places: list[_Place]) -> NoReturn:
    """Give the error the fork's traceback, in which a failure's detail finds the user's line."""
    for file, line in reversed(places):
        with suppress(BaseException):
            exec(compile("\n" * (line - 1) + "raise error", file, "exec"), {"error": error})
    raise error
