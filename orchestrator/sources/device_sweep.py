"""The open points of a sweep on one model of device, and the tasks that will settle them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from orchestrator.records import (
    Environment,
    FailedAttempt,
    PeakRate,
    PendingPoint,
    PointResult,
    Profile,
    Provenance,
    Record,
    Round,
    WorkloadFact,
    family_key,
)
from orchestrator.rows.measured import as_it_ran, key_of, row_of
from orchestrator.rows.rates import rates
from orchestrator.schedule.cost import seconds_at_peak
from orchestrator.schedule.limits import Limits
from orchestrator.schedule.tasks import Claim, Notice, Offer, Task
from orchestrator.schedule.work_queue import WorkQueue
from orchestrator.sources.evaluator import Evaluator
from orchestrator.sources.evidence import BatchResult, family_of, missing_rounds
from orchestrator.sources.history import History
from orchestrator.sources.largest_batch import least_round_seconds
from orchestrator.sources.peaks import Peaks, peak_job
from orchestrator.sources.revisions import Revisions
from orchestrator.sources.rules import attempt_limits, claim_for, step_job
from orchestrator.sources.single_steps import for_next_round, missing_steps
from orchestrator.sources.spot_checks import SpotChecks, contradicts
from orchestrator.spec.columns import Row
from orchestrator.spec.point import on_device
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.models import counts_of
from workers.outcomes import Breakdown, Failure, Peak, Result, Timing
from workers.protocol import BreakdownJob, PeakJob, RoundJob, SingleSteps, StepJob
from workers.workload import MAX, Workload

Decision = PointResult | PendingPoint

_AT_ONCE = float("-inf")  # as the time at which a round is due
_NEAR_BATCH = 4  # times a batch that was just tried
_FEWEST_LESSONS, _MOST_LESSONS = 200, 5_000  # stored rounds from which the queue learns costs


class DeviceSweep:
    def __init__(
        self, device: Device, revisions: Revisions, limits: Limits, history: History
    ) -> None:
        """It starts with no framework and no point: `adopt` and `add` bring them."""
        self.device = device
        self.limits = limits
        self.statuses: Counter[str] = Counter()  # "pending" among them
        self.pending: Counter[tuple[str, int]] = Counter()  # by framework and chips
        self._revisions = revisions
        self._history = history
        self._peaks = Peaks(device.name, history.peak_rates(device.name))
        self.evaluator = Evaluator(device, limits, revisions, self._peaks)
        self._evidence = self.evaluator.evidence
        self._spot_checks = SpotChecks()
        self._queue = WorkQueue(device, limits, seed=len(history.shared_facts))
        self._families: defaultdict[Workload, list[Workload]] = defaultdict(list)
        self._decisions: dict[Workload, Decision] = {}
        self._running: dict[Workload, float] = {}  # with the seconds that each is expected to take

    def adopt(self, device: Device) -> list[Decision]:
        """Take on the device's new frameworks, and decide their points again."""
        new = [name for name in FRAMEWORKS if device.has(name) and not self.device.has(name)]
        if not new:
            return []
        self.device = device
        self.evaluator.reset(device)
        peak_environments = {Environment.of(device, name).id for name in new}
        for fact in self._history.shared_facts:
            is_ours = fact.environment.device == device.name
            if isinstance(fact, PeakRate) and is_ours and fact.environment.id in peak_environments:
                self._peaks.learn(fact)
        return self._load([family for family in self._families if family.framework in new])

    def add(self, points: Iterable[Workload]) -> list[Decision]:
        """Take on more points, with the stored facts of their families."""
        families = {point: family_of(on_device(point, self.device)) for point in points}
        known = dict.fromkeys(family for family in families.values() if family in self._families)
        for point, family in families.items():
            self._families[family].append(point)
        decisions = self._decide_families(known)
        self._want_peaks(decisions)
        new = [family for family in dict.fromkeys(families.values()) if family not in known]
        return decisions + self._load(new)

    def release_if_settled(self, points: Sequence[Workload]) -> list[PointResult]:
        """If all of these whole families are settled, forget them and return their results."""
        decisions = map(self._decisions.__getitem__, points)
        results = [decision for decision in decisions if isinstance(decision, PointResult)]
        if len(results) < len(points):
            return []
        for result in results:
            self._count(self._decisions.pop(result.point), -1)
        for family in {family_of(on_device(point, self.device)) for point in points}:
            del self._families[family]
            self._evidence.forget(family)
        return results

    def family_keys(self) -> set[int]:
        return set(map(family_key, self._families))

    def learn_costs(self, points: int) -> None:
        """Teach the queue the latest stored rounds, and more of them the more points are open."""
        count = min(_MOST_LESSONS, max(_FEWEST_LESSONS, points))
        rounds = (fact for fact in self._history.shared_facts if isinstance(fact, Round))
        for environment in dict.fromkeys(
            round_.environment for round_ in filter(self._is_current, rounds)
        ):
            for round_ in self._history.latest_rounds(environment, count):
                self._teach(round_)

    def row(self, point: Workload, price: float | None) -> Row | None:
        """Return the point's row as the store would show it, if the point is settled."""
        result = self._decisions[point]
        if not isinstance(result, PointResult):
            return None
        row = key_of("", "", result) | row_of(result)
        peaks = self._peaks.for_row(as_it_ran(result))
        return {**row["model_axes"], **row, **rates(row, *peaks, price)}

    @property
    def awaits_peak(self) -> bool:
        """Whether a peak is being measured, which may rule points out."""
        return bool(self._peaks.running)

    def seconds_needed(self, workers: int) -> float:
        work_s = self._queue.seconds_needed() + sum(self._running.values())
        return max(work_s / max(1, workers), self._queue.gaps_needed() * self.limits.gap_s)

    def waits(self, offer: Offer, now: float, seconds_left: float) -> bool:
        return self._queue.waits(offer, now, seconds_left)

    def needs(self, offer: Offer) -> bool:
        pending = (name for (name, _), count in self.pending.items() if count)
        others = self._peaks.next_for(offer) or self._spot_checks.next_for(offer)
        return any(map(offer.allows, pending)) or bool(others or self._spot_checks.running)

    def next_task(self, offer: Offer, now: float, seconds_left: float) -> Task | None:
        if peak := self._peaks.next_for(offer):
            self._peaks.start(peak)
            return Task(peak, (Claim(self.device.name, peak.framework),))
        if self.awaits_peak:
            return None
        stored = None if offer.is_restricted else self._spot_checks.next_for(offer)
        if stored and stored.provenance.wall_s < seconds_left:
            task = self._task(RoundJob, stored.workload, stored.time_s)
            self._spot_checks.start(task, stored)
            return task
        workload = self._queue.take(offer, now, seconds_left)
        return self._start(workload) if workload else None

    def task_to_compile(self, offer: Offer, seconds_left: float) -> Task | None:
        if self.awaits_peak or self._peaks.next_for(offer):
            return None
        workload = self._queue.take_to_compile(offer, seconds_left)
        return self._start(workload) if workload else None

    def give_back(self, task: Task, now: float) -> None:
        if isinstance(task.job, PeakJob):
            self._peaks.end(task.job, again=True)
        elif stored := self._spot_checks.running.pop(task, None):
            self._spot_checks.want(stored)
        else:
            del self._running[task.job.workload]
            self._decide(family_of(task.job.workload), due=now)

    def complete(
        self, task: Task, outcome: Result, provenance: Provenance, now: float
    ) -> list[Record | Notice]:
        if isinstance(task.job, PeakJob):
            return self._complete_peak(task.job, outcome, provenance)
        if stored := self._spot_checks.running.pop(task, None):
            return self._complete_spot_check(stored, outcome, provenance)
        return self._complete_round(task.job, outcome, provenance, now)

    def _load(self, families: Sequence[Workload]) -> list[Decision]:
        wanted = set(families)
        for fact in self._history.facts_of(self.device.name, set(map(family_key, wanted))):
            if family_of(fact.workload) in wanted and self._is_current(fact):
                self._evidence.add(fact)
                if isinstance(fact, Round) and self.evaluator.lacks_dependencies(fact.workload):
                    self._spot_checks.want(fact)
        decisions = self._decide_families(families)
        self._want_peaks(decisions)
        return decisions

    def _is_current(self, fact: WorkloadFact) -> bool:
        environment = fact.environment
        if environment.device != self.device.name or not self.device.has(environment.framework):
            return False
        return environment.id == self.evaluator.environment(fact.workload).id

    def _teach(self, round_: Round) -> None:
        """A round that was shorter than the present limits ask for says little of their cost."""
        limits = self.limits
        lacks_steps = missing_steps(round_.workload, [round_] * limits.rounds, limits)
        if round_.time_s >= limits.time_s and not lacks_steps:
            self._queue.learn(round_)

    def _want_peaks(self, decisions: Iterable[Decision]) -> None:
        workloads = (
            decision.needs if isinstance(decision, PendingPoint) else as_it_ran(decision)
            for decision in decisions
            if isinstance(decision, PendingPoint) or _has_another_peak(decision)
        )
        self._peaks.want(workloads, self.device)

    def _start(self, workload: Workload) -> Task:
        rounds, requirements = self._evidence.rounds(workload), self._queue.requirements
        seconds = self._running[workload] = self._queue.round_seconds(workload, first=not rounds)
        job_type = RoundJob if missing_rounds(workload, rounds, self.limits) else BreakdownJob
        time_s = rounds[0].time_s if rounds else self.limits.time_s
        task = self._task(job_type, workload, time_s, single_steps=self._single_steps(workload))
        compiles = requirements.compiles_on_its_turn(workload, first=not rounds)
        device_bound = requirements.is_device_bound(workload) and not compiles
        return replace(task, expected_s=seconds, device_bound=device_bound)

    def _single_steps(self, workload: Workload) -> SingleSteps:
        rounds = self._evidence.rounds(workload)
        asked = for_next_round(workload, rounds, self.limits)
        # Most tries of `batch: max` are not its answer, so only a later round takes many steps.
        for_max = any(point.batch == MAX for point in self._families[family_of(workload)])
        return replace(asked, least=0) if for_max and not rounds else asked

    def _task(self, job_type: type[StepJob], workload: Workload, time_s: float, **own: Any) -> Task:
        limits, code = replace(self.limits, time_s=time_s), self._revisions.code.get(workload.model)
        claims = (claim_for(self.device, workload.framework, limits),) * workload.chips
        job = step_job(job_type, workload, limits, code, **own)
        return Task(job, claims, one_node=workload.chips > 1)

    def _complete_peak(
        self, job: PeakJob, outcome: Result, provenance: Provenance
    ) -> list[Record | Notice]:
        records: list[Record | Notice] = []
        if isinstance(outcome, Peak):
            records.append(self._learn_peak(job, outcome, provenance))
        elif isinstance(outcome, Failure) and outcome.kind != "unsupported":
            records.append(Notice(f"No peak rate for {job.framework}: {outcome.detail}."))
        self._peaks.end(job)
        if self._peaks.may_rise(job):
            return records
        affected = [
            family
            for family in self._families
            if family.model in self._revisions.code
            or (peak_job(family).precision, family.threads) == (job.precision, job.threads)
        ]
        return [*records, *self._decide_families(affected)]

    def _learn_peak(self, job: PeakJob, peak: Peak, provenance: Provenance) -> PeakRate:
        environment = Environment.of(self.device, job.framework)
        rates = peak.flops_per_s, peak.bytes_per_s
        fact = PeakRate(environment, job.threads or 0, job.precision, *rates, provenance)
        self._peaks.learn(fact)
        return fact

    def _complete_spot_check(
        self, stored: Round, outcome: Result, provenance: Provenance
    ) -> list[Record | Notice]:
        model = stored.workload.model
        families = [
            family
            for family in self._families
            if family.model == model and self.evaluator.environment(family) == stored.environment
        ]
        records: list[Record | Notice] = []
        if contradicts(outcome, stored):
            why = "it no longer runs as release 0.1.0 stored it"
            records.append(Notice(f"{model} is measured again: {why}."))
            records += self._revisions.retire(self.device, stored.workload, provenance)
            self.evaluator.reset(self.device)
            for family in families:
                self._evidence.forget(family)
        else:
            records += self._revisions.learn(stored.environment, model, provenance)
        return [*records, *self._decide_families(families)]

    def _complete_round(
        self, job: StepJob, outcome: Result, provenance: Provenance, now: float
    ) -> list[Record | Notice]:
        workload = job.workload
        del self._running[workload]
        self._queue.charge(workload, provenance.wall_s)
        fact = self._fact(job, outcome, provenance)
        self._evidence.add(fact)
        if isinstance(fact, Round):
            self._teach(fact)
        records: list[Record | Notice] = [fact]
        records += self._revisions.learn(fact.environment, workload.model, provenance)
        rate = self._peaks.check(workload, outcome) if isinstance(outcome, Timing) else None
        if rate and not job.code and self.device.type == "cpu":
            # Its FLOPs are exact, so the CPU can do that much. A GPU's kernels may skip some.
            records.append(self._learn_peak(peak_job(workload), Peak(rate), provenance))
        changed = self._decide(family_of(workload), due=now + self.limits.gap_s)
        if len(records) > 1:
            changed += self._decide_families(self._undone_families())
        self._want_peaks(changed)
        near_batch = _NEAR_BATCH * workload.batch
        for decision in changed:
            if isinstance(decision, PendingPoint) and decision.needs.batch <= near_batch:
                self._queue.hurry(decision.needs)  # the next try of a batch cap
        return [*records, *changed]

    def _fact(self, job: StepJob, outcome: Result, provenance: Provenance) -> WorkloadFact:
        workload, environment = job.workload, self.evaluator.environment(job.workload)
        if isinstance(job, BreakdownJob):  # the timing stands, whatever became of the breakdown
            shares = outcome.shares if isinstance(outcome, Breakdown) else {}
            return Profile(environment, workload, shares, provenance)
        if isinstance(outcome, Failure):
            limits = attempt_limits(self.limits)
            return FailedAttempt(environment, workload, outcome, limits, provenance)
        assert isinstance(outcome, Timing)
        number = self._evidence.next_number(workload, job.time_s)
        # On a CPU every round has a new process, so only a compiler's cache could help it.
        cold = job.cold or (self.device.type == "cpu" and not workload.compile)
        return Round(environment, workload, job.time_s, number, outcome, provenance, cold)

    def _undone_families(self) -> list[Workload]:
        """Return the families with a result whose basis no longer holds."""
        holds = cache(self.evaluator.holds)
        undone = (
            point
            for point, decision in self._decisions.items()
            if isinstance(decision, PointResult) and not holds(decision.basis)
        )
        return list(dict.fromkeys(family_of(on_device(point, self.device)) for point in undone))

    def _decide_families(self, families: Iterable[Workload]) -> list[Decision]:
        return [decision for family in families for decision in self._decide(family, _AT_ONCE)]

    def _decide(self, family: Workload, due: float) -> list[Decision]:
        """Evaluate a family's points again, queue what they need, and return what changed."""
        changed = []
        needed_before: set[Workload] = set()
        needed: dict[Workload, bool] = {}  # and whether `batch: max` needs it
        for point in self._families[family]:
            before, decision = self._decisions.get(point), self.evaluator.evaluate(point, family)
            if isinstance(before, PendingPoint):
                needed_before.add(before.needs)
            if isinstance(decision, PendingPoint):
                needed[decision.needs] = point.batch == MAX
            if decision != before:
                self._decisions[point] = decision
                self._count(decision, 1)
                self._count(before, -1)
                changed.append(decision)
        for workload in needed_before - needed.keys():
            self._queue.discard(workload)
        for workload, for_max in needed.items() if self.device.has(family.framework) else ():
            if self.limits.steps and not self._evidence.rounds(workload):
                self._queue.discard(workload)  # a peak or another batch may have shown its cost
            if workload not in self._running and workload not in self._queue:
                self._enqueue(workload, due, for_max)
        return changed

    def _enqueue(self, workload: Workload, due: float, for_max: bool) -> None:
        have = len(self._evidence.rounds(workload))
        known, peak = self._evidence.batch_results(workload), self._peaks.of(workload)
        least_s = seconds_at_peak(workload, peak)
        if for_max:
            least_s = max(least_s, least_round_seconds(workload.batch, known, self.limits))
        if self.limits.steps:
            step_s, asked = _least_step_s(workload, known, peak), self._single_steps(workload)
            least_s = max(least_s, asked.least * step_s if step_s <= asked.unless_over_s else 0)
        if have >= self.limits.rounds:  # it lacks only a breakdown or steps, which need no gap
            self._queue.add(workload, 1, _AT_ONCE, least_s)
        else:
            self._queue.add(workload, self.limits.rounds - have, due if have else None, least_s)

    def _count(self, decision: Decision | None, change: int) -> None:
        if isinstance(decision, PendingPoint):
            self.statuses["pending"] += change
            self.pending[decision.point.framework, decision.point.chips] += change
        elif decision:
            self.statuses[decision.status] += change


def _has_another_peak(result: PointResult) -> bool:
    """A model without a graph may compute in a type of its own."""
    if not result.counts:
        return False
    return peak_job(as_it_ran(result)).precision != peak_job(result.point).precision


def _least_step_s(
    workload: Workload, known: Mapping[int, BatchResult], peak_flops_per_s: float | None
) -> float:
    """A step takes as long as one of a smaller batch did, and as its FLOPs do at the peak."""
    ran = [
        found.step_s for batch, found in known.items() if found.rounds and batch <= workload.batch
    ]
    flops = counts_of(workload).flops or 0
    return max([*ran, flops / peak_flops_per_s if peak_flops_per_s else 0])
