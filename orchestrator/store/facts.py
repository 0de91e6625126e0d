"""The facts of `records`, written and read. Adding one twice changes nothing."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Select, Table, func, insert, select

from orchestrator.records import (
    AttemptLimits,
    Dependencies,
    Environment,
    Fact,
    FailedAttempt,
    PeakRate,
    Profile,
    Provenance,
    Round,
    TaskRun,
    WorkloadFact,
    family_key,
    rounds_key,
)
from orchestrator.spec.aliases import by_axis
from orchestrator.spec.columns import METRICS
from orchestrator.spec.point import digest, without_idle_axes
from orchestrator.store import schema
from orchestrator.store.dbms import insert_if_new, many_rows
from workers.models import MODELS
from workers.outcomes import Counts, Failure, Timing
from workers.workload import Argument, Workload

Environments = Mapping[tuple[str, str], Environment]  # by id and device

_ENVIRONMENT = TypeAdapter(Environment)


def add_facts(
    connection: Connection, label: str, facts: Sequence[Fact], applied_by: str | None
) -> None:
    """`applied_by` names the sweep whose rows take the facts up in this transaction."""
    rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)
    for environment in {fact.environment for fact in facts}:
        own = {"id": environment.id, "variables": dict(environment.variables)}
        rows[schema.environments].append(vars(environment) | own)
    families = []
    for fact in facts:
        table, row = _own_columns(fact, label)
        row |= {"label": label, "device": fact.environment.device}
        row |= {"environment": fact.environment.id, "host": fact.provenance.host}
        row |= {"measured_at": fact.provenance.at, "wall_s": fact.provenance.wall_s}
        if table is not schema.rounds:
            row["id"] = digest([label, repr(fact)])
        if isinstance(fact, WorkloadFact):
            row |= {
                "workload": workload_to_json(fact.workload),
                "family": family_key(fact.workload),
            }
        rows[table].append(row)
        families.append((fact.environment.device, row.get("family")))
    for table, of_table in rows.items():
        connection.execute(insert_if_new(connection, table), of_table)
    log_changes(connection, label, families, applied_by)


def log_changes(
    connection: Connection, label: str, families: Sequence[Any], applied_by: str | None = None
) -> None:
    """Number a change to each of these pairs of a device and a family key."""
    if families:
        rows = [
            {"number": number, "device": device, "family": family}
            for number, (device, family) in enumerate(families, last_fact(connection) + 1)
        ]
        connection.execute(insert(schema.fact_log).values(label=label, applied_by=applied_by), rows)


def last_fact(connection: Connection) -> int:
    """Return the number of the latest fact, which rises whenever any launch stores one."""
    return connection.scalar(select(func.max(schema.fact_log.c.number))) or 0


def read_environments(connection: Connection) -> dict[tuple[str, str], Environment]:
    """Return every environment, by its id and its device."""
    return {
        (row.id, row.device): _ENVIRONMENT.validate_python(
            row._asdict() | {"variables": tuple((row.variables or {}).items())}
        )
        for row in connection.execute(select(schema.environments))
    }


def read_facts(
    connection: Connection, table: Table, query: Select[Any], environments: Environments
) -> Iterator[Any]:
    """Yield the facts that a query of one table gives."""
    for row in many_rows(connection, query):
        provenance = Provenance(row.host, row.measured_at.replace(tzinfo=UTC), row.wall_s)
        yield _fact(table, row, environments[row.environment, row.device], provenance)


def workload_to_json(workload: Workload) -> dict[str, Any]:
    return workload._asdict() | {"model_axes": workload.arguments()}


def workload_from_json(fields: dict[str, Any]) -> Workload:
    """An axis that was declared after the workload was stored gets its default."""
    axes = fields["model_axes"]
    pairs = axes.items() if fields["model"] in MODELS else map(Argument, by_axis(axes).items())
    fields["model_axes"] = tuple(pairs)
    stored = Workload(**fields)
    return stored if len(fields) == len(stored) else without_idle_axes(stored)


def _packed(seconds: Sequence[float]) -> bytes | None:
    return struct.pack(f"<{len(seconds)}f", *seconds) or None


def _unpacked(packed: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 4}f", packed)


def _own_columns(fact: Fact, label: str) -> tuple[Table, dict[str, Any]]:
    match fact:
        case Round(timing=timing):
            return schema.rounds, vars(timing) | {
                **{name: timing.metrics.get(name) for name in METRICS},
                "counts": timing.counts and timing.counts._asdict(),
                "single_steps_s": _packed(timing.single_steps_s),
                "key": rounds_key(fact, label),
                "number": fact.number,
                "time_s": fact.time_s,
                "cold": fact.cold,
            }
        case FailedAttempt(limits=limits):
            memory_limit = {"memory_limit_bytes": limits.memory_bytes}
            return schema.setbacks, asdict(fact.failure) | limits._asdict() | memory_limit
        case TaskRun(outcome=outcome, limits=limits):
            return schema.trials, vars(fact) | {
                "outcome": asdict(outcome) if isinstance(outcome, Failure) else outcome,
                "limits": limits and limits._asdict(),
            }
        case PeakRate():
            return schema.peaks, dict(vars(fact))
        case Profile():
            return schema.profiles, dict(vars(fact))
        case Dependencies():
            return schema.dependencies, dict(vars(fact))


def _fact(table: Table, row: Any, environment: Environment, provenance: Provenance) -> Fact:
    match table:
        case schema.peaks:
            rates = row.flops_per_s, row.bytes_per_s
            return PeakRate(environment, row.threads, row.precision, *rates, provenance)
        case schema.dependencies:
            return Dependencies(environment, row.model, row.loaded, provenance)
        case schema.trials:
            outcome = Failure(**row.outcome) if row.kind == "failure" else row.outcome
            limits = row.limits and AttemptLimits(**row.limits)
            return TaskRun(environment, row.key, row.number, row.kind, outcome, provenance, limits)
    workload = workload_from_json(row.workload)
    match table:
        case schema.profiles:
            return Profile(environment, workload, row.shares, provenance)
        case schema.setbacks:
            limits = AttemptLimits(row.memory_limit_bytes, row.max_step_s, row.max_compile_s)
            failure = Failure(row.kind, row.detail)  # only `logs` reads the log
            return FailedAttempt(environment, workload, failure, limits, provenance)
    timing = Timing(
        tuple(row.samples_s),
        row.steps_per_sample,
        row.stopped_by,
        row.first_step_s,
        row.peak_memory_bytes,
        row.counts and Counts(**row.counts),
        {name: value for name in METRICS if (value := getattr(row, name)) is not None},
        _unpacked(row.single_steps_s or b""),
    )
    return Round(environment, workload, row.time_s, row.number, timing, provenance, row.cold)
