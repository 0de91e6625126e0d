"""What a worker tells the driver of a job that has ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Literal, NamedTuple, Self

from workers.workload import Workload


class Measured:
    """The result of a job that succeeded."""

    def with_power(self, watts: float | None, throttled: str | None) -> Self:
        """Return the result with what the device's power meter read during the steps."""
        return self


class Counts(NamedTuple):
    """A workload's size, with None for what is not known."""

    params: int | None = None
    flops: int | None = None
    memory_estimate_bytes: int | None = None
    bytes_moved: int | None = None
    # A run of a user's model adds these.
    precision: str | None = None  # in which it really computed
    note: str | None = None  # for its row's detail
    weights: str | None = None  # the type in which most of them were stored
    memory_format: str | None = None  # of its convolutions, if it has any

    def with_notes(self, *notes: str | None) -> Self:
        """Return the counts with these notes, in this order, in place of their own."""
        return self._replace(note="; ".join(filter(None, notes)) or None)

    def columns(self) -> dict[str, int | None]:
        return dict(zip(self._fields, self[:4], strict=False))


@dataclass(frozen=True)
class Timing(Measured):
    """A round that ran to its end."""

    samples_s: tuple[float, ...]  # seconds a step, one for each timed block
    steps_per_sample: int
    stopped_by: str  # "precision" or "time"
    first_step_s: float
    peak_memory_bytes: int
    counts: Counts | None = None  # from the framework, for a model that has no graph
    # By the names of their columns. A metric that was not measured is None or absent.
    metrics: Mapping[str, float | str | None] = field(default_factory=dict)
    # Steps that were timed one by one. It is empty where each sample is one such step.
    single_steps_s: tuple[float, ...] = ()

    def with_power(self, watts: float | None, throttled: str | None) -> Self:
        energy_mj = watts and 1000 * watts * median(self.samples_s)
        metered = {"step_energy_mj": energy_mj, "throttled": throttled}
        return replace(self, metrics={**self.metrics, **metered})


@dataclass(frozen=True)
class Breakdown(Measured):
    shares: Mapping[str, float]  # of the profiled time, by kind of operation


@dataclass(frozen=True)
class Peak(Measured):
    flops_per_s: float
    bytes_per_s: float | None = None


FailureKind = Literal["out_of_memory", "too_slow", "timeout", "unsupported", "error", "unavailable"]


@dataclass(frozen=True)
class Failure:
    """The job cannot be done; or with `unavailable`, no job of its framework on this worker."""

    kind: FailureKind
    detail: str
    log: str | None = field(default=None, compare=False, repr=False)  # last output and traceback


@dataclass(frozen=True)
class TransientFailure:
    """This attempt says nothing certain about the job."""

    kind: Literal["starved", "crashed"]
    detail: str
    signal: int | None = None  # that ended the measuring process
    log: str | None = field(default=None, compare=False, repr=False)  # last output and stacks


Result = Measured | Failure
Outcome = Result | TransientFailure
Use = Literal["building", "stepping", "checking", "peak_rates", "discarded", "starting", "other"]
DeviceTime = dict[Use, float]  # seconds of one device


class JobReport(NamedTuple):
    """What a worker says when a job has ended."""

    outcome: Outcome
    spent: DeviceTime
    importing_s: float = 0  # that the job waited for its framework, which the next will not
    compiled: frozenset[Workload] = frozenset()  # of those that it was to compile ahead
    dependencies: Mapping[str, str] = {}  # of its round
    partner_spent: Mapping[Use, float] = {}  # by the other worker of a `PairedJob`
    partner_lost: bool = False
