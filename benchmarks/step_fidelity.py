"""Is the step time that we report the framework's own? Run it on an otherwise idle machine.

Each trial times four things in an order that alternates: a round through the private Ray and its
worker, and three plain scripts, each in a new Python. Two of those run beside the idle Ray, the
second as a control, and one runs while Ray's processes are suspended.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from statistics import median
from typing import TYPE_CHECKING

import psutil
import typer

from benchmarks.pairs import Names, PlainLoop, ratio
from benchmarks.tables import print_header, print_row
from orchestrator.cluster.private_ray import PrivateRay
from workers.models import MODELS
from workers.models.model import Size
from workers.outcomes import Timing, TransientFailure
from workers.protocol import RoundJob, Timeouts
from workers.workload import Workload

if TYPE_CHECKING:
    from orchestrator.cluster.pool import WorkerPool

# A model, its batch, and its sizes in the order of its axes. The rnn is an LSTM.
CASES = {
    "fc": [
        "fc 64 4 1024 2000 200",
        "fc 128 8 512 4000 600",
        "fc 256 64 128 2000 400",
        "fc 512 4 256 8000 1000",
        "fc 4096 16 64 2000 200",
    ],
    "lenet": ["lenet 64"],
    "resnet50": ["resnet50 2"],
    "rnn": ["rnn 32 2 256 50 512"],
    "transformer": ["transformer 8 2 256 4 64 8000"],
}


@contextmanager
def ray_suspended() -> Iterator[None]:
    everything = psutil.Process().children(recursive=True)
    ray = [child for child in everything if os.getsid(child.pid) != os.getsid(0)]
    for process in ray:
        process.suspend()
    try:
        yield
    finally:
        for process in ray:
            process.resume()


def our_seconds(pool: "WorkerPool", framework: str, case: str) -> float:
    worker, device = next(iter(pool.devices.items()))
    model, batch, *sizes = case.split()
    values = iter(map(int, sizes))
    axes = tuple(
        (name, next(values) if isinstance(axis, Size) else axis.default)
        for name, axis in MODELS[model].axes.items()
    )
    workload = Workload(model, axes, int(batch), framework, threads=len(device.cores))
    while True:
        pool.start([worker], RoundJob(workload, 1.0, device.memory_bytes, Timeouts(300, 60)))
        while not (ended := [event for event in pool.wait(1.0) if event.outcomes]):
            pass
        outcome = ended[0].outcomes[worker].outcome
        if not isinstance(outcome, TransientFailure):
            assert isinstance(outcome, Timing), outcome
            return median(outcome.samples_s)


def seconds_without_ray(loop: PlainLoop) -> float:
    with ray_suspended():
        return loop.seconds()


def compare(
    ours: Callable[[], float], plain: Callable[[], PlainLoop], pairs: int
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"ours": [], "plain": [], "control": [], "alone": []}
    for pair in range(pairs):
        loops = [plain() for _ in range(3)]
        for loop in loops:
            loop.wait_until_ready()
        runs: list[tuple[str, Callable[[], float]]] = [
            ("alone", partial(seconds_without_ray, loops[0])),
            ("ours", ours),
            ("plain", loops[1].seconds),
            ("control", loops[2].seconds),
        ]
        for name, run in reversed(runs) if pair % 2 else runs:
            times[name].append(run())
    return times


def main(pairs: int = 20, framework: Names = None, model: Names = None) -> None:
    environment = dict(os.environ)
    with PrivateRay() as ray:
        ray.connect()
        from orchestrator.cluster.pool import WorkerPool

        pool = WorkerPool(ray, ["cpu"])
        while not pool.settled:
            list(pool.wait(1.0))
        print_header(
            "framework", "model, batch, sizes", "plain ms", "ours ÷ plain", "control", "without Ray"
        )
        for name in framework or ["torch", "jax"]:
            for case in chain.from_iterable(CASES[family] for family in model or CASES):
                times = compare(
                    partial(our_seconds, pool, name, case),
                    partial(PlainLoop, f"plain_{name}", case.split(), environment),
                    pairs,
                )
                print_row(
                    name,
                    case,
                    f"{1000 * median(times['plain']):.1f}",
                    ratio(times["ours"], times["plain"]),
                    ratio(times["control"], times["plain"]),
                    ratio(times["ours"], times["alone"]),
                )


if __name__ == "__main__":
    typer.run(main)
