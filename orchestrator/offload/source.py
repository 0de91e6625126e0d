"""The source of an offload sweep: profile each model on each side, solve, and perhaps verify."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from operator import attrgetter
from statistics import median
from typing import Any, cast, final

from orchestrator.offload.decision import Decision, decide
from orchestrator.offload.layer_profile import SIDES, LayerProfile
from orchestrator.offload.problem import Problem
from orchestrator.offload.runs import OffloadRuns, PlannedJob, outcome_of
from orchestrator.offload.scenario import FRAMEWORK, Scenario
from orchestrator.offload.segments import segments_of
from orchestrator.offload.side_devices import SideDevices
from orchestrator.records import Fact, PendingPoint, PointResult, Provenance, Record, TaskRun
from orchestrator.schedule.limits import Limits
from orchestrator.schedule.tasks import Notice, Offer, Shortage, Task
from orchestrator.sources.base import SweepSource
from orchestrator.sources.environments import EnvironmentChooser
from orchestrator.sources.revisions import Revisions
from orchestrator.sources.rules import claim_for, limits_for, status_of, step_job, why_unsupported
from orchestrator.spec.axes import DEVICE_TYPES
from orchestrator.spec.point import digest, distinctive_axes, on_device
from orchestrator.spec.selector import types_meant
from orchestrator.spec.sweep import Sweep
from workers.device_info import Device
from workers.offload.protocol import LayerProfileJob, Split, SplitJob
from workers.outcomes import Failure, Result
from workers.workload import Workload

_PROFILE_S = 6  # a rough guess, for the time left
_SOLVED_AT_ONCE = 8  # between which results are stored and the time limit is heeded
_FEWEST_RUNS, _MOST_RUNS = 3, 20


class _Pending(Exception):
    """A job must run before the scenario has a result."""


class _Failed(Exception):
    """The arguments are the scenario's status and detail."""


