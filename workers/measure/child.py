"""The measuring process: it does a job and reports. On an accelerator it may stay for another."""

import gc
import os
import re
import tempfile
import traceback
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from workers.backends.base import Backend
from workers.dependencies.trace import Trace
from workers.devices import HARDWARE
from workers.errors import JobError, Unsupported
from workers.host import host
from workers.measure import breakdown, peak  # noqa: F401 (or each fork would import the runners)
from workers.measure.assignment import Assignment, CompileJob, Reply
from workers.measure.log import detail_from, flush_output
from workers.measure.progress import Progress, Reporter, Stage
from workers.measure.scratch import Scratch
from workers.measure.user_code import named_files, own_modules, unpack, users_line
from workers.models import graph_of
from workers.outcomes import Failure, TransientFailure
from workers.protocol import StepJob, UserCode
from workers.workload import Workload

_BEFORE_TIMING = {Stage.COMPILING, Stage.FIRST_STEP}
# How the frameworks and the C++ runtime word a refused allocation.
OUT_OF_MEMORY = re.compile(
    r"out of memory|can(no|')t allocate memory|RESOURCE_EXHAUSTED|bad_alloc|OOM when"
    r"|STATUS_ALLOC_FAILED",
    re.IGNORECASE,
)
# And a kernel that they lack for this device, which in practice means for 16-bit numbers.
_NO_KERNEL = re.compile(
    r"not implemented for '(Half|BFloat16)'|could not create a primitive descriptor"
    r"|precision '\w+' is not supported|No (registered '\w+' )?OpKernel"
    r"|[Uu]nsupported algorithm"
)


def do_jobs(backend_type: type[Backend], scratch: Scratch, supervisor: Connection) -> None:
    """For each assignment, send `Progress` as it goes and then a `Reply`."""
    host.make_expendable()
    folder = Path.cwd()
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    backend = None
    while True:
        assignment: Assignment = supervisor.recv()
        job, progress = assignment.job, _ProgressSender(supervisor)
        reporter = Reporter(progress.send, take_cores(assignment))
        try:
            backend = backend or start_backend(
                backend_type, assignment, len(reporter.cores), folder
            )
            runner: Any = _compile if isinstance(job, CompileJob) else resolve_name(job.runner)
            reporter.enter(Stage.COMPILING)
            if isinstance(job, StepJob):
                if job.user_code:
                    progress.follow(_enter_users_folder(job.user_code, job.workload, scratch), job)
                if why := assignment.device.lacks(job.workload.precision):
                    raise Unsupported(why)
            outcome = runner(job, backend, assignment.hardware(), reporter)
            keep = assignment.keep and not isinstance(outcome, Failure) and _reset(backend)
            reply = Reply(outcome, keep)
        except BaseException as error:  # a user's model may call sys.exit
            reply = Reply(_failure(error, job.user_code if isinstance(job, StepJob) else None))
        flush_output()
        supervisor.send(reply)


def _compile(job: CompileJob, backend: Backend, *_: object) -> None:
    if job.workload:
        backend.compile_ahead(graph_of(job.workload.model, job.workload.model_axes), job.workload)


class _ProgressSender:
    """Sends progress, and ends a trace's patches before they slow a step or confuse a compiler."""

    def __init__(self, supervisor: Connection) -> None:
        self._supervisor = supervisor
        self._trace: Trace | None = None

    def follow(self, trace: Trace, job: StepJob) -> None:
        self._trace = trace
        # torch compiles in the first run, which follows the loading.
        compiles = job.framework == "torch" and job.workload.compile
        self._patched_in = {Stage.LOADING} | (set() if compiles else _BEFORE_TIMING)

    def send(self, progress: Progress) -> None:
        if self._trace and progress.stage is not Stage.LOADING:
            self._trace.path_arguments.stop()  # it would lengthen the first step
        if self._trace and progress.stage not in self._patched_in:
            self._trace.stop_patching()
            self._trace = None
        # Writing each line at once would slow the timed steps of a model that prints.
        flush_output(line_buffering=progress.stage not in (Stage.STEPPING, Stage.SINGLE_STEPS))
        self._supervisor.send(progress)


def _enter_users_folder(code: UserCode, workload: Workload, scratch: Scratch) -> Trace:
    os.chdir(unpack(code, scratch.copy_root))
    named = list(named_files(code, workload))
    trace = Trace(scratch.trace, own_modules(code))
    for path in named:
        trace.note_path("stat", path)
    return trace


def take_cores(assignment: Assignment) -> tuple[int, ...]:
    """Move to the cores on which the job is built, and return those on which it is timed."""
    job, device = assignment.job, assignment.device
    if isinstance(job, CompileJob):
        host.pin(device.spare_cores)
        return device.spare_cores
    threads = job.workload.threads if isinstance(job, StepJob) else job.threads
    cores = device.cores[-(threads or 0) :]  # the first core tends to serve interrupts
    compiles = isinstance(job, StepJob) and job.workload.compile
    host.pin(cores + device.spare_cores if compiles else cores)
    return cores


def start_backend(
    backend: type[Backend], assignment: Assignment, threads: int, folder: Path
) -> Backend:
    for name, value in assignment.variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return backend(HARDWARE[assignment.device.type].platform, threads, assignment.cache or folder)


def _reset(backend: Backend) -> bool:
    gc.collect()  # a step's tensors hang in cycles
    gc.freeze()  # what is left stays, and scanning it would cost every round 50 ms
    return backend.reset()


def _failure(error: BaseException, code: UserCode | None) -> Failure | TransientFailure:
    if isinstance(error, JobError):
        return replace(error.outcome(), detail=detail_from(error.outcome().detail))
    log = None
    with suppress(MemoryError):
        log = "".join(traceback.format_exception(error))
    if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
        return Failure("out_of_memory", "an allocation was refused", log)
    message = next(filter(None, map(str.strip, str(error).splitlines())), None)
    parts = users_line(error, code) if code else None, type(error).__name__, message
    detail = detail_from(": ".join(filter(None, parts)))
    return Failure("unsupported" if _NO_KERNEL.search(str(error)) else "error", detail, log)
