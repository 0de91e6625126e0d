"""Is a GPU kept busy, and are its steps as fast as tuned loops? `make bench-gpu` runs this.

Without a GPU it runs on the CPU, with small sizes and shorter sweeps.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

import typer

import orchestrator
from benchmarks import library_fidelity
from benchmarks.pairs import CONFIGS, ROOT, Names, best_device, environment_for, our_round
from benchmarks.tables import print_header, print_row
from workers.actor import Worker
from workers.device_info import CACHE_VARIABLE, Device
from workers.models import MODELS
from workers.outcomes import Timing

LANGUAGE_COLUMNS = [
    *("mode", "batch", "length", "status", "step_ms", "step_ms_p99", "tokens_per_s"),
    *("flops_utilization", "bandwidth_utilization"),
]


class Case(NamedTuple):
    framework: str
    precision: str
    optimizer: str  # "none" for inference
    model: str
    # The batch, then the sizes in the order of the model's axes.
    gpu: str
    cpu: str


CASES = [
    Case("torch", "bf16", "sgd", "resnet50", "256", "1"),
    Case("torch", "bf16", "none", "resnet50", "256", "1"),
    Case("torch", "bf16", "none", "fc", "1 12 8192 8192 8192", "1 6 2048 2048 2048"),
    Case("jax", "bf16", "none", "fc", "1 12 8192 8192 8192", "1 6 2048 2048 2048"),
    Case("torch", "bf16", "adam", "transformer", "4 2 1024 16 4096 8000", "2 1 64 2 32 500"),
    Case("jax", "bf16", "adam", "transformer", "4 2 1024 16 4096 8000", "2 1 64 2 32 500"),
    Case("torch", "fp32", "rmsprop", "fc", "128 4 64 6000 400", "128 4 64 6000 400"),
]


def fc_sweep(device: Device, time_limit: str, folder: str) -> None:
    db = Path(folder, "results.db")
    summary = orchestrator.launch(ROOT / "sweeps/paradnn_fc.yaml", db=db, time_limit=time_limit)
    rows = [row for row in orchestrator.results(db=db).to_pylist() if row["device"] == device.name]
    ok = Counter(row["framework"] for row in rows if row["status"] == "ok")
    errors = sum(row["status"] == "error" for row in rows)
    spent = summary.spent_by_device[device.name]
    print(f"{time_limit} of the FC sweep: {ok.total()} ok, {ok['jax']} in JAX, {errors} errors.")
    print(
        *(f"{seconds / sum(spent.values()):.0%} {use}" for use, seconds in spent.items()), sep=", "
    )


def language_sweep(device: Device, folder: str) -> None:
    sizes: dict[str, object] = {"batch": [1, 8], "length": [128, 1024], "precision": "bf16"}
    if device.type == "cpu":
        sizes = {"batch": 1, "length": 32}
    grid = {"model": f"hf:{CONFIGS}/SmolLM2-135M", "mode": ["prefill", "decode"], **sizes}
    db, started = Path(folder, "language.db"), time.perf_counter()
    orchestrator.launch({"grid": grid | {"device": device.type}}, db=db)
    print(f"\nSmolLM2-135M's sweep took {time.perf_counter() - started:.0f} s.")
    print_header(*LANGUAGE_COLUMNS)
    for row in orchestrator.results(db=db).select(LANGUAGE_COLUMNS).to_pylist():
        print_row(*(f"{x:.5g}" if isinstance(x, float) else x or "" for x in row.values()))


def our_seconds(worker: Worker, device: Device, case: Case) -> float:
    sizes = map(int, getattr(case, device.type).split())
    axes: dict[str, object] = dict(zip(["batch", *MODELS[case.model].axes], sizes, strict=True))
    axes |= {"model": case.model, "framework": case.framework, "precision": case.precision}
    axes |= {"mode": "forward"} if case.optimizer == "none" else {"optimizer": case.optimizer}
    outcome = our_round(worker, device, axes)
    assert isinstance(outcome, Timing), outcome
    return median(outcome.samples_s)


def tuned_seconds(device: Device, case: Case) -> float:
    sizes = getattr(case, device.type).split()
    words = device.type, case.precision, case.optimizer, case.model, *sizes
    command = [sys.executable, "-m", f"benchmarks.tuned_{case.framework}", *words]
    output = subprocess.check_output(command, cwd=ROOT, env=environment_for(device))
    return float(output.splitlines()[-1])


def steps(device: Device, pairs: int, model: str | None) -> None:
    print_header(
        "framework", "precision", "optimizer", "model, batch, sizes", "ours, ms", "ours ÷ tuned"
    )
    with closing(Worker(device)) as worker:
        for case in (case for case in CASES if model in (None, case.model)):
            times = [
                (our_seconds(worker, device, case), tuned_seconds(device, case))
                for _ in range(pairs)
            ]
            our_ms = 1000 * median(ours for ours, _ in times)
            ratio = median(ours / tuned for ours, tuned in times)
            shape = f"{case.model} {getattr(case, device.type)}"
            print_row(*case[:3], shape, f"{our_ms:.2f}", f"{ratio:.3f}")


def main(pairs: int = 1, model: str | None = None, part: Names = None) -> None:
    """The parts are fc_sweep, language_sweep, tuned and libraries. --model narrows tuned."""
    device = best_device()
    print(device.name, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ[CACHE_VARIABLE] = folder  # an earlier run's programs would flatter this one
        parts = {
            "fc_sweep": lambda: fc_sweep(device, "5m" if device.type == "gpu" else "1m", folder),
            "language_sweep": lambda: language_sweep(device, folder),
            "tuned": lambda: steps(device, pairs, model),
            "libraries": lambda: library_fidelity.main(pairs),
        }
        for name in part or parts:
            parts[name]()


if __name__ == "__main__":
    typer.run(main)
