"""Feeds events to the scheduler and carries out its instructions."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from orchestrator.cluster.connection import Connection
from orchestrator.driver.interrupts import Interrupts
from orchestrator.driver.model_files import ModelFiles, TooLargeToTravel
from orchestrator.driver.progress import Activity, Progress, Watcher
from orchestrator.driver.request import Request
from orchestrator.driver.shortages import ShortageTracker
from orchestrator.records import FailedAttempt, PointResult, Provenance, Round, TaskRun
from orchestrator.schedule.events import Cancel, Dismiss, Ended, Event, Joined, Left, Start, Tick
from orchestrator.schedule.scheduler import Scheduler
from orchestrator.schedule.tasks import Lease, Notice, Shortage
from orchestrator.spec.point import describe
from orchestrator.store.answers import save_records
from orchestrator.store.database import Database
from orchestrator.store.status import Tally
from orchestrator.store.sweeps import save_devices
from orchestrator.units import counted
from workers.clock import awake_s
from workers.device_info import Device
from workers.outcomes import DeviceTime, Failure, JobReport, TransientFailure
from workers.protocol import Job, StepJob

if TYPE_CHECKING:
    from orchestrator.cluster.pool import PoolUpdate, WorkerPool

_TICK_S = 1.0
_log = logging.getLogger(__name__)


class Loop:
    _pool: "WorkerPool"

    def __init__(
        self, request: Request, database: Database, watcher: Watcher, began: float
    ) -> None:
        """`began` is when this turn of the launch did, on the clock of `awake_s`."""
        self.rounds = 0
        self.tries = 0  # that ended in a round or a failure
        self.starved_by: str | None = None  # what disturbed the last round that was discarded
        self.gave_way = False  # whether it ended with work left, so that another launch can go on
        self._request = request
        self._sweep = request.sweep
        self._seeks_largest = request.sweep.grid.seeks_largest()
        self._database = database
        self._watcher = watcher
        self._began = began
        self._deadline = request.deadline
        self._files = ModelFiles(request.sweep)
        self._open_source()
        self._files.check_present(self._source.revisions.last_values())
        self._sent: dict[str, Job] = {}  # each worker's latest
        self._leases: dict[str, Lease] = {}
        self._waiting = ShortageTracker(0)
        self._awaited: list[Shortage] = []
        # By model of device: the time until its first worker joined, and that of stopped rounds.
        self._starting_s: dict[str, float] = {}
        self._cut_s: defaultdict[str, float] = defaultdict(float)
        self._totals: dict[str, int] = {}
        self._workers: Counter[str] = Counter()  # by model, the most that were present at once

    def _open_source(self) -> None:
        _log.info("Storing the sweep %r, and checking its rows against new facts", self._sweep.name)
        self._history = self._request.open_history(self._database)
        self._source = self._request.open_source(self._history)
        self._scheduler = Scheduler(self._source, self._deadline)

    @property
    def met_devices(self) -> bool:
        return bool(self._starting_s)

    @property
    def checked_every_row(self) -> bool:
        """Whether the stored rows are known to hold, which only a device can tell."""
        return self.met_devices and not self._source.replays

    @property
    def lacks_something(self) -> bool:
        """Whether some points could not run however long the launch went on."""
        return bool(self._waiting.shortages)

    @property
    def work_left_s(self) -> float:
        return self._source.seconds_needed(self._workers)

    def close_accounts(self) -> dict[str, DeviceTime]:
        """Return each device model's seconds by use, as if its workers were there throughout."""
        elapsed_s = awake_s() - self._began
        while self._leases:
            self._count_as_cut(self._leases.popitem()[1])
        accounts: dict[str, DeviceTime] = {}
        for name, workers in self._workers.items():
            spent = Counter(self._pool.spent[name])
            spent.update(
                {"starting": workers * self._starting_s[name], "discarded": self._cut_s[name]}
            )
            accounts[name] = {**spent, "other": max(0, workers * elapsed_s - spent.total())}
        return accounts

    def _count_as_cut(self, lease: Lease) -> None:
        for worker in set(lease.workers):
            self._cut_s[self._pool.devices[worker].name] += awake_s() - lease.started

    def run(
        self, ray: Connection, interrupts: Interrupts, turn_is_over: Callable[[], bool]
    ) -> None:
        from orchestrator.cluster.pool import WorkerPool  # imports Ray, so only once connected

        wait_s = self._request.options.wait_s
        self._waiting = ShortageTracker(ray.default_wait_s if wait_s is None else wait_s)
        shown_at = -math.inf
        wanted = self._source.device_types(), self._sweep.grid.stacks()
        with WorkerPool(ray, *wanted, self._source.revisions.last_values().keys()) as self._pool:
            while (left_s := self._deadline - awake_s()) > 0:
                for update in self._pool.wait(0 if self._source.behind else min(_TICK_S, left_s)):
                    interrupts.check()
                    if update.outcomes and not self.gave_way and self._has_tried(update):
                        self.gave_way = turn_is_over()
                    self._hear(update)
                interrupts.check()
                due = awake_s() - shown_at >= _TICK_S
                if due or self._scheduler.done or self._source.behind:
                    self._handle(Tick())
                    self._review_shortages()
                if self._scheduler.done and self._pool.settled and not self._awaited:
                    self.gave_way = False
                    break
                if self.gave_way and not self._leases:
                    break
                if due and (self._pool.settled or self._pool.devices):
                    shown_at = awake_s()
                    self._watcher.progress(self._progress())

    def _has_tried(self, update: "PoolUpdate") -> bool:
        """Whether this turn has tried a point. One that only found peak rates was of no use."""
        jobs = (self._sent[worker] for worker in update.outcomes)
        return bool(self.starved_by) or any(isinstance(job, StepJob) for job in jobs)

    def _hear(self, update: "PoolUpdate") -> None:
        for notice in update.notices:
            self._watcher.notice(notice)
        for worker, report in update.outcomes.items():
            if checked := self._check_dependencies(worker, report):
                self._handle(self._ended(worker, checked))
        for worker, crash in update.left.items():
            blamed = JobReport(crash, {}) if crash and worker in self._leases else None
            self._handle(Left(worker, blamed and self._ended(worker, blamed)))
        if update.joined:
            self._join(update.joined)

    def _join(self, devices: dict[str, Device]) -> None:
        if not self.met_devices and self._history.has_news():
            # Another launch had the devices, and may have measured points of this one.
            self._open_source()
        own_files = self._files.present_values(self._source.revisions.last_values())
        for worker, device in devices.items():
            self._starting_s.setdefault(device.name, awake_s() - self._began)
            devices[worker] = replace(device, dependencies={**device.dependencies, **own_files})
        self._handle(Joined(devices))
        self._workers |= Counter(device.name for device, _ in self._scheduler.activity)
        self._save_totals()

    def _check_dependencies(self, worker: str, report: JobReport) -> JobReport | None:
        """Return None if the job has been started again, with files that its node lacked."""
        job, loaded = self._sent[worker], report.dependencies
        if not (loaded and isinstance(job, StepJob)):
            return report
        try:
            if self._files.send_missing(loaded, job):
                self._start(self._leases[worker])
                return None
        except TooLargeToTravel as error:
            loaded = {**loaded, **self._files.present_values(loaded)}
            return report._replace(outcome=Failure("error", str(error)), dependencies=loaded)
        conflict = self._source.revisions.conflict(self._pool.devices[worker], job.workload, loaded)
        return report._replace(outcome=conflict) if conflict else report

    def _ended(self, worker: str, report: JobReport) -> Ended:
        lease, host = self._leases.pop(worker), self._pool.devices[worker].host
        if isinstance(report.outcome, TransientFailure) and report.outcome.kind == "starved":
            self.starved_by = report.outcome.detail
        # After Ctrl-Z, the worker went on while the driver's clock stood still.
        worked_s = sum(report.spent.values()) / len(lease.workers)
        wall_s = max(awake_s() - lease.started, worked_s) - report.importing_s
        provenance = Provenance(host, datetime.now(UTC), wall_s, report.dependencies)
        outcome = getattr(report.outcome, "detail", "done")
        _log.info("%s ended: %s, after %.2f s: %s", worker, _doing(lease), wall_s, outcome)
        return Ended(lease, report.outcome, provenance, report.compiled)

    def _start(self, lease: Lease) -> None:
        _log.info(
            "%s begins: %s (about %.2f s)",
            lease.workers[0],
            _doing(lease),
            lease.task.expected_s,
        )
        self._leases[lease.workers[0]] = lease
        self._sent[lease.workers[0]] = job = self._files.attach(lease.task.job)
        self._pool.start(lease.workers, job, lease.ahead)

    def _handle(self, event: Event) -> None:
        # Rows that follow from stored facts are no news.
        is_replay = isinstance(event, Joined) or self._source.replays
        instructions = self._scheduler.handle(event, awake_s())
        # Before anything starts, so that no commit runs beside a timer.
        save_records(self._database, self._sweep.name, self._request.options.label, instructions)
        self.rounds += sum(isinstance(item, Round | TaskRun) for item in instructions)
        self.tries += sum(
            isinstance(item, Round | TaskRun | FailedAttempt) for item in instructions
        )
        while self._source.revisions.notices:
            self._watcher.notice(self._source.revisions.notices.pop(0))
        results = [item for item in instructions if isinstance(item, PointResult)]
        if results:
            _log.debug("Stored %s", counted(len(results), "row"))
        if results and not is_replay:
            self._watcher.answered(results, self._progress())
        for instruction in instructions:
            match instruction:
                case Notice(text):
                    self._watcher.notice(text)
                case Start(lease) if not self.gave_way:
                    self._start(lease)
                case Cancel(lease) if lease.workers[0] in self._leases:
                    _log.info("%s: cancelling %s", lease.workers[0], _doing(lease))
                    self._count_as_cut(self._leases.pop(lease.workers[0]))
                    self._pool.cancel(lease.workers[0])
                case Dismiss(worker):
                    _log.info("%s: no work is left for it", worker)
                    self._pool.dismiss(worker)

    def _review_shortages(self) -> None:
        if not self._pool.settled:
            return
        now = awake_s()
        self._source.expect(self._pool.late_types)
        for notice in self._waiting.update(self._source.shortages(self._scheduler.offers), now):
            self._watcher.notice(notice)
        if (awaited := self._waiting.awaited(now)) != self._awaited:
            self._awaited = awaited
            self._pool.demand(
                (shortage.device, shortage.device_type, shortage.chips) for shortage in awaited
            )
        self._save_totals()

    def _save_totals(self) -> None:
        totals = self._source.totals()
        if totals != self._totals:
            self._totals = totals
            present = self._pool.devices.values()
            save = partial(save_devices, sweep=self._sweep, present=present, totals=totals)
            self._database.run(save, write=True)

    def _progress(self) -> Progress:
        now = awake_s()
        return Progress(
            self._sweep.name,
            Tally.of(sum(self._source.totals().values()), self._source.statuses()),
            now - self._request.started,
            self.work_left_s,
            self._seeks_largest,
            max(0, self._deadline - now) if self._deadline < math.inf else None,
            [
                Activity(device.name, device.host, _doing(lease), now - lease.started)
                if lease
                else Activity(device.name, device.host, None, 0)
                for device, lease in self._scheduler.activity
            ],
        )


def _doing(lease: Lease) -> str:
    job = lease.task.job
    if not isinstance(job, StepJob):
        return f"finding the peak rate in {job.framework}"
    point = describe(job.workload._replace(threads=None))
    return f"{point} ({job.activity})" if job.activity else point
