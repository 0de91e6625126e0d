"""The workers of a connected Ray, as jobs that go out and updates that come back."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty
from typing import Any, NamedTuple, Self

import ray
from ray.exceptions import RayError

from orchestrator.cluster.actor_manager import ActorManager, ClusterState
from orchestrator.cluster.connection import Connection
from orchestrator.cluster.resources import demands_for
from workers.clock import awake_s
from workers.device_info import Device
from workers.libraries import Stack
from workers.outcomes import JobReport, TransientFailure, Use
from workers.protocol import Job, PairedJob, StepJob

_log = logging.getLogger(__name__)

_START_S = 180


class _Call(NamedTuple):
    result: Any
    deadline: float
    partner: str


@dataclass
class PoolUpdate:
    """What has happened, in the order in which to act on it."""

    notices: list[str] = field(default_factory=list)
    outcomes: dict[str, JobReport] = field(default_factory=dict)
    left: dict[str, TransientFailure | None] = field(default_factory=dict)  # None blames no job
    joined: dict[str, Device] = field(default_factory=dict)


class WorkerPool:
    def __init__(
        self,
        connection: Connection,
        device_types: Collection[str],
        stacks: Collection[Stack] = (),
        dependencies: Collection[str] = (),
    ) -> None:
        """Each device that joins has its node's values of `dependencies`."""
        self.spent: defaultdict[str, Counter[Use]] = defaultdict(Counter)  # by model of device
        self.devices: dict[str, Device] = {}  # of every worker so far
        self.settled = False  # whether all that will soon join or leave has done so
        self.late_types: set[str] = set()  # of devices that are there, but not ours yet
        self._connection = connection
        self._manager = ActorManager(connection, device_types, stacks, dependencies)
        self._actors: dict[str, Any] = {}
        self._calls: dict[str, _Call] = {}
        self._crashes: dict[str, TransientFailure] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._manager.close()

    def start(self, workers: Sequence[str], job: Job, ahead: Sequence[StepJob] = ()) -> None:
        """The first worker runs the job, on the devices of all. If one has left, an update says."""
        if not all(worker in self._actors for worker in workers):
            return
        first, last = self._actors[workers[0]], self._actors[workers[-1]]
        chips = [self.devices[worker] for worker in workers]
        if isinstance(job, PairedJob):
            result = first.run_pair.remote(job, chips, None if last is first else last)
        else:
            released = [self._actors[worker].release.remote() for worker in workers[1:]]
            result = first.run.remote(job, chips, ahead, *released)
        self._calls[workers[0]] = _Call(result, awake_s() + _START_S + job.longest_s, workers[-1])

    def cancel(self, worker: str) -> None:
        """End a worker's job with its actor. The worker leaves, and joins again with a new one."""
        self._calls.pop(worker, None)
        if self._actors.pop(worker, None):
            self._manager.evict(worker, for_good=False)

    def dismiss(self, worker: str) -> None:
        self._actors.pop(worker, None)
        self._manager.evict(worker, for_good=True)

    def demand(self, missing: Iterable[tuple[str, str | None, int]]) -> None:
        """Show the autoscaler these devices, each a name, a type and a number of chips."""
        self._manager.demand([options for need in missing for options in demands_for(*need)])

    def wait(self, timeout_s: float) -> Iterator[PoolUpdate]:
        if self._calls:
            yield PoolUpdate(outcomes=dict(self._outcomes(timeout_s)))
            timeout_s = 0
        with suppress(Empty):
            while True:
                yield self._read(self._manager.states.get(timeout=timeout_s))
                timeout_s = 0
        self._connection.check(awake_s() - self._manager.asking_since)

    def _outcomes(self, timeout_s: float) -> Iterator[tuple[str, JobReport]]:
        ready, _ = ray.wait([call.result for call in self._calls.values()], timeout=timeout_s)
        now = awake_s()
        for worker, call in list(self._calls.items()):
            if call.result in ready:
                try:
                    report: JobReport = ray.get(self._calls.pop(worker).result)
                    self.spent[self.devices[worker].name].update(report.spent)
                    self.spent[self.devices[call.partner].name].update(report.partner_spent)
                    if report.partner_lost:
                        self.cancel(call.partner)
                    yield worker, report
                except RayError as error:
                    self._crashed(worker, f"the worker died ({type(error).__name__})")
            elif now > call.deadline:
                self._crashed(worker, "the worker stopped answering")

    def _crashed(self, worker: str, how: str) -> None:
        _log.info("Worker %s lost its job: %s", worker, how)
        self._crashes[worker] = TransientFailure("crashed", how)
        self.cancel(worker)

    def _read(self, state: ClusterState | Exception) -> PoolUpdate:
        if isinstance(state, Exception):
            if isinstance(state, RayError):
                self._connection.check(math.inf)
            raise state
        self.settled, self.late_types = state.settled, state.late_types
        update = PoolUpdate(state.notices)
        for worker, node_lives in state.departed.items():
            crash = self._crashes.pop(worker, None)
            update.left[worker] = crash if node_lives else None
            self._calls.pop(worker, None)
            self._actors.pop(worker, None)
        for worker, (device, actor) in state.arrived.items():
            self.devices[worker] = update.joined[worker] = device
            self._actors[worker] = actor
        return update
