"""One round in the caller's own process, where a debugger reaches it. Nothing supervises it."""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from workers.device_info import Device
from workers.devices import HARDWARE
from workers.host import host
from workers.libraries import Stack
from workers.measure.assignment import assign
from workers.measure.cache import CompileCache
from workers.measure.child import start_backend, take_cores
from workers.measure.imports import import_stack
from workers.measure.processes import DeviceProcesses
from workers.measure.progress import Reporter
from workers.measure.round import measure_round
from workers.measure.user_code import own_modules
from workers.outcomes import Outcome
from workers.protocol import StepJob, UserCode


def measure_here(job: StepJob, device: Device) -> Outcome:
    """Call this in the sweep's folder. Every exception passes, with its traceback."""
    environment = DeviceProcesses(device, {}, ()).environment
    hardware = HARDWARE[device.type](device, [device.handle])
    assignment = assign(job, hardware, CompileCache(device, environment), keep=False)
    with _process_restored():
        os.environ.update(environment)
        if job.user_code:
            _forget_modules(job.user_code)
        backend_type = import_stack(Stack.of(job.workload))
        reporter = Reporter(lambda _: None, take_cores(assignment))
        backend = start_backend(backend_type, assignment, len(reporter.cores), Path.cwd())
        return measure_round(job, backend, hardware, reporter)


def _forget_modules(code: UserCode) -> None:
    """Have its files imported anew, because the caller may have edited them since."""
    files, names = {str(Path.cwd() / path) for path in code.all_files()}, own_modules(code)
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        if getattr(sys.modules[name], "__file__", None) in files:
            del sys.modules[name]


@contextmanager
def _process_restored() -> Iterator[None]:
    """Undo what a round does to its process, which may be a notebook's."""
    variables, path, data = dict(os.environ), list(sys.path), resource.RLIMIT_DATA
    with ExitStack() as undo:
        undo.callback(os.chdir, Path.cwd())
        undo.callback(resource.setrlimit, data, resource.getrlimit(data))
        if hasattr(os, "sched_getaffinity"):
            undo.callback(host.pin, sorted(os.sched_getaffinity(0)))
        try:
            yield
        finally:
            sys.path[:] = path
            os.environ.clear()
            os.environ.update(variables)
