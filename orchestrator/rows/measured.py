"""The row that a point's result gives."""

import json
from statistics import median

from orchestrator.records import PendingPoint, PointResult, rounds_key
from orchestrator.rows.aggregate import aggregate, percentiles
from orchestrator.rows.tokens import step_tokens
from orchestrator.spec.columns import Row
from orchestrator.spec.point import canonical_json, digest, point_id, requested_axes
from workers.dependencies import ABSENT, OUTPUT, Dependency
from workers.models import MODELS, counts_of
from workers.models.method import as_it_runs
from workers.workload import Workload


def _dependencies(result: PointResult) -> str | None:
    loaded = {
        name: value
        for name, value in (result.dependencies or {}).items()
        if value not in (ABSENT, OUTPUT)
    }
    loaded |= {
        Dependency("variable", name).name: value for name, value in result.environment.variables
    }
    return canonical_json(loaded) if loaded else None


def key_of(sweep: str, label: str, decision: PointResult | PendingPoint) -> Row:
    return {
        "sweep": sweep,
        "label": label,
        "device": decision.environment.device,
        "point_id": decision.kind_point_id or point_id(decision.point),
        "environment": decision.environment.id,
    }


def other_precision_note(computed: str, asked: str) -> str:
    return f"the model computes in {computed}, and not in {asked}"


def as_it_ran(result: PointResult) -> Workload:
    """Put what `auto` came to in its place. Only a run shows that of a model without a graph."""
    ran = result.ran
    if ran.model in MODELS:
        return as_it_runs(ran, result.environment.device_type)
    if counts := result.counts:
        weights = ran.weights or counts.weights
        return ran._replace(weights=weights, memory_format=counts.memory_format)
    return ran


def row_of(result: PointResult) -> Row:
    """Return a row without its key and rates. The model's own axes are under `model_axes`."""
    ran, environment = result.ran, result.environment
    counts = result.counts or counts_of(ran, environment.device_type)
    row = as_it_ran(result)._asdict() | counts.columns()
    row |= {
        "step_tokens": step_tokens(ran),
        "model_axes": {name.lower(): value for name, value in ran.model_axes}
        | dict(result.columns or {}),
        "device_type": environment.device_type,
        "status": result.status,
        "detail": result.detail,
        "batch_requested": result.point.batch or None,
        "capped": result.capped,
        "breakdown": json.dumps(result.breakdown) if result.breakdown else None,
        "origin": "measured",
        "row_kind": result.kind,
        "detail_code": result.detail_code,
        "requested_axes": canonical_json(requested_axes(result.point)),
        "framework_version": environment.versions[0],
        "driver_version": environment.driver_version,
        "dependencies": _dependencies(result),
    }
    if result.provenance:
        row |= {"measured_at": result.provenance.at, "host": result.provenance.host}
    if result.rounds:
        first = result.rounds[0]
        timings = [round_.timing for round_ in result.rounds]
        row |= aggregate(timings) | ({} if ran.has_gradients else percentiles(timings))
        # Only a first round compiles, unless all start cold.
        compiling = [round_ for round_ in result.rounds if round_.cold] or [first]
        row["first_step_ms"] = 1000 * median(round_.timing.first_step_s for round_ in compiling)
        # The time tells it from the same point in another store, and survives further rounds.
        row["measurement_id"] = digest([rounds_key(first, ""), first.provenance.at.timestamp()])
    return row
