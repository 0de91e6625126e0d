"""What stored rounds and failed attempts say about a workload under the present limits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from orchestrator.records import (
    FailedAttempt,
    Profile,
    Provenance,
    Round,
    WorkloadFact,
)
from orchestrator.schedule.limits import Limits
from orchestrator.sources.rules import status_of, still_stands
from orchestrator.sources.single_steps import missing_steps
from orchestrator.units import format_duration, format_size
from workers.workload import Workload


@dataclass(frozen=True)
class BatchResult:
    status: str  # a result's, or "partial" while rounds or a wanted profile are missing
    detail: str | None = None
    provenance: Provenance | None = None
    rounds: tuple[Round, ...] = ()
    breakdown: Mapping[str, float] | None = None
    excess: float = 1  # the factor by which rounds passed a limit, if they did
    code: str | None = None  # the reason in `detail`, for programs

    @property
    def step_s(self) -> float:
        return median([median(round_.timing.samples_s) for round_ in self.rounds])

    @property
    def peak_bytes(self) -> int:
        return max(round_.timing.peak_memory_bytes for round_ in self.rounds)


def family_of(workload: Workload) -> Workload:
    """Return the workload with batch 0, which stands for all of its batches."""
    return workload.with_batch(0)


def missing_rounds(workload: Workload, rounds: Sequence[Round], limits: Limits) -> int:
    """Rounds with too few single steps still count, and one more brings the rest."""
    return max(limits.rounds - len(rounds), min(1, missing_steps(workload, rounds, limits)))


class Evidence:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._facts: dict[Workload, dict[int, list[WorkloadFact]]] = {}  # by family and batch
        self._batch_results: dict[Workload, dict[int, BatchResult]] = {}

    def add(self, fact: WorkloadFact) -> None:
        family, batch = family_of(fact.workload), fact.workload.batch
        facts = self._facts.setdefault(family, {}).setdefault(batch, [])
        facts.append(fact)
        by_batch = self._batch_results.setdefault(family, {})
        if result := self._weigh(facts):
            by_batch[batch] = result
        else:
            by_batch.pop(batch, None)

    def forget(self, family: Workload) -> None:
        self._batch_results.pop(family, None)
        self._facts.pop(family, None)

    def batch_results(self, workload: Workload) -> dict[int, BatchResult]:
        """Return what is known of each batch of the workload's family."""
        return self._batch_results.get(family_of(workload), {})

    def rounds(self, workload: Workload) -> tuple[Round, ...]:
        """Return the workload's rounds that count under the present limits."""
        result = self.batch_results(workload).get(workload.batch)
        return result.rounds if result else ()

    def next_number(self, workload: Workload, time_s: float) -> int:
        """Return a new round's number. Rounds that the present limits ignore count too."""
        facts = self._facts.get(family_of(workload), {}).get(workload.batch, ())
        return sum(isinstance(fact, Round) and fact.time_s == time_s for fact in facts)

    def _weigh(self, facts: list[WorkloadFact]) -> BatchResult | None:
        profile = next((fact.shares for fact in facts[::-1] if isinstance(fact, Profile)), None)
        limits = self._limits
        every_round = [fact for fact in facts if isinstance(fact, Round)]
        long_enough = (round_ for round_ in every_round if round_.time_s >= limits.time_s)
        rounds = _best_measurement(
            round_ for round_ in long_enough if round_.cold or not limits.cold
        )
        if rounds:
            provenance = rounds[-1].provenance
            ok = BatchResult("ok", None, provenance, rounds, profile)
            if ok.peak_bytes > limits.memory_bytes:
                detail, excess = format_size(ok.peak_bytes), ok.peak_bytes / limits.memory_bytes
                return BatchResult(
                    "does_not_fit", f"it reached {detail}", provenance, excess=excess
                )
            if ok.step_s > limits.max_step_s:
                detail, excess = format_duration(ok.step_s), ok.step_s / limits.max_step_s
                return BatchResult("too_slow", f"a step took {detail}", provenance, excess=excess)
            if not missing_rounds(rounds[0].workload, rounds, limits):
                return replace(ok, status="partial") if limits.breakdown and profile is None else ok

        # A failure is overtaken by any later try of the workload.
        latest = next((fact for fact in facts[::-1] if not isinstance(fact, Profile)), None)
        if isinstance(latest, FailedAttempt) and still_stands(
            latest.failure, latest.limits, limits
        ):
            return BatchResult(status_of(latest.failure), latest.failure.detail, latest.provenance)
        return BatchResult("partial", rounds=rounds) if rounds else None


def _best_measurement(rounds: Iterable[Round]) -> tuple[Round, ...]:
    """Take the most rounds that are alike, then the longest.

    Rounds of different lengths are never mixed. Nor are rounds of a user's model from release
    0.1.0, which have no precision, mixed with later ones: nothing shows what those had loaded.
    """
    alike: defaultdict[tuple[float, bool], list[Round]] = defaultdict(list)
    for round_ in rounds:
        counts = round_.timing.counts
        alike[round_.time_s, bool(counts and counts.precision)].append(round_)
    return tuple(alike[max(alike, key=lambda kind: (len(alike[kind]), kind))]) if alike else ()
