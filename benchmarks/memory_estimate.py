"""How good is the memory estimate, and the batch that `max` finds with it?

`check` measures random points, `fit` refits the estimate's table to them, and `twice` tries twice
the batch that a launch chose for some of them.
"""

import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import typer
from scipy.optimize import linprog

import orchestrator
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.models import MODELS, costs_of, counts_of
from workers.models.memory import Terms, held_bytes, terms
from workers.outcomes import Timing, TransientFailure
from workers.protocol import RoundJob, Timeouts
from workers.workload import Workload

app = typer.Typer(add_completion=False)

# The paper's grids, and one like them for the transformer. Batches also go lower than the
# paper's, so that a CPU can run deep models.
BATCHES = [2**power for power in range(2, 15)]
AXES: dict[str, dict[str, list[Any]]] = {
    "fc": {
        "layers": [4, 8, 16, 32, 64, 128],
        "nodes": [2**power for power in range(5, 14)],
        "input": [2000, 4000, 6000, 8000],
        "output": [200, 400, 600, 800, 1000],
    },
    "cnn": {
        "block": ["residual", "bottleneck"],
        "blocks": [1, 2, 3, 4, 5, 6, 7, 8],
        "filters": [16, 32, 64],
        "image": [200, 250, 300],
        "output": [500, 1000, 1500],
    },
    "rnn": {
        "cell": ["rnn", "lstm", "gru"],
        "layers": [1, 5, 9, 13],
        "embedding": [100, 500, 900],
        "length": [10, 50, 90],
        "vocab": [2, 8, 32, 128, 512],
    },
    "transformer": {
        "layers": [1, 2, 4, 6],
        "width": [128, 256, 512, 1024],
        "heads": [2, 4, 8, 16],
        "length": [32, 64, 128, 256],
        "vocab": [1000, 8000, 32000],
    },
    "decoder": {
        "layers": [2, 4, 8],
        "width": [256, 512, 1024],
        "heads": [4, 8, 16],
        "kv_heads": [1, 2, 4],
        "ffn": [512, 1024, 2048],
        "experts": [1, 1, 4, 8],
        "active_experts": [1, 2],
        "vocab": [1000, 8000, 32000],
        "length": [64, 256, 1024, 4096],
    },
}
FITTED = "fc,cnn,rnn,transformer"
LEAST_BYTES = 200e6
MOST_FLOPS = 100e9  # keeps a point to seconds
MOST_BYTES = 3e9


def draw(rng: random.Random, model: str, settings: Workload) -> Workload:
    while True:
        axes = tuple((name, rng.choice(AXES[model][name])) for name in MODELS[model].axes)
        workload = settings._replace(model=model, model_axes=axes, batch=rng.choice(BATCHES))
        _, flops, estimate, *_ = counts_of(workload)
        if flops and estimate and flops <= MOST_FLOPS and LEAST_BYTES / 2 <= estimate <= MOST_BYTES:
            return workload


def measure(
    points: int, seed: int, models: list[str], frameworks: list[str], settings: Workload
) -> Iterator[tuple[Workload, int]]:
    """Yield points with their peaks, taking models and frameworks in turn, and none too small."""
    rng, device = random.Random(seed), describe(DeviceSlot())
    worker = Worker(device)
    for index in range(points):
        model = models[index % len(models)]
        framework = frameworks[index // len(models) % len(frameworks)]
        while True:
            workload = draw(
                rng, model, settings._replace(framework=framework, threads=len(device.cores))
            )
            outcome = worker.run(
                RoundJob(workload, 1.0, device.memory_bytes // 2, Timeouts(300, 60))
            )
            assert isinstance(outcome, Timing | TransientFailure), outcome
            if isinstance(outcome, Timing) and outcome.peak_memory_bytes >= LEAST_BYTES:
                yield workload, outcome.peak_memory_bytes
                break
    worker.close()


def load(saved: Path) -> Iterator[tuple[Workload, int]]:
    for fields, peak in map(json.loads, saved.read_text().splitlines()):
        yield Workload(*fields)._replace(model_axes=tuple(map(tuple, fields[1]))), peak


@app.command()
def check(
    points: int = 60,
    seed: int = 0,
    models: str = FITTED,
    frameworks: str = "torch,jax",
    mode: str = "train",
    checkpointing: bool = False,
    save: Path | None = None,
) -> None:
    optimizer = "rmsprop" if mode == "train" else None
    settings = Workload("", (), 1, mode=mode, optimizer=optimizer, checkpointing=checkpointing)
    errors: dict[str, list[float]] = {}
    for workload, peak in measure(points, seed, models.split(","), frameworks.split(","), settings):
        error = abs((counts_of(workload).memory_estimate_bytes or 0) / peak - 1)
        for group in ("all", workload.model, workload.framework):
            errors.setdefault(group, []).append(error)
        if save:
            with save.open("a") as file:
                print(json.dumps([workload, peak]), file=file)
    print("| points | count | median error | 90th percentile |\n| --- | --- | --- | --- |")
    for group, values in errors.items():
        print(
            f"| {group} | {len(values)} | {median(values):.1%} | {np.quantile(values, 0.9):.1%} |"
        )


@app.command()
def fit(saved: Path) -> None:
    """Print the non-negative numbers of copies with the least absolute relative error."""
    groups: dict[tuple[str, str], list[list[float]]] = {}
    for workload, peak in load(saved):
        costs = costs_of(workload)
        assert costs
        row = [*terms(costs, workload), peak - held_bytes(costs, workload)]
        key = workload.framework, "backward" if workload.has_gradients else "forward"
        groups.setdefault(key, []).append([value / peak for value in row])
    for key, rows in sorted(groups.items()):
        table, slack = np.array(rows), np.eye(len(rows))
        cost = [1e-3] * len(Terms._fields) + [1] * 2 * len(rows)
        solution = linprog(cost, A_eq=np.hstack([table[:, :-1], slack, -slack]), b_eq=table[:, -1])
        copies = ", ".join(f"{n:.2f}" for n in solution.x[: len(Terms._fields)])
        print(f"{key}: Terms({copies}),  # {len(rows)} points, {solution.fun / len(rows):.1%}")


@app.command()
def twice(saved: Path, points: int = 10, limit_bytes: int = 2**30) -> None:
    """Try twice the batch that `max` finds, for the first saved points that fit the limit."""
    chosen = [workload for workload, peak in load(saved) if peak <= limit_bytes][:points]
    grid = [workload.axes() | {"batch": "max"} for workload in chosen]
    with tempfile.TemporaryDirectory() as folder:
        sweep, db = Path(folder, "max.yaml"), Path(folder, "max.db")
        sweep.write_text(json.dumps({"grid": grid}))
        orchestrator.launch(sweep, db=db, memory_limit=limit_bytes)
        rows = orchestrator.results(db=db).to_pylist()
    worker = Worker(describe(DeviceSlot()))
    for row in rows:
        axes = tuple((name, row[name]) for name in MODELS[row["model"]].axes)
        doubled = Workload(
            row["model"], axes, 2 * row["batch"], row["framework"], threads=row["threads"]
        )
        outcome = worker.run(RoundJob(doubled, 1.0, limit_bytes, Timeouts(300, 60)))
        print(row["framework"], row["model"], row["status"], row["batch"], "twice:", outcome)
    worker.close()


if __name__ == "__main__":
    app()
