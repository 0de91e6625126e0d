"""An open store: its transactions, its schema's version, and who is launching what on it."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Self

import psutil
from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from orchestrator.errors import InputError, StoreError
from orchestrator.spec.point import digest
from orchestrator.store.backend import Backend
from orchestrator.store.location import Location, is_absent
from orchestrator.store.postgres import Postgres
from orchestrator.store.schema import REVISION
from orchestrator.store.sqlite import Sqlite
from orchestrator.store.views import create_views, drop_views

_MIGRATIONS = Path(__file__).with_name("migrations")


class NoStore(InputError):
    """Nothing has been launched there yet."""


class Database:
    def __init__(self, location: Location, *, writing: bool = False) -> None:
        self._backend: Backend = (
            Sqlite(location) if isinstance(location, Path) else Postgres(location)
        )
        self.name = self._backend.name
        self._writing = writing
        if not writing and is_absent(location):
            raise self._no_store()

    def __enter__(self) -> Self:
        try:
            with self._explaining_failures():
                if self._writing:
                    self._backend.before_writing()
                self._upgrade()
                if self._writing:
                    self._backend.start_writing()
        except BaseException:
            self._backend.engine.dispose()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._writing:
            self._backend.stop_writing()
        self._backend.engine.dispose()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        backend = self._backend
        with self._explaining_failures(), backend.engine.connect() as connection:
            if write:
                backend.keep_lock()
            try:
                for statement in backend.begin_writing if write else backend.begin_reading:
                    connection.exec_driver_sql(statement)
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(Exception):  # a failed write has rolled back already
                    connection.exec_driver_sql("ROLLBACK")
                raise

    @contextmanager
    def holding(self, sweep: str) -> Iterator[None]:
        """One launch of a sweep at a time."""
        user = f"{psutil.Process().username()}@{socket.gethostname()}"
        me = f"{user}, pid {os.getpid()}, since {datetime.now():%Y-%m-%d %H:%M}"
        with ExitStack() as stack:
            with self._explaining_failures():
                got = stack.enter_context(self._backend.lock(digest(sweep), me))
            if not got:
                raise StoreError(
                    f"The sweep '{sweep}' is already running on {self.name}: {self.holder(sweep)}. "
                    "Follow it with `orchestrate status`."
                )
            yield

    def holder(self, sweep: str) -> str | None:
        with self._explaining_failures():
            return self._backend.holder(digest(sweep))

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._backend.explain(error) from None
        except OSError as error:
            raise StoreError(f"Cannot write the store {self.name}: {error.strerror}.") from None

    def _no_store(self) -> NoStore:
        return NoStore(f"There is no store at {self.name}. Launch a sweep first, or give --db.")

    def _upgrade(self) -> None:
        with self.transaction() as connection:
            tables = inspect(connection).get_table_names()
            ours = {"alembic_version", "rounds"} <= set(tables)
            revision = connection.scalar(text("SELECT * FROM alembic_version")) if ours else None
        if revision == REVISION:
            return
        if tables and not ours:
            raise InputError(f"{self.name} is some other program's database; it was not touched.")
        if not tables and not self._writing:
            raise self._no_store()

        from alembic import command, config, script  # slow to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        known = script.ScriptDirectory.from_config(settings).walk_revisions()
        if ours and revision not in {each.revision for each in known}:
            raise InputError(
                f"{self.name} was written by a newer release (schema {revision}; this one knows "
                f"up to {REVISION}). It was not touched. Upgrade orchestrate to open it."
            )
        with self.transaction(write=True) as connection:
            settings.attributes["connection"] = connection
            drop_views(connection)  # or their tables could not be altered
            command.upgrade(settings, "head")
            create_views(connection)
