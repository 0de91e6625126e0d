"""Every declared axis and metric goes through the store, an export, `compare` and the report."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from stored import StoredLaunches
from support import Simulation, device, ideal, timing

import orchestrator
from orchestrator.schedule.events import Joined
from orchestrator.spec.axes import AUTO_AXES, AXES
from orchestrator.spec.columns import COLUMNS, METRICS
from workers.outcomes import Peak
from workers.protocol import PeakJob

ROOT = Path(__file__).parents[1]
BASE = {"model": "fc", "batch": 8, "output": [10, 20]}
IN_EFFECT = {"weights": {"precision": "bf16"}, "memory_format": {"model": "cnn"}}


def two_values(axis):
    if axis.name == "model":
        return ["fc", "cnn"]
    if axis.name in AUTO_AXES:
        return list(axis.choices)[:2]
    if axis.choices:
        return [axis.default, next(value for value in axis.choices if value != axis.default)]
    return {bool: [False, True], int: [1, 2], str: ["one", "two"]}[axis.type]


def with_two_chips():
    def joined(workers):
        (chip,) = workers.values()
        chips = range(1 if chip.type == "cpu" else 2)
        return Joined({f"chip {n}": replace(chip, handle=str(n), index=n) for n in chips})

    return patch("support.Joined", joined)


def sweep_over(axis, on):
    """Return a sweep of both values, in a mode and a framework where both of them run."""
    for framework in AXES["framework"].choices:
        grid = BASE | {"framework": framework, "mode": [*(axis.modes or ["train"])][:1]}
        grid |= IN_EFFECT.get(axis.name, {})
        text = json.dumps({"grid": grid | {axis.name: two_values(axis)}})
        if len(Simulation().launch(text, on).tried) == 4:
            return text
    raise AssertionError(f"no framework runs two values of {axis.name}")


def copies(store, folder):
    """Yield the store, then a new one from each kind of export, each with the sweep `test`."""
    yield store
    for suffix in ("csv", "parquet"):
        file, copy = folder / f"test.{suffix}", StoredLaunches(folder / f"{suffix}.db")
        orchestrator.export("test", output=file, db=store.db)
        assert orchestrator.import_rows(file, db=copy.db).notices == []
        yield copy


def times_compared(store, a, b):
    changes = orchestrator.compare(f"test@{a}", f"test@{b}", db=store.db).changes
    return sorted((change.a_ms, change.b_ms) for change in changes)


def check_axis(store, name, folder):
    """A step takes as many ms as it has outputs, and three times that with the second value."""
    axis = AXES[name]
    first, second = two_values(axis)

    def respond(job):
        if isinstance(job, PeakJob):
            return Peak(1e15)
        axes = job.workload.axes()
        return timing(axes["output"] * (3 if axes[name] == second else 1) / 1000)

    on = device("Test device", next(iter(axis.device_types or ["gpu"])), cores=(0, 1, 2, 3))
    with with_two_chips():
        store.launch(sweep_over(axis, on), on=on, respond=respond)
    ids = {row["point_id"] for row in store.rows(sweep="test")}
    for copy in copies(store, folder):
        rows = copy.rows(sweep="test")
        times = sorted((row["step_ms"], row[name]) for row in rows)
        assert times == [(10, first), (20, first), (30, second), (60, second)]
        assert {row["point_id"] for row in rows} == ids and len(ids) == 4
        assert times_compared(copy, "output=10", "output=20") == [(10, 20), (30, 60)]
        if name != "model":  # two models have other axes, so no points in common
            across = times_compared(copy, f"{name}={first}", f"{name}={second}")
            assert across == [(10, 30), (20, 60)]
        basis = orchestrator.report("test", db=copy.db).basis
        assert basis[0].startswith("This rests on 4 measurements")


def check_metric(store, name, folder):
    """One point has another value of the metric, and another time, under each of two labels."""
    first, second = {float: (0.25, 0.5), int: (1, 2), str: ("heat", "power")}[COLUMNS[name].type]
    for label, value, step_s in [("a", first, 0.01), ("b", second, 0.03)]:
        outcome = replace(timing(step_s), metrics={name: value})

        def respond(job, outcome=outcome):
            return ideal(job) if isinstance(job, PeakJob) else outcome

        store.launch("grid: {model: fc, batch: 8}", label, respond=respond)
    for copy in copies(store, folder):
        assert [row[name] for row in copy.rows(sweep="test")] == [first, second]
        assert times_compared(copy, f"{name}={first}", f"{name}={second}") == [(10, 30)]
        report = orchestrator.report("test", db=copy.db)
        assert [row[name] for row in report.rows] == [first, second]


@pytest.mark.parametrize("name", AXES)
def test_two_values_of_an_axis_stay_apart(sqlite_store, tmp_path, name):
    check_axis(sqlite_store, name, tmp_path)


@pytest.mark.parametrize("name", METRICS)
def test_two_values_of_a_metric_stay_apart(sqlite_store, tmp_path, name):
    check_metric(sqlite_store, name, tmp_path)


NEW_AXIS = """
    layout: Annotated[str | None, Axis("New.", ("rows", "tiles"), modes=["train"])] = "rows"
"""
NEW_METRIC = """
    Column("step_heat_j", float, "New.", "J", over_rounds=median),"""


def insert_before(file, landmark, text):
    before, after = file.read_text().split(landmark)
    file.write_text(before + text + landmark + after)


def test_a_new_axis_and_a_new_metric_need_only_their_declarations(store, tmp_path):
    store.launch("grid: {model: lenet, mode: [train, forward]}", name="older")
    orchestrator.export(output=tmp_path / "older.csv", db=store.db)
    source = tmp_path / "source"
    for package in ("orchestrator", "workers"):
        shutil.copytree(ROOT / package, source / package)
    insert_before(source / "workers/workload.py", "\n    def axes(", NEW_AXIS)
    insert_before(source / "orchestrator/spec/columns.py", "\n)\nCOLUMNS =", NEW_METRIC)
    script = f"""
import sys
sys.path[:0] = {[str(source), str(ROOT / "tests")]!r}
import test_axes
test_axes.check_the_next_release(*sys.argv[1:])
"""
    command = [sys.executable, "-c", script, str(store.db), str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def check_the_next_release(db, folder):
    """This runs in a process whose source declares `layout` and `step_heat_j`."""
    store, folder = StoredLaunches(db if "://" in db else Path(db)), Path(folder)
    imported = StoredLaunches(folder / "imported.db")
    orchestrator.import_rows(folder / "older.csv", db=imported.db)
    ids = [row["point_id"] for row in store.rows()]
    for older in (store, imported):
        assert [row["point_id"] for row in older.rows()] == ids
        assert older.sql("SELECT mode, layout, step_heat_j FROM results ORDER BY mode") == [
            ("forward", None, None),
            ("train", "rows", None),
        ]
    assert store.launch("grid: {model: lenet, mode: [train, forward]}", name="older").tried == []
    check_axis(store, "layout", folder / "axis")
    check_metric(store, "step_heat_j", folder / "metric")
