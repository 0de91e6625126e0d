"""The cost of a trial in each tool. Run it on an otherwise idle machine.

A trial's cost is the time from the first one's end to the last one's, over the trials between.
That leaves out start-up, which the last column has.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from benchmarks.pairs import ROOT, Names
from benchmarks.tables import print_header, print_row

NAMES = {
    "ours": "orchestrate",
    "floor": "the floor: a bare Ray actor and one durable commit",
    "tune_reusing": "Ray Tune, reusing actors",
    "optuna": "Optuna's grid on SQLite",
    "tune": "Ray Tune by default",
    "process": "a process for each point",
}
# The tools that start a Python for each trial cost the same for each, and get fewer.
RUNS = {
    "nothing": [
        *(("ours", 2_000), ("ours", 20_000), ("floor", 2_000)),
        *(("tune_reusing", 2_000), ("optuna", 2_000), ("tune", 20), ("process", 200)),
    ],
    "small_fc": [
        *(("ours", 100), ("floor", 100), ("tune_reusing", 100), ("optuna", 100)),
        *(("tune", 8), ("process", 8)),
    ],
}


def run(tool: str, trial: str, count: int) -> tuple[float, float]:
    """The milliseconds of a trial, and the seconds of the whole run."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "benchmarks.peers.tools", tool, trial, str(count), folder]
        started = time.perf_counter()
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        if subprocess.run(command, stdout=log, stderr=log, env=environment).returncode:
            log.seek(0)
            sys.exit(f"{tool} failed:\n{log.read()[-4000:]}")
        whole_s = time.perf_counter() - started
        ends = json.loads(Path(folder, "ends.json").read_text())
    assert len(ends) == count, f"{tool} finished {len(ends)} of {count}"
    return 1000 * (max(ends) - min(ends)) / (count - 1), whole_s


def main(trial: Names = None, tool: Names = None, most: int = 20_000) -> None:
    for kind in trial or RUNS:
        print_header(kind, "trials", "ms a trial", "÷ orchestrate", "whole run, s")
        our_ms = None
        for name, count in RUNS[kind]:
            if name in (tool or NAMES) and count <= most:
                ms, whole_s = run(name, kind, count)
                our_ms = our_ms or (ms if name == "ours" else None)
                ratio = f"{ms / our_ms:.3g}" if our_ms else ""
                print_row(NAMES[name], f"{count:,}", f"{ms:,.2f}", ratio, f"{whole_s:.0f}")


typer.run(main)
