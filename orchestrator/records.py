"""What the scheduler hands to the store.

A `Fact` is only ever added. `PointResult` and `PendingPoint` say what the facts mean for one point
under the present limits, and can always be derived again.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from orchestrator.spec.aliases import argument_of
from orchestrator.spec.columns import STEP_ROW
from orchestrator.spec.point import digest, distinctive_axes
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.outcomes import Counts, Failure, Timing
from workers.protocol import ModelCode
from workers.workload import AxisValue, Workload

STATUSES = ("ok", "does_not_fit", "too_slow", "timeout", "unsupported", "error", "infeasible")
NO_BATCH_FITS = "no_batch_fits"  # the `detail_code` of a point that no halving made fit


@dataclass(frozen=True)
class Environment:
    """All beyond the axes that makes timings comparable. It never has the host or a limit."""

    device: str
    device_type: str
    cores: int
    memory_bytes: int
    framework: str
    versions: tuple[str | None, ...]  # of the framework's packages, its own first
    driver_version: str | None
    source: str | None = None  # a digest of a user's model
    surroundings: str | None = None
    method_version: int = 1
    variables: tuple[tuple[str, str], ...] = ()  # that steer the framework's speed
    revision: str | None = None  # of what its models load, after the first

    @classmethod
    def of(
        cls, device: Device, framework: str, code: ModelCode | None = None, method_version: int = 1
    ) -> "Environment":
        return cls(
            device.name,
            device.type,
            len(device.cores),
            device.memory_bytes,
            framework,
            tuple(map(device.packages.get, FRAMEWORKS[framework].packages)),
            device.driver_version,
            _source_digest(code) if code else None,
            device.surroundings,
            method_version,
            tuple(device.variables.get(framework, {}).items()),
        )

    @cached_property
    def id(self) -> str:
        software = [self.framework, self.versions, self.driver_version, self.method_version]
        parts = [*software, self.cores, self.memory_bytes, self.surroundings, self.source]
        # Without these two, it is the id that release 0.1.0 gave.
        further = self.variables, self.revision
        return digest([*parts, *further] if any(further) else parts)


@dataclass(frozen=True)
class Provenance:
    """Where and when a task ran, and how long it held its device once its framework was there."""

    host: str
    at: datetime
    wall_s: float
    # What its model loaded. The store keeps that once for its environment, as `Dependencies`.
    dependencies: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Round:
    environment: Environment
    workload: Workload
    time_s: float
    number: int
    timing: Timing
    provenance: Provenance
    cold: bool = True  # whether its first step had no help from a cache or an earlier round


class AttemptLimits(NamedTuple):
    memory_bytes: int
    max_step_s: float
    max_compile_s: float


@dataclass(frozen=True)
class FailedAttempt:
    """A try that failed, with the limits under which it did."""

    environment: Environment
    workload: Workload
    failure: Failure
    limits: AttemptLimits
    provenance: Provenance


@dataclass(frozen=True)
class PeakRate:
    environment: Environment
    threads: int  # 0 on an accelerator
    precision: str
    flops_per_s: float
    bytes_per_s: float | None
    provenance: Provenance


@dataclass(frozen=True)
class Profile:
    environment: Environment
    workload: Workload
    shares: Mapping[str, float]  # empty where the framework could not tell
    provenance: Provenance


@dataclass(frozen=True)
class TaskRun:
    """One run of a task that a `SweepKind` defines. Only that kind can read its outcome."""

    environment: Environment
    key: str
    number: int
    kind: str  # of task
    outcome: Mapping[str, Any] | Failure
    provenance: Provenance
    limits: AttemptLimits | None = None  # release 0.1.0 stored none


@dataclass(frozen=True)
class Dependencies:
    """What a run of a model was the first to load in its environment, under any label."""

    environment: Environment
    model: str
    loaded: Mapping[str, str]
    provenance: Provenance


class Basis(NamedTuple):
    """What a result was derived from, beside its family's facts."""

    id: str  # a hash of the limits, the environment, the deriving code and any peak
    example: Workload  # from which a later launch computes that hash again
    peak_precision: str | None  # of the peak that decided the result, if one did


@dataclass(frozen=True)
class PointResult:
    """A point's result. It rests on rounds, on a failed attempt, or on arithmetic alone."""

    environment: Environment
    point: Workload
    ran: Workload
    status: str
    detail: str | None = None
    rounds: tuple[Round, ...] = ()
    provenance: Provenance | None = None
    breakdown: Mapping[str, float] | None = None
    counts: Counts | None = None  # in place of those that follow from a built-in model's graph
    dependencies: Mapping[str, str] | None = None
    detail_code: str | None = None
    basis: Basis | None = None
    # In a sweep of another kind, `point` is only the workload of that kind's point.
    kind: str = STEP_ROW
    kind_point_id: str | None = None
    columns: Mapping[str, AxisValue] | None = None

    @property
    def capped(self) -> bool:
        return self.ran.batch < self.point.batch


@dataclass(frozen=True)
class PendingPoint:
    """A point that waits for a round or the profile of `needs`."""

    environment: Environment
    point: Workload
    needs: Workload
    kind_point_id: str | None = None


WorkloadFact = Round | FailedAttempt | Profile
Fact = WorkloadFact | PeakRate | TaskRun | Dependencies
Record = Fact | PointResult | PendingPoint


def rounds_key(round_: Round, label: str) -> str:
    """Return the key that all rounds of one measurement share."""
    environment = round_.environment
    axes = distinctive_axes(round_.workload)
    return digest([axes, environment.device, environment.id, label, round_.time_s])


def family_key(workload: Workload) -> int:
    """Return the number under which the store indexes a workload's facts and rows.

    A family is the workloads that differ only in their batch. The key also leaves out most
    settings, so that a new axis changes no stored key. Several families may therefore share one.
    """
    axes = sorted((argument_of(name).lower(), value) for name, value in workload.model_axes)
    text = json.dumps([workload.model, axes, workload.framework, workload.mode])
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _source_digest(code: ModelCode) -> str:
    """Hash a model's files. Line ends are ignored, because a checkout may change them."""
    return digest([(name, content.replace(b"\r\n", b"\n").hex()) for name, content in code.files])
