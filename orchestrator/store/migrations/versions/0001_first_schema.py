"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Integer,
    LargeBinary,
    Text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sweeps",
        Column("name", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
        Column("points", Integer, nullable=False),
        Column("label", Text, nullable=False),
        Column("time_limit_s", Double),
        Column("memory_limit_bytes", BigInteger),
        Column("address", Text),
        Column("wait_s", Double),
        Column("launched_at", DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "sweep_devices",
        Column("sweep", Text, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("points", Integer, nullable=False),
    )
    op.create_table(
        "prices",
        Column("sweep", Text, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("per_hour", Double, nullable=False),
    )
    op.create_table(
        "environments",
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
    )
    op.create_table(
        "rounds",
        Column("key", Text, primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("workload", JSON, nullable=False),
        Column("time_s", Double, nullable=False),
        Column("samples_s", JSON, nullable=False),
        Column("steps_per_sample", Integer, nullable=False),
        Column("stopped_by", Text, nullable=False),
        Column("first_step_s", Double, nullable=False),
        Column("peak_memory_bytes", BigInteger, nullable=False),
        Column("infeed_share", Double),
        Column("counts", JSON),
        Column("step_energy_mj", Double),
        Column("throttled", Text),
        *_provenance(),
    )
    op.create_table(
        "setbacks",
        Column("id", Text, primary_key=True),
        Column("workload", JSON, nullable=False),
        Column("kind", Text, nullable=False),
        Column("detail", Text, nullable=False),
        Column("memory_limit_bytes", BigInteger, nullable=False),
        Column("max_step_s", Double, nullable=False),
        Column("max_compile_s", Double, nullable=False),
        *_provenance(),
    )
    op.create_table(
        "peaks",
        Column("id", Text, primary_key=True),
        Column("threads", Integer, nullable=False),
        Column("precision", Text, nullable=False),
        Column("flops_per_s", Double, nullable=False),
        Column("bytes_per_s", Double),
        *_provenance(),
    )
    op.create_table(
        "trials",
        Column("id", Text, primary_key=True),
        Column("key", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("kind", Text, nullable=False),
        Column("outcome", JSON, nullable=False),
        *_provenance(),
    )
    op.create_table(
        "answers",
        Column("sweep", Text, primary_key=True),
        Column("label", Text, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("point_id", Text, primary_key=True),
        Column("environment", Text, primary_key=True),
        Column("standing", Text, nullable=False),
        Column("in_sweep", Boolean, nullable=False),
        Column("derived_by", Text, nullable=False),
        Column("model", Text, nullable=False),
        Column("model_axes", JSON, nullable=False),
        Column("batch", Integer, nullable=False),
        Column("framework", Text, nullable=False),
        Column("mode", Text, nullable=False),
        Column("optimizer", Text),
        Column("precision", Text, nullable=False),
        Column("compile", Boolean, nullable=False),
        Column("infeed", Text, nullable=False),
        Column("threads", Integer),
        Column("chips", Integer, nullable=False),
        Column("device_type", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("detail", Text),
        Column("batch_requested", Integer),
        Column("capped", Boolean, nullable=False),
        Column("params", BigInteger),
        Column("flops", BigInteger),
        Column("step_ms", Double),
        Column("step_ms_low", Double),
        Column("step_ms_high", Double),
        Column("step_ms_mean", Double),
        Column("samples", Integer),
        Column("rounds", Integer),
        Column("first_step_ms", Double),
        Column("bytes_moved", BigInteger),
        Column("peak_memory_bytes", BigInteger),
        Column("memory_estimate_bytes", BigInteger),
        Column("infeed_share", Double),
        Column("step_energy_mj", Double),
        Column("throttled", Text),
        Column("datasheet_flops_per_s", Double),
        Column("datasheet_bytes_per_s", Double),
        Column("breakdown", Text),
        Column("measurement_id", Text),
        Column("measured_at", DateTime(timezone=True)),
        Column("host", Text),
        Column("origin", Text, nullable=False),
        Column("framework_version", Text),
        Column("driver_version", Text),
    )
    tallied = ["sweep", "label", "standing", "in_sweep", "device", "status"]
    op.create_index("answers_tally", "answers", tallied)
    op.create_table(
        "imported",
        *_columns(Text, "sweep label device point_id environment", primary_key=True),
        Column("latest", Boolean, nullable=False),
        Column("model_axes", JSON, nullable=False),
        *_columns(Text, "model framework mode optimizer precision infeed device_type status"),
        *_columns(Text, "detail peak_source throttled breakdown measurement_id host origin"),
        *_columns(Text, "framework_version driver_version"),
        *_columns(BigInteger, "batch threads chips batch_requested params flops samples rounds"),
        *_columns(BigInteger, "bytes_moved peak_memory_bytes memory_estimate_bytes"),
        *_columns(Double, "step_ms step_ms_low step_ms_high step_ms_mean first_step_ms"),
        *_columns(Double, "throughput examples_per_cost flops_per_s flops_utilization"),
        *_columns(Double, "peak_flops_per_s bandwidth_utilization infeed_share step_energy_mj"),
        *_columns(Boolean, "compile capped"),
        Column("measured_at", DateTime(timezone=True)),
    )
    op.create_table(
        "sweep_files",
        Column("sweep", Text, primary_key=True),
        Column("path", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "model_axes",
        Column("sweep", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("position", Integer, nullable=False),
        Column("types", JSON, nullable=False),
    )
    op.create_table(
        "profiles",
        Column("id", Text, primary_key=True),
        Column("workload", JSON, nullable=False),
        Column("shares", JSON, nullable=False),
        *_provenance(),
    )


def _columns(kind: Any, names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, kind, **options) for name in names.split()]


def _provenance() -> list[Column[Any]]:
    return [
        Column("device", Text, nullable=False),
        Column("environment", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("host", Text, nullable=False),
        Column("measured_at", DateTime(timezone=True), nullable=False),
        Column("wall_s", Double, nullable=False),
    ]
