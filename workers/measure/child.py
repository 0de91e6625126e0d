"""The measuring process: it does one job, reports, and ends."""

import os
import re
import tempfile
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from workers.backends.base import Backend
from workers.devices import HARDWARE
from workers.devices.base import Hardware
from workers.errors import Obstacle
from workers.host import host
from workers.measure.peak import measure_peak
from workers.measure.progress import Reporter
from workers.measure.round import measure_round
from workers.measure.split import measure_split
from workers.measure.user_code import users_line
from workers.protocol import Failure, Job, Mishap, Outcome, RoundJob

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


def do_job(backend: type[Backend], supervisor: Connection) -> None:
    """Waits for the job, sends `Progress` as it goes, and then the outcome."""
    host.make_expendable()
    folder = Path.cwd()
    # Compilers cache in the job's own folder, so that every first step starts cold.
    for variable in ("TMPDIR", "TORCHINDUCTOR_CACHE_DIR", "NUMBA_CACHE_DIR"):
        os.environ[variable] = tempfile.tempdir = str(folder)
    job, chips = supervisor.recv()
    device = replace(chips[0], cores=tuple(sorted({core for x in chips for core in x.cores})))
    shared = isinstance(job, RoundJob) and job.split is not None and job.split.one_device
    handles = [each.handle for each in chips]
    hardware = HARDWARE[device.type](device, handles, processes=2 if shared else 1)
    try:
        outcome = _measure(job, backend, hardware, supervisor)
    except BaseException as error:  # a user's model may call sys.exit
        outcome = _failure(error, folder)
    supervisor.send(hardware.intrusion() or outcome)


def _measure(
    job: Job, backend: type[Backend], hardware: Hardware, supervisor: Connection
) -> Outcome:
    device = hardware.device
    subject = job.workload if isinstance(job, RoundJob) else job
    cores = device.cores[-(subject.threads or 0) :]  # the first core tends to serve interrupts
    host.pin(cores)
    report = Reporter(supervisor.send, cores)
    limit_bytes = job.memory_limit_bytes if isinstance(job, RoundJob) else device.memory_bytes
    hardware.claim(subject.precision, limit_bytes)
    started = backend(device.type, len(cores))
    if isinstance(job, RoundJob) and job.split:
        return measure_split(job, job.split, started, report)
    if isinstance(job, RoundJob):
        return measure_round(job, started, hardware, report)
    return measure_peak(job, started, report)


def printable(text: str) -> str:
    """A user's model may say anything, and what it says is stored and shown."""
    return "".join(filter(str.isprintable, text[:500]))


def _failure(error: BaseException, folder: Path) -> Failure | Mishap:
    if isinstance(error, Obstacle):
        return error.outcome()
    if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
        return Failure("out_of_memory", "an allocation was refused")
    message = next(filter(None, map(str.strip, str(error).splitlines())), None)
    parts = users_line(error, folder), type(error).__name__, message
    detail = printable(": ".join(filter(None, parts)))
    return Failure("unsupported" if _NO_KERNEL.search(str(error)) else "error", detail)
