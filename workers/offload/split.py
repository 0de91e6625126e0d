"""One side's part in really running a split."""

import os
import time

from workers.backends.base import Backend
from workers.devices.base import Hardware
from workers.host import host
from workers.measure.building import build_step
from workers.measure.progress import Reporter, Stage
from workers.measure.starvation import CoreWatch
from workers.offload.half import Half
from workers.offload.layered_step import LayeredStep
from workers.offload.link import PacedLink
from workers.offload.protocol import SplitJob, SplitRun, SplitRuns
from workers.outcomes import Failure, Outcome

_TOLERANCES = {"fp32": 1e-3}  # of the largest output; two devices round differently
_COARSE_TOLERANCE = 5e-2


def measure_split(
    job: SplitJob, backend: Backend, hardware: Hardware, reporter: Reporter
) -> Outcome:
    split = job.split
    host.pin(reporter.cores)  # a split is never compiled, so it has no use for spare cores
    link = PacedLink(split)  # first, so that each side learns of the other's failure
    step, _ = build_step(job, backend)
    step.draws_on_host = True
    step.load()
    half = Half(LayeredStep(step), split.segments, split.side)

    reporter.enter(Stage.CHECKING)
    link.paced = False
    error = half.check(link)
    if error > _TOLERANCES.get(job.workload.precision, _COARSE_TOLERANCE):
        return Failure("error", f"split, its outputs are off by {error:.2g} of the largest")
    for _ in range(2):
        half.run(link, split.quantize)

    link.paced = True
    link.meet()
    cores, runs = CoreWatch(os.getpid(), reporter.cores), []
    for _ in range(split.runs):
        started = time.perf_counter()
        busy_s = half.run(link, split.quantize)
        runs.append(SplitRun(time.perf_counter() - started, busy_s, link.others_busy_s))
        reporter.heartbeat()
    link.meet()
    return cores.starvation() or SplitRuns(tuple(runs))
