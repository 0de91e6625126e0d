"""The tables as the latest migration leaves them, with a column for each declared one."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    true,
)

from orchestrator.spec.columns import COLUMN_TYPES, KEY, METRICS, RATES

REVISION = "0004"

metadata = MetaData()

_SQL_TYPES: dict[type, Any] = {
    str: Text,
    int: BigInteger,
    float: Double,
    bool: Boolean,
    datetime: DateTime(timezone=True),
}

# Schema 0001 made these columns of `answers` narrow, or required.
_NARROW = {"batch", "batch_requested", "threads", "chips", "samples", "rounds"}
_REQUIRED = {
    *("model", "batch", "framework", "mode", "precision", "compile", "infeed", "chips"),
    *("device_type", "status", "capped", "origin"),
}
_FROM_THE_VIEWS = {*RATES, "peak_flops_per_s", "peak_source"}


def _declared(name: str) -> Column[Any]:
    return Column(name, _SQL_TYPES[COLUMN_TYPES[name]])


def _declared_for_answers(name: str) -> Column[Any]:
    sql_type = Integer if name in _NARROW else _SQL_TYPES[COLUMN_TYPES[name]]
    return Column(name, sql_type, nullable=name not in _REQUIRED)


# What each sweep was when it was last launched.

sweeps = Table(
    "sweeps",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("points", Integer, nullable=False),
    Column("label", Text, nullable=False),
    Column("time_limit_s", Double),
    Column("memory_limit_bytes", BigInteger),
    Column("address", Text),
    Column("wait_s", Double),
    Column("launched_at", DateTime(timezone=True), nullable=False),
    Column("path", Text),  # of its file, which release 0.1.0 did not store
    Column("points_digest", Text),  # of the points that `answers.in_sweep` stands for
)

sweep_files = Table(
    "sweep_files",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

sweep_devices = Table(
    "sweep_devices",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("points", Integer, nullable=False),
)

prices = Table(
    "prices",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("per_hour", Double, nullable=False),
)

# Facts. They are only ever added, and belong to no sweep.

environments = Table(
    "environments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("device_type", Text, nullable=False),
    Column("cores", Integer, nullable=False),
    Column("memory_bytes", BigInteger, nullable=False),
    Column("framework", Text, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("driver_version", Text),
    Column("source", Text),
    Column("surroundings", Text),
    Column("method_version", Integer, nullable=False),
    Column("variables", JSON),
    Column("revision", Text),
)


def _fact_table(name: str, *columns: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        *columns,
        Column("device", Text, nullable=False),
        Column("environment", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("host", Text, nullable=False),
        Column("measured_at", DateTime(timezone=True), nullable=False),
        Column("wall_s", Double, nullable=False),
    )


def _workload_table(name: str, *columns: Column[Any]) -> Table:
    table = _fact_table(
        name, *columns, Column("workload", JSON, nullable=False), Column("family", BigInteger)
    )
    Index(f"{name}_family", *table.c["family", "label", "device"])
    Index(f"{name}_time", *table.c["label", "device", "environment", "measured_at"])
    return table


rounds = _workload_table(
    "rounds",
    Column("key", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("time_s", Double, nullable=False),
    Column("samples_s", JSON, nullable=False),
    Column("steps_per_sample", Integer, nullable=False),
    Column("stopped_by", Text, nullable=False),
    Column("first_step_s", Double, nullable=False),
    Column("peak_memory_bytes", BigInteger, nullable=False),
    Column("counts", JSON),
    Column("single_steps_s", LargeBinary),  # as little-endian float32
    *map(_declared, METRICS),
    Column("cold", Boolean, nullable=False, server_default=true()),
)

setbacks = _workload_table(
    "setbacks",
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("log", Text),
    Column("memory_limit_bytes", BigInteger, nullable=False),
    Column("max_step_s", Double, nullable=False),
    Column("max_compile_s", Double, nullable=False),
)

peaks = _fact_table(
    "peaks",
    Column("id", Text, primary_key=True),
    Column("threads", Integer, nullable=False),
    Column("precision", Text, nullable=False),
    Column("flops_per_s", Double, nullable=False),
    Column("bytes_per_s", Double),
)

profiles = _workload_table(
    "profiles",
    Column("id", Text, primary_key=True),
    Column("shares", JSON, nullable=False),
)

trials = _fact_table(
    "trials",
    Column("id", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("outcome", JSON, nullable=False),
    Column("limits", JSON),
)

dependencies = _fact_table(
    "dependencies",
    Column("id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("loaded", JSON, nullable=False),
)

# Facts in the order in which they were stored, so that a launch can ask which are new.
fact_log = Table(
    "fact_log",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("label", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("family", BigInteger),
    Column("applied_by", Text),  # the sweep whose rows took the fact up in the same transaction
)

# The views `results` and `all_results` read the next two.

imported = Table(
    "imported",
    metadata,
    *(Column(name, Text, primary_key=True) for name in KEY),  # an unknown environment is ""
    Column("latest", Boolean, nullable=False),  # among the point's environments
    Column("model_axes", JSON, nullable=False),
    *(_declared(name) for name in COLUMN_TYPES if name not in KEY),
)

# Derived from the facts.

answers = Table(
    "answers",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("point_id", Text, primary_key=True),
    Column("environment", Text, primary_key=True),
    # settled; outdated (shown until a pending measurement replaces it); or superseded
    Column("standing", Text, nullable=False),
    Column("in_sweep", Boolean, nullable=False),
    Column("derived_by", Text, nullable=False),  # the id of its basis
    Column("model_axes", JSON, nullable=False),
    Column("datasheet_flops_per_s", Double),
    Column("datasheet_bytes_per_s", Double),
    *(_declared_for_answers(name) for name in COLUMN_TYPES if name not in {*KEY, *_FROM_THE_VIEWS}),
    Column("family", BigInteger),
    Index("answers_family", "sweep", "label", "device", "family"),
    # A status and a launch's summary read only this index, and in its order.
    Index(
        "answers_tally",
        *("sweep", "label", "standing", "in_sweep", "device", "status", "derived_by"),
        *("framework", "precision", "threads", "chips", "host"),
        *("capped", "step_ms", "flops", "measured_at"),
    ),
)

# What `answers.derived_by` stands for.
bases = Table(
    "bases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("example", JSON, nullable=False),
    Column("peak_precision", Text),
)

# The last fact of `fact_log` that each sweep's rows have been checked against.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("last_fact", Integer, nullable=False),
)

model_axes = Table(
    "model_axes",
    metadata,
    Column("sweep", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("types", JSON, nullable=False),
)