@final
class OffloadSource(SweepSource):
    def __init__(
        self, sweep: Sweep, facts: Sequence[Fact] = (), memory_limit_bytes: int | None = None
    ) -> None:
        self._sweep, self._memory_limit_bytes = sweep, memory_limit_bytes
        self.revisions = Revisions(sweep.grid.model_code(), facts)
        self._scenarios = cast(Sequence[Scenario], sweep.kind_points)
        chooser, first = EnvironmentChooser(facts), self._scenarios[0]
        self._sides = {name: SideDevices(getattr(first, name), chooser) for name in SIDES}
        self._runs = OffloadRuns(facts)
        self._wanted: dict[str, PlannedJob] = {}  # waiting or running, by key
        self._running: dict[Task, PlannedJob] = {}
        self._blocked: defaultdict[str, dict[Scenario, None]] = defaultdict(dict)  # by a job's key
        self._statuses: dict[Scenario, str] = {}
        self._unsolved: deque[Scenario] = deque()
        # A workload's scenarios share its jobs and its profile.
        self._profile_job = cache(self._plan_profile)
        self._profiles: dict[Workload, tuple[LayerProfile, str | None]] = {}
        self._decisions: dict[Scenario, Decision] = {}

    def meet(self, devices: Sequence[Device]) -> list[Record | Notice]:
        self.revisions.meet(devices)
        for side in self._sides.values():
            side.meet(devices)
        if not self._statuses and all(side.nodes for side in self._sides.values()):
            self._statuses = dict.fromkeys(self._scenarios, "pending")
            self._unsolved.extend(self._scenarios)
        return []

    @property
    def behind(self) -> bool:
        return bool(self._unsolved)

    def catch_up(self) -> list[Record]:
        some = [self._unsolved.popleft() for _ in range(min(_SOLVED_AT_ONCE, len(self._unsolved)))]
        return [
            self._record(scenario) for scenario in some if self._statuses[scenario] == "pending"
        ]

    def frameworks(self, device: Device) -> frozenset[str]:
        return frozenset(FRAMEWORK for side in self._sides.values() if side.admits(device))

    def device_types(self) -> set[str]:
        return types_meant([side.settings.device for side in self._sides.values()])

    def totals(self) -> dict[str, int]:
        mobile = self._sides["mobile"]
        return {
            mobile.device.name if mobile.nodes else mobile.settings.device: len(self._scenarios)
        }

    def statuses(self) -> Counter[str]:
        return Counter(self._statuses.values())

    def shortages(self, offers: Collection[Offer]) -> Iterator[Shortage]:
        pending = self.statuses()["pending"] if self._statuses else len(self._scenarios)
        for name, side in self._sides.items():
            if pending and not any(map(side.is_offered, offers)):
                selector = side.settings.device
                device_type = selector if selector in DEVICE_TYPES else None
                reason = f"no worker with torch matches the {name} side, {side.settings}"
                yield Shortage(selector, device_type, 1, pending, reason, True)

    def seconds_needed(self, workers: Counter[str]) -> float:
        return sum(planned.expected_s for planned in self._wanted.values())

    def needs(self, offer: Offer) -> bool:
        unfinished = not self._statuses or bool(self._wanted) or self.behind
        return unfinished and offer.allows(FRAMEWORK)

    def next_task(self, offer: Offer, now: float, seconds_left: float) -> Task | None:
        if self.behind:  # the solver must not run beside a timer
            return None
        # Verifications go first: the sooner one follows its profiles, the less a machine drifts.
        for planned in sorted(self._wanted.values(), key=lambda planned: -len(planned.sides)):
            sides = [self._sides[name] for name in planned.sides]
            fits = sides[0].device.name == offer.device and planned.expected_s <= seconds_left
            if fits and planned not in self._running.values():
                claims = tuple(
                    claim_for(side.device, FRAMEWORK, self._limits(side))._replace(nodes=side.nodes)
                    for side in sides
                )
                task = Task(planned.job, claims, planned.expected_s, may_share=len(sides) > 1)
                self._running[task] = planned
                return task
        return None

    def complete(
        self, task: Task, outcome: Result, provenance: Provenance, now: float
    ) -> list[Record | Notice]:
        planned = self._wanted.pop(self._running.pop(task).key)
        self._unsolved.extend(self._blocked.pop(planned.key, ()))
        loaded = self.revisions.learn(planned.environment, planned.job.workload.model, provenance)
        return [self._runs.add(planned, outcome, provenance), *loaded]

    def give_back(self, task: Task, now: float) -> None:
        del self._running[task]

    def _record(self, scenario: Scenario) -> PointResult | PendingPoint:
        workload = scenario.workload
        mobile, cloud = (self._profile_job(workload, name).environment for name in SIDES)
        # A row has the mobile's environment, with an id that covers the cloud's too.
        environment = replace(mobile, source=digest([mobile.source, cloud.device, cloud.id]))
        speeds = {f"{name}_speed": side.settings.speed for name, side in self._sides.items()}
        columns: dict[str, Any] = scenario.axes() | speeds | {"cloud_device": cloud.device}
        used: list[TaskRun] = []
        try:
            status, detail = "ok", self._solve(scenario, columns, used)
        except _Failed as failed:
            status, detail = failed.args
        except _Pending:
            return PendingPoint(environment, workload, workload, scenario.id)
        self._statuses[scenario] = status
        return PointResult(
            environment,
            workload,
            workload,
            status,
            detail,
            provenance=max((run.provenance for run in used), key=attrgetter("at"), default=None),
            dependencies=self.revisions.loaded(mobile, workload.model),
            kind="offload",
            kind_point_id=scenario.id,
            columns=columns,
        )

    def _solve(
        self, scenario: Scenario, columns: dict[str, Any], used: list[TaskRun]
    ) -> str | None:
        """Fill in the row's columns and the runs that it rests on, and return its detail."""
        jobs = [self._profile_job(scenario.workload, name) for name in SIDES]
        for planned, (name, side) in zip(jobs, self._sides.items(), strict=True):
            if why := why_unsupported(planned.job.workload, side.device):
                raise _Failed("unsupported", f"on the {name} side: {why}")
        rounds = self._rounds(scenario, jobs, used)
        try:
            profile, energy_source = self._profile(scenario, rounds)
            if scenario.query.needs_energy and not energy_source:
                raise ValueError("energy needs the mobile side's `power_w`")
            decision = self._decisions.pop(scenario, None) or decide(
                Problem(profile, scenario.query)
            )
        except ValueError as error:
            raise _Failed("unsupported", str(error)) from None
        columns |= decision.columns()
        if decision.problem.has_energy:
            columns["energy_source"] = energy_source
        if decision.placement is None:
            raise _Failed("infeasible", decision.why_infeasible())
        columns["placement"] = json.dumps(decision.sides())

        speeds = {name: side.settings.speed for name, side in self._sides.items()}
        notes = [f"{name} times are divided by {n:g}" for name, n in speeds.items() if n != 1]
        latency_s = columns["latency_ms"] / 1000
        if scenario.verify and latency_s > jobs[0].limits.max_step_s:
            notes.append("not verified: it would take longer than max_step")
        elif scenario.verify:
            self._decisions[scenario] = decision  # for when its verification has run
            (runs,) = self._rounds(scenario, [_plan_verification(decision, jobs, latency_s)], used)
            latencies_s = (outcome_of(run).latency_s(*speeds.values()) for run in runs)
            columns["verified_latency_ms"] = 1000 * median(latencies_s)
        return "; ".join(notes) or None

    def _rounds(
        self, scenario: Scenario, jobs: list[PlannedJob], used: list[TaskRun]
    ) -> list[list[TaskRun]]:
        """Return the rounds of each job, or raise if one has failed or has yet to run."""
        verdicts = list(map(self._runs.verdict, jobs))
        for planned, runs in zip(jobs, verdicts, strict=True):
            used += runs
            if runs and isinstance(failure := runs[0].outcome, Failure):
                where = f"on the {planned.sides[0]} side" if planned.sides != SIDES else "verifying"
                raise _Failed(status_of(failure), f"{where}: {failure.detail}")
        for planned, runs in zip(jobs, verdicts, strict=True):
            if not runs:
                self._wanted.setdefault(planned.key, planned)
                self._blocked[planned.key][scenario] = None
        if not all(verdicts):
            raise _Pending
        return verdicts

    def _profile(
        self, scenario: Scenario, rounds: list[list[TaskRun]]
    ) -> tuple[LayerProfile, str | None]:
        """Return the profile from each side's middle round, and the source of its energy."""
        if scenario.workload not in self._profiles:
            by_time = (sorted(map(outcome_of, runs), key=attrgetter("step_s")) for runs in rounds)
            mobile, cloud = (times[(len(times) - 1) // 2] for times in by_time)
            metered = mobile.watts if scenario.mobile.speed == 1 else None
            watts = metered or scenario.mobile.power_w
            profile = LayerProfile.outline(mobile)
            profile = profile.with_side("mobile", mobile, scenario.mobile.speed, watts)
            profile = profile.with_side("cloud", cloud, scenario.cloud.speed)
            source = "measured" if metered else "modelled"
            self._profiles[scenario.workload] = profile, source if watts else None
        return self._profiles[scenario.workload]

    def _plan_profile(self, workload: Workload, name: str) -> PlannedJob:
        side = self._sides[name]
        limits, environment = self._limits(side), self.revisions.environment(side.device, workload)
        request = on_device(workload._replace(threads=side.settings.threads), side.device)
        job = step_job(LayerProfileJob, request, limits, self.revisions.code.get(workload.model))
        key = digest([distinctive_axes(request), environment.device, environment.id, job.time_s])
        return PlannedJob(key, job, (name,), environment, limits, _PROFILE_S)

    def _limits(self, side: SideDevices) -> Limits:
        return limits_for(self._sweep, side.device, self._memory_limit_bytes)


def _plan_verification(
    decision: Decision, profiles: list[PlannedJob], latency_s: float
) -> PlannedJob:
    assert decision.placement
    mobile, cloud = profiles
    segments = segments_of(decision.problem, decision.placement)
    quantize = decision.problem.query.compression.quantize
    runs = min(_MOST_RUNS, max(_FEWEST_RUNS, round(mobile.job.time_s / max(latency_s, 1e-6))))
    split = Split(segments, quantize, runs, cloud.job.workload.threads)
    return mobile._replace(
        key=digest([[mobile.key, cloud.key], segments, quantize]),
        job=SplitJob(**vars(mobile.job), split=split),
        sides=SIDES,
        expected_s=_PROFILE_S + runs * latency_s,
    )
