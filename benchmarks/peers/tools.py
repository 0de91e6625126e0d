"""Each tool runs trials one at a time, keeps their results on disk, and says when each ended.

As a program: TOOL TRIAL COUNT FOLDER, and the times go to FOLDER/ends.json.
"""

import json
import os
import secrets
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.peers.trials import BATCH, SHAPE, TIMED_S, TRIALS, widths

Tool = Callable[[str, int, Path], list[float]]


def ours(trial: str, count: int, folder: Path) -> list[float]:
    nodes = {"from": widths(count)[0], "to": widths(count)[-1]}
    grid = {"model": "fc", **SHAPE, "nodes": nodes, "batch": BATCH}
    sweep: dict[str, Any] = {"grid": grid, "measure": {"time": TIMED_S}}
    environment = dict(os.environ)
    if trial == "nothing":
        sweep = {"grid": grid | {"framework": "idle"}, "measure": {"time": "1us"}}
        paths = str(Path(__file__).with_name("idle")), environment.get("PYTHONPATH")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    (folder / "sweep.yaml").write_text(json.dumps(sweep))
    command = [sys.executable, "-m", "orchestrator", "launch", "sweep.yaml", "--db", "results.db"]
    subprocess.run(command, cwd=folder, env=environment, check=True)

    import orchestrator

    rows = orchestrator.results(db=folder / "results.db").to_pylist()
    return [row["measured_at"].timestamp() for row in rows if row["status"] == "ok"]


def bare_actor(trial: str, count: int, folder: Path) -> list[float]:
    ray = _start_ray(folder)

    class Runner:
        def run(self, nodes: int) -> tuple[float, float]:
            return TRIALS[trial](nodes)

    actor = ray.remote(num_cpus=1)(Runner).remote()
    store = sqlite3.connect(folder / "results.db", isolation_level=None)
    store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    store.execute("CREATE TABLE results (nodes PRIMARY KEY, step_s, ended)")
    for nodes in widths(count):
        result = ray.get(actor.run.remote(nodes))
        store.execute("INSERT INTO results VALUES (?, ?, ?)", (nodes, *result))
    return [ended for (ended,) in store.execute("SELECT ended FROM results")]


def ray_tune(trial: str, count: int, folder: Path, reuse_actors: bool) -> list[float]:
    """Silent, and with no logger but the one that keeps its results."""
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    _start_ray(folder)
    from ray import tune
    from ray.tune.logger import JsonLoggerCallback

    def trainable(config: dict[str, int]) -> dict[str, float]:
        return dict(zip(("step_s", "ended"), TRIALS[trial](config["nodes"]), strict=True))

    results = tune.Tuner(
        trainable,
        param_space={"nodes": tune.grid_search(list(widths(count)))},
        tune_config=tune.TuneConfig(reuse_actors=reuse_actors),
        run_config=tune.RunConfig(
            storage_path=str(folder / "tune"), verbose=0, callbacks=[JsonLoggerCallback()]
        ),
    ).fit()
    return list(results.get_dataframe()["ended"])


def optuna_grid(trial: str, count: int, folder: Path) -> list[float]:
    """In its own process, with SQLite's write-ahead log as we have it."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sqlite3.connect(folder / "results.db").execute("PRAGMA journal_mode = WAL").close()
    sampler = optuna.samplers.GridSampler({"nodes": list(widths(count))}, seed=0)
    study = optuna.create_study(storage=f"sqlite:///{folder}/results.db", sampler=sampler)
    ends = []

    def objective(asked: optuna.Trial) -> float:
        step_s, ended = TRIALS[trial](asked.suggest_int("nodes", 1, 10**6))
        ends.append(ended)
        return step_s

    study.optimize(objective)
    return ends


def a_process_each(trial: str, count: int, folder: Path) -> list[float]:
    """As a shell script would. One that does nothing imports no framework."""
    ends = []
    with (folder / "results.txt").open("wb", buffering=0) as results:
        for nodes in widths(count):
            code = f"from benchmarks.peers.trials import *; print(*TRIALS['{trial}']({nodes}))"
            line = subprocess.check_output([sys.executable, "-c", code])
            results.write(line)
            os.fsync(results.fileno())
            ends.append(float(line.split()[1]))
    return ends


def _start_ray(folder: Path) -> Any:
    """With its usual settings, but on loopback, and with one CPU for one trial at a time."""
    from orchestrator.cluster.settings import loopback_environment, private_home

    os.environ.update(loopback_environment(os.environ), RAY_AUTH_TOKEN=secrets.token_hex(32))
    os.environ.update(private_home(folder))
    import ray

    ray.init(
        "local", num_cpus=1, include_dashboard=False, log_to_driver=False, _temp_dir=str(folder)
    )
    return ray


TOOLS: dict[str, Tool] = {
    "ours": ours,
    "floor": bare_actor,
    "tune_reusing": partial(ray_tune, reuse_actors=True),
    "tune": partial(ray_tune, reuse_actors=False),
    "optuna": optuna_grid,
    "process": a_process_each,
}

if __name__ == "__main__":
    tool, kind, how_many, where = sys.argv[1:]
    Path(where, "ends.json").write_text(json.dumps(TOOLS[tool](kind, int(how_many), Path(where))))
