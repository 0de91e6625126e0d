"""Our rounds and plain loops, to be timed in pairs, because a shared machine drifts."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer
from scipy.stats import binom

from orchestrator.sources.rules import limits_for, step_job
from orchestrator.sources.single_steps import for_next_round
from orchestrator.spec.sweep import sweep_of_mapping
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
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", f"benchmarks.{module}", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,  # the libraries' warnings would break the table
            cwd=ROOT,
            env=environment,
        )

    def wait_until_ready(self) -> None:
        if not (self.process.stdout and self.process.stdout.readline()):
            self._fail()

    def figures(self) -> list[float]:
        output = self.process.communicate(b"\n")[0]
        if self.process.returncode:
            self._fail()
        return [float(word) for word in output.split()]

    def seconds(self) -> float:
        return self.figures()[0]

    def _fail(self) -> None:
        self._log.seek(0)
        sys.exit(f"The plain loop failed:\n{self._log.read()[-4000:]}")


def best_device() -> Device:
    gpus = len(all_gpus()[:1])
    return describe(DeviceSlot(type="gpu" if gpus else "cpu", accelerators=gpus, gpus=gpus))


def environment_for(device: Device) -> dict[str, str]:
    """Return the variables that give a plain loop the same device as our worker."""
    threads = str(len(device.cores))
    return os.environ | {"CUDA_VISIBLE_DEVICES": device.handle, "OMP_NUM_THREADS": threads}


def our_round(worker: Worker, device: Device, axes: Mapping[str, Any]) -> Outcome:
    """Measure the point that a sweep file with these axes has, as a launch's worker would."""
    sweep = sweep_of_mapping({"grid": axes})
    [(workload, _)] = sweep.grid.iter_points()
    if device.type == "cpu":
        workload = workload._replace(threads=len(device.cores))
    code, limits = sweep.grid.model_code().get(workload.model), limits_for(sweep, device, None)
    single_steps = for_next_round(workload, (), limits)
    job = step_job(RoundJob, workload, limits, code, single_steps=single_steps)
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
