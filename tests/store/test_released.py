"""What each release stored still opens whole, and is not measured again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pyarrow.parquet
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support import device, gpu

import orchestrator
from orchestrator.store.database import Database
from orchestrator.store.schema import metadata
from orchestrator.store.sweeps import load_sweep, sweep_names

RELEASES = sorted(Path(__file__).with_name("released").glob("*.*.*"))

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


def test_its_sweeps_resume_with_nothing_to_measure(saved, release):
    """This holds every id, default and stored record to what it meant then."""
    with Database(saved.location) as database, database.transaction() as connection:
        sweeps = [load_sweep(connection, name)[0] for name in sweep_names(connection)]
    assert {"grid", "defaults", "search", "offload"} <= {sweep.name for sweep in sweeps}
    for sweep in sweeps:
        on = gpu() if sweep.name == "defaults" else device()
        assert saved.launch(sweep.content, name=sweep.name, files=sweep.files, on=on).tried == []
    assert_has_the_rows_of(release, saved.rows(all=True))


def test_its_export_imports(sqlite_store, release):
    orchestrator.import_rows(release / "rows.parquet", db=sqlite_store.db)
    assert_has_the_rows_of(release, sqlite_store.rows(all=True), origin="imported")
