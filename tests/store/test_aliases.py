"""Arguments of users' models that have the name of a column which came after release 0.1.0.

That release wrote `released/arguments` from simulated launches. Its sweeps are stored there.
"""

import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psycopg
import pyarrow.parquet
import pytest
from stored import StoredLaunches
from support import ideal, sweep_of, timing

import orchestrator
from orchestrator.spec.aliases import NEWER_NAMES
from orchestrator.store.database import Database
from orchestrator.store.sweeps import load_sweep
from workers.outcomes import Counts

SAVED = Path(__file__).with_name("released") / "arguments"
ARGUMENTS = "weights", "weights_arg", "checkpointing", "rtt_ms", "memory_format", "dependencies"


@pytest.fixture
def saved(store):
    if isinstance(store.db, Path):
        with closing(sqlite3.connect(store.db)) as connection:
            connection.executescript((SAVED / "sqlite.sql").read_text())
    else:
        with psycopg.connect(store.db) as connection:
            connection.execute((SAVED / "postgres.sql").read_text())
        store.sql("CREATE VIEW mine AS SELECT weights FROM results")  # which pins the view
    return store


def respond(job):
    return replace(timing(), counts=Counts(10, 200)) if getattr(job, "code", None) else ideal(job)


def assert_has_every_argument(rows):
    def cells(rows, suffix):
        names = "sweep", "point_id", "measurement_id", *(name + suffix for name in ARGUMENTS)
        users = (row for row in rows if row["model"] != "lenet")  # which is measured again
        return {tuple(row[name] for name in names) for row in users}

    released = pyarrow.parquet.read_table(SAVED / "rows.parquet").to_pylist()
    assert cells(rows, "_arg") == cells(released, "")
    assert not any(row["checkpointing"] for row in rows)


def test_a_released_store_opens_whole_and_resumes(saved):
    assert_has_every_argument(saved.rows())
    assert saved.sql("SELECT MAX(weights_arg), MAX(weights) FROM results") == [(7, None)]
    assert "is 4, by torch m.py:f" in orchestrator.report("search", db=saved.db).findings[0]
    sides = "grid@checkpointing_arg=false", "grid@checkpointing_arg=true"
    assert len(orchestrator.compare(*sides, db=saved.db).changes) == 2

    tried = []
    for name in ("grid", "search"):
        with Database(saved.location) as database, database.transaction() as connection:
            sweep, _ = load_sweep(connection, name)
        tried += saved.launch(sweep.content, name=name, files=sweep.files, respond=respond).tried
    users = sorted(workload.model for workload in tried if workload.model != "lenet")
    assert users == ["m.py:f", "m.py:g"]  # once each, to see what it loads
    assert_has_every_argument(saved.rows())


def test_a_released_export_imports_and_so_does_the_next(sqlite_store, tmp_path):
    orchestrator.import_rows(SAVED / "rows.parquet", db=sqlite_store.db)
    orchestrator.export(output=tmp_path / "again.csv", db=sqlite_store.db)
    again = StoredLaunches(tmp_path / "again.db")
    orchestrator.import_rows(tmp_path / "again.csv", db=again.db)
    for store in (sqlite_store, again):
        assert_has_every_argument(store.rows())


@pytest.mark.parametrize("signature", ["{name}=1", "{name}", "**options"])
def test_the_grids_key_goes_to_the_function(signature):
    for name in NEWER_NAMES:
        source = f"def f(batch, {signature.format(name=name)}): ..."
        text = f"grid: {{model: m.py:f, batch: 1, {name}: 5}}"
        (point,) = sweep_of(text, files={"m.py": source.encode()}).grid.points()
        assert point.axes()[f"{name}_arg"] == 5 and point.axes().get(name) in (None, False)
        assert pickle.loads(pickle.dumps(point)).arguments() == {name: 5}


def test_a_plan_has_the_argument_beside_the_axis(tmp_path):
    (tmp_path / "m.py").write_text("def f(batch=1, weights='small'): ...")
    (tmp_path / "sweep.yaml").write_text("grid: {model: m.py:f, weights: [small, large]}")
    table = orchestrator.plan(tmp_path / "sweep.yaml").table()
    assert table["weights_arg"].to_pylist() == ["small", "large"]
    assert table["weights"].null_count == 2
