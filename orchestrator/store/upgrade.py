"""Brings a store up to this release: by migrations, and by a column for each new axis or metric."""

from pathlib import Path

from sqlalchemy import Column, Connection, and_, case, inspect, text, true, update
from sqlalchemy.schema import CreateColumn

from orchestrator.errors import InputError
from orchestrator.kinds import KIND_COLUMNS
from orchestrator.spec.axes import AXES
from orchestrator.store.aliases import add_aliases
from orchestrator.store.dbms import Dbms
from orchestrator.store.schema import REVISION, answers, imported, rounds
from orchestrator.store.views import define_views, detach_views, update_views

_MIGRATIONS = Path(__file__).with_name("migrations")


def is_current(connection: Connection, name: str) -> bool:
    """Raise if the database `name` is neither empty nor a store that this release can open."""
    inspector = inspect(connection)
    if not (tables := set(inspector.get_table_names())):
        return False
    if not {"alembic_version", "rounds"} <= tables:
        raise InputError(f"{name} is some other program's database; it was not touched.")
    revision = connection.scalar(text("SELECT * FROM alembic_version"))
    columns = {column["name"] for column in inspector.get_columns(imported.name)}
    unknown = sorted(columns - set(imported.c.keys()))
    if revision > REVISION or unknown:
        news = f"it has the column {unknown[0]}" if unknown else f"schema {revision}"
        raise InputError(
            f"{name} was written by a newer release ({news}; this one knows up to schema "
            f"{REVISION}). It was not touched. Upgrade orchestrate to open it."
        )
    return bool(revision == REVISION and len(columns) == len(imported.c))


def upgrade(connection: Connection, dbms: Dbms) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with dbms.migrating(connection):
        known = _known_columns(connection)
        detach_views(connection)
        command.upgrade(settings, "head")
        for table in (rounds, answers, imported):
            present = {column["name"] for column in inspect(connection).get_columns(table.name)}
            for column in table.c:
                if column.name not in present:
                    _add_column(connection, column)
        add_aliases(connection, known)
        define_views(connection)
    update_views(connection)


def _known_columns(connection: Connection) -> set[str]:
    """A kind's columns are in no table. Release 0.1.0 had only those that it reserved."""
    if not inspect(connection).has_table(imported.name):
        return set()
    known = {column["name"] for column in inspect(connection).get_columns(imported.name)}
    is_first = connection.scalar(text("SELECT * FROM alembic_version")) == "0001"
    return known if is_first else known | KIND_COLUMNS.keys()


def _add_column(connection: Connection, column: Column[object]) -> None:
    """Rows from before an axis was declared ran with its default, where it has an effect."""
    table = column.table
    definition = CreateColumn(column).compile(connection)
    connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
    if axis := AXES.get(column.name):
        has_effect = and_(
            table.c.mode.in_(axis.modes) if axis.modes else true(),
            table.c.device_type.in_(axis.device_types) if axis.device_types else true(),
        )
        value = (
            case((has_effect, axis.default), else_=axis.idle)
            if axis.default != axis.idle
            else axis.idle
        )
        connection.execute(update(table).values({column: value}))
