"""Our rounds and plain loops, to be timed in pairs, because a shared machine drifts."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer
from scipy.stats import binom

from orchestrator.sources.rules import limits_for, step_job
from orchestrator.spec.attachments import Files
from orchestrator.spec.sweep import parse_sweep
from workers.actor import Worker
from workers.device_info import Device, DeviceSlot
from workers.devices import describe
from workers.devices.nvml import all_gpus
from workers.outcomes import Outcome, TransientFailure
from workers.protocol import RoundJob

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / "benchmarks/configs"  # of `hf:` models, so that no benchmark needs the network
_TRIES = 5

Names = Annotated[list[str] | None, typer.Option()]


class PlainLoop:
    """A new Python that prints a line once it is ready, waits for one, and then times its steps."""

    def __init__(self, module: str, words: Iterable[str], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", f"benchmarks.{module}", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env=environment,
        )

    def wait_until_ready(self) -> None:
        assert self.process.stdout and self.process.stdout.readline(), "the plain loop failed"

    def figures(self) -> list[float]:
        return [float(word) for word in self.process.communicate(b"\n")[0].split()]

    def seconds(self) -> float:
        return self.figures()[0]


def best_device() -> Device:
    gpus = len(all_gpus()[:1])
    return describe(DeviceSlot(type="gpu" if gpus else "cpu", accelerators=gpus, gpus=gpus))


def environment_for(device: Device) -> dict[str, str]:
    """Return the variables that give a plain loop the same device as our worker."""
    threads = str(len(device.cores))
    return os.environ | {"CUDA_VISIBLE_DEVICES": device.handle, "OMP_NUM_THREADS": threads}


def our_round(worker: Worker, device: Device, axes: Mapping[str, Any]) -> Outcome:
    """Measure the point that a sweep file with these axes has, as a launch's worker would."""
    text = json.dumps({"grid": axes})
    sweep = parse_sweep(text.encode(), "benchmark", "benchmark", Files(ROOT))
    [(workload, _)] = sweep.grid.iter_points()
    if device.type == "cpu":
        workload = workload._replace(threads=len(device.cores))
    code = sweep.grid.model_code().get(workload.model)
    job = step_job(RoundJob, workload, limits_for(sweep, device, None), code)
    for _ in range(_TRIES):
        if not isinstance(outcome := worker.run(job), TransientFailure):
            break
    worker.release()
    return outcome


def ratio(numerators: Iterable[float], denominators: Iterable[float]) -> str:
    """Return the median over pairs, and its 95% interval by ranks. Up to 8 pairs give the range."""
    ratios = sorted(a / b for a, b in zip(numerators, denominators, strict=True))
    rank = max(1, int(binom.ppf(0.025, len(ratios), 0.5)))
    return f"{median(ratios):.3f} ({ratios[rank - 1]:.2f} to {ratios[-rank]:.2f})"
