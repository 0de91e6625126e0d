"""A sweep of BERT here and in optimum-benchmark, from the command to the stored results.

Run it on an otherwise idle machine. Ours runs first, from an empty store and an empty cache. It
stops timing a point once the median is precise, so the other tool is then asked to time each point
for as many seconds as ours did.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import typer

from benchmarks.pairs import CONFIGS, Names
from benchmarks.tables import print_header, print_row
from orchestrator.store.facts import workload_from_json
from workers.device_info import CACHE_VARIABLE
from workers.host import host
from workers.workload import AxisValue

BATCHES = [1, 2, 4]
LENGTHS = [16, 32, 48, 64, 80, 96, 112, 128]
LAUNCHERS = {
    "spawn": "optimum-benchmark, a new Python for each point (its default)",
    "fork": "optimum-benchmark, a fork for each point, after importing",
    "inline": "optimum-benchmark, all points in one process",
}
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
QUIET = {"LOG_LEVEL": "ERROR", "LOG_TO_FILE": "0"}


class Timed(NamedTuple):
    step_s: float
    total_s: float


Points = dict[tuple[AxisValue, AxisValue], Timed]  # by batch and length


def run(folder: Path, *command: Any) -> float:
    """Return the command's seconds."""
    environment = os.environ | OFFLINE | QUIET | {CACHE_VARIABLE: str(folder / "cache")}
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return time.perf_counter() - started


def ours(folder: Path, lengths: list[int], time_s: float) -> tuple[float, Points]:
    model = f"hf:{CONFIGS}/bert-base-uncased"
    grid = {"model": model, "mode": "forward", "device": "cpu", "batch": BATCHES, "length": lengths}
    (folder / "bert.yaml").write_text(json.dumps({"grid": grid, "measure": {"time": time_s}}))
    launch = "launch", "bert.yaml", "--db", "results.db", "--require-complete"
    whole_s = run(folder, sys.executable, "-m", "orchestrator", *launch)
    points = {}
    with closing(sqlite3.connect(folder / "results.db")) as store:
        rounds = store.execute("SELECT workload, samples_s, steps_per_sample FROM rounds")
        for workload, samples, steps in rounds:
            axes, seconds = workload_from_json(json.loads(workload)).axes(), json.loads(samples)
            points[axes["batch"], axes["length"]] = Timed(median(seconds), steps * sum(seconds))
    assert len(points) == len(BATCHES) * len(lengths), f"only {list(points)} were measured"
    return whole_s, points


def theirs(folder: Path, tool: list[Path], launcher: str, like: Points) -> tuple[float, Points]:
    # It times until the duration has passed, and so for half a step longer on average.
    asked = [(*point, timed.total_s - timed.step_s / 2) for point, timed in like.items()]
    whole_s = run(folder, *tool, launcher, "bert", len(host.cores()), json.dumps(asked))
    points = {}
    for batch, length in like:
        report = json.loads((folder / f"{batch}x{length}.json").read_text())
        seconds = report["forward"]["latency"]["values"]
        points[batch, length] = Timed(median(seconds), sum(seconds))
    return whole_s, points


def print_tool(name: str, whole_s: float, points: Points, our_s: float, our_points: Points) -> None:
    timed_s = sum(timed.total_s for timed in points.values())
    steps = sorted(timed.step_s / our_points[point].step_s for point, timed in points.items())
    print_row(
        name,
        f"{whole_s:.0f}",
        f"{whole_s / our_s:.2f}",
        f"{timed_s:.1f}",
        f"{(whole_s - timed_s) / len(points):.2f}",
        f"{median(steps):.2f} ({steps[0]:.2f} to {steps[-1]:.2f})",
    )


def main(
    python: Path, launcher: Names = None, lengths: int = len(LENGTHS), time_s: float = 1.0
) -> None:
    """PYTHON is that of a venv with optimum-benchmark. --lengths takes only the shortest."""
    tool = [python.absolute(), Path(__file__).with_name("in_optimum_benchmark.py")]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copytree(CONFIGS / "bert-base-uncased", folder / "bert")
        run(folder, *tool, "weights", "bert")
        our_s, our_points = ours(folder, LENGTHS[:lengths], time_s)
        print_header(
            f"{len(our_points)} points of BERT",
            *("whole sweep, s", "÷ orchestrate", "timed, s", "other s a point"),
            "step ÷ orchestrate's: median (range)",
        )
        print_tool("orchestrate, a fork for each point", our_s, our_points, our_s, our_points)
        for name in launcher or LAUNCHERS:
            print_tool(LAUNCHERS[name], *theirs(folder, tool, name, our_points), our_s, our_points)


if __name__ == "__main__":
    typer.run(main)
