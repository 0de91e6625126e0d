"""What each release stored still opens whole, and is not measured again."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import psycopg
import pyarrow.parquet
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support import device, gpu, ideal, timing, two_layers

import orchestrator
from orchestrator.store.database import Database
from orchestrator.store.schema import metadata
from orchestrator.store.sweeps import load_sweep, sweep_names
from workers.models import MODELS
from workers.outcomes import Counts

RELEASES = sorted(Path(__file__).with_name("released").glob("*.*.*"))
# The steps of each release's sweeps that now run otherwise: 16-bit weights, and channels last.
# A split of alexnet is verified again, because `wifi` has gained a round trip.
CHANGED = {
    "0.1.0": {
        ("fc", "bf16", "forward"),
        ("fc", "fp32", "train"),  # in JAX
        ("lenet", "fp32", "forward"),
        ("alexnet", "fp32", "forward"),
    }
}

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@pytest.fixture
def saved(store, release):
    if isinstance(store.db, Path):
        with closing(sqlite3.connect(store.db)) as connection:
            connection.executescript((release / "sqlite.sql").read_text())
    else:
        with psycopg.connect(store.db) as connection:
            connection.execute((release / "postgres.sql").read_text())
    return store


def as_stored(job):
    is_users = getattr(job, "code", None)
    return replace(timing(), counts=Counts(10, 200)) if is_users else ideal(job)


def assert_has_the_rows_of(release, rows, **changed):
    expected = pyarrow.parquet.read_table(release / "rows.parquet").to_pylist()
    found = {(row["sweep"], row["label"], row["point_id"]): row for row in rows}
    assert len(rows) == len(expected)
    for before in expected:
        now = found[before["sweep"], before["label"], before["point_id"]]
        assert now["measured_at"] == before.pop("measured_at")
        assert {name: now[name] for name in before} == pytest.approx(before | changed)


def test_it_opens_with_every_row_and_todays_schema(saved, release):
    assert_has_the_rows_of(release, saved.rows(all=True))
    with Database(saved.location) as database, database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_its_sweeps_resume_with_only_the_changed_steps_to_measure(saved, release):
    """This holds every id, default and stored record to what it meant then."""
    with Database(saved.location) as database, database.transaction() as connection:
        sweeps = [load_sweep(connection, name)[0] for name in sweep_names(connection)]
    assert {"grid", "defaults", "search", "offload"} <= {sweep.name for sweep in sweeps}
    tried = []
    for sweep in sweeps:
        on = gpu() if sweep.name == "defaults" else device()
        respond = two_layers if sweep.kind_points else as_stored
        options = {"name": sweep.name, "files": sweep.files, "on": on, "respond": respond}
        tried += saved.launch(sweep.content, **options).tried
    changed = {
        (workload.model, workload.precision, workload.mode)
        for workload in tried
        if workload.model in MODELS
    }
    assert changed == CHANGED[release.name]
    assert [workload.model for workload in tried].count("m.py:f") == 1  # to see what it loads

    key = itemgetter("point_id", "environment")
    stored = set(map(key, pyarrow.parquet.read_table(release / "rows.parquet").to_pylist()))
    rows = [row for row in saved.rows(all=True) if key(row) in stored]
    assert_has_the_rows_of(release, rows)


def test_it_is_not_migrated_under_a_running_launch(saved, release):
    with Database(saved.location).holding("grid"):
        with pytest.raises(orchestrator.StoreError, match="older release is running 'grid'"):
            saved.rows()
        assert saved.sql("SELECT * FROM alembic_version") == [("0001",)]
    assert_has_the_rows_of(release, saved.rows(all=True))


def test_its_export_imports(sqlite_store, release):
    orchestrator.import_rows(release / "rows.parquet", db=sqlite_store.db)
    assert_has_the_rows_of(release, sqlite_store.rows(all=True), origin="imported")
