"""Keeps an actor on every device of a Ray, as its nodes come and go.

All that asks the head is here, in a thread, because such a call blocks once the head is lost.
"""

import logging
import math
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from orchestrator.cluster.actor import WorkerActor, ping
from orchestrator.cluster.connection import Connection
from orchestrator.cluster.resources import Options, slots_of
from workers import code_digest
from workers.clock import awake_s
from workers.device_info import Device, DeviceSlot
from workers.libraries import Stack
from workers.outcomes import Failure, TransientFailure

_log = logging.getLogger(__name__)

_BRISK_S = 0.05
_RETRY_S = 10
_PING_S = 90
_DEMAND_S = 60
_MAX_FAILED_OPENINGS = 3


@dataclass
class ClusterState:
    """What one look at the cluster found."""

    settled: bool = False  # no device is still starting
    arrived: dict[str, tuple[Device, Any]] = field(default_factory=dict)  # with its actor
    departed: dict[str, bool] = field(default_factory=dict)  # whether its node lives on
    notices: list[str] = field(default_factory=list)
    late_types: set[str] = field(default_factory=set)  # of devices that are held or busy


@dataclass
class _Actor:
    slot: DeviceSlot
    options: Options
    host: str
    handle: Any = None
    worker: str | None = None  # while the driver knows it
    call: Any = None  # to `open`, or while `worker` is set, to `ping`
    called_at: float = 0
    due: float = 0  # when to open it next
    failures: int = 0
    why_late: str | None = None  # once that has been said

    def on_its_node(self) -> Options:
        return {"scheduling_strategy": NodeAffinitySchedulingStrategy(self.slot.node, soft=False)}


class ActorManager:
    def __init__(
        self,
        connection: Connection,
        device_types: Collection[str],
        stacks: Collection[Stack],
        dependencies: Collection[str],
    ) -> None:
        self.states: SimpleQueue[ClusterState | Exception] = SimpleQueue()
        self.asking_since = math.inf
        self._connection = connection
        self._device_types = device_types
        self._opening = code_digest(), connection.worker_variables, stacks, dependencies
        # Ray's retries stay off, because the scheduler owns them.
        self._actor_class: Any = ray.remote(max_restarts=0, max_task_retries=0)(WorkerActor)
        self._ping: Any = ray.remote(max_retries=0, num_cpus=0)(ping)
        self._actors: dict[DeviceSlot, _Actor] = {}
        self._state = ClusterState()  # of the look that is under way
        self._arrived: dict[str, tuple[Device, Any]] = {}
        self._demand: dict[str, Options] = {}
        self._placeholders: dict[str, tuple[Any, float]] = {}
        self._evictions: SimpleQueue[tuple[str, bool]] = SimpleQueue()
        self._woken = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def evict(self, worker: str, for_good: bool) -> None:
        """End a worker's actor. One that may return departs once its node's fate is known."""
        self._evictions.put((worker, for_good))
        self._woken.set()

    def demand(self, wanted: list[Options]) -> None:
        self._demand = {repr(options): options for options in wanted}
        self._woken.set()

    def close(self) -> None:
        self._closing = True
        self._woken.set()
        self._thread.join(timeout=3)

    def _run(self) -> None:
        try:
            while not self._closing:
                self.asking_since = awake_s()
                while not self._evictions.empty():
                    self._evict(*self._evictions.get())
                self._look()
                self.asking_since = math.inf
                self.states.put(self._state)
                self._woken.wait(self._pause_s())
                self._woken.clear()
        except Exception as error:
            self.states.put(error)

    def _pause_s(self) -> float:
        if not self._state.settled:
            return _BRISK_S
        late = any(actor.why_late and not actor.worker for actor in self._actors.values())
        return min(self._connection.poll_s, _RETRY_S if late else math.inf)

    def _look(self) -> None:
        self._state = state = ClusterState()
        self._follow_nodes()
        actors, now = self._actors.values(), awake_s()
        calls = [actor.call for actor in actors if actor.call]
        returned = set(ray.wait(calls, num_returns=len(calls), timeout=0)[0] if calls else ())
        for actor in actors:
            if actor.call and actor.worker:
                self._hear_ping(actor, actor.call in returned)
            elif actor.call in returned:
                self._hear_opening(actor)
            if not actor.call and not actor.worker and now >= actor.due:
                self._open(actor)
            if _is_starting(actor) and now - actor.called_at >= self._connection.settling_s:
                why = "other Ray jobs hold it, or it is slow to start"
                self._note_late(actor, "Waiting for", why)
        self._show_demand(now)
        # Devices that start together are reported together, so that the most common can be chosen.
        if not any(map(_is_starting, actors)):
            state.arrived, self._arrived = self._arrived, {}
            state.settled = not any(actor.call and actor.worker for actor in actors)
        late = (actor for actor in actors if actor.why_late and actor.due < math.inf)
        state.late_types = {actor.slot.type for actor in late}

    def _follow_nodes(self) -> None:
        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        lost = [actor for actor in self._actors.values() if actor.slot.node not in nodes]
        for actor in lost:
            self._depart(actor, node_lives=False)
            del self._actors[actor.slot]
        for host in dict.fromkeys(actor.host for actor in lost if actor.due < math.inf):
            self._state.notices.append(f"Lost a node on {host}; its points go to others.")
        for name, node in nodes.items():
            for slot, options in slots_of(name, node["Resources"]):
                if slot.type in self._device_types and slot not in self._actors:
                    self._actors[slot] = _Actor(slot, options, node["NodeManagerHostname"])

    def _open(self, actor: _Actor) -> None:
        if actor.handle is None:
            _log.info("Starting an actor for a %s on %s", actor.slot.type.upper(), actor.host)
            options = actor.options | actor.on_its_node()
            actor.handle = self._actor_class.options(**options).remote()
        actor.call = actor.handle.open.remote(actor.slot, *self._opening)
        actor.called_at = awake_s()

    def _hear_opening(self, actor: _Actor) -> None:
        call, actor.call = actor.call, None
        try:
            found = ray.get(call)
        except RayError as error:
            _log.info("An actor on %s did not start: %s", actor.host, type(error).__name__)
            self._kill(actor)
            actor.failures += 1
            if actor.failures >= _MAX_FAILED_OPENINGS:
                last_line = str(error).strip().rpartition("\n")[2][:300]
                actor.due = math.inf
                self._note_late(actor, "Leaving out", f"its worker does not start ({last_line})")
            return
        match found:
            case Failure(_, why):
                self._kill(actor)
                actor.due = math.inf
                self._note_late(actor, "Leaving out", why)
            case TransientFailure(_, why):
                actor.due = awake_s() + _RETRY_S
                self._note_late(actor, "Leaving alone for now", why)
            case Device():
                actor.worker = f"{found.host}-{found.node[:12]}/{found.type}/{found.handle}"
                actor.failures, actor.why_late = 0, None
                self._arrived[actor.worker] = found, actor.handle
                _log.info("Worker %s joined: %s on %s", actor.worker, found.name, found.host)

    def _note_late(self, actor: _Actor, what: str, why: str) -> None:
        notice = f"{what} a {actor.slot.type.upper()} on {actor.host}: {why}."
        if why != actor.why_late and notice not in self._state.notices:
            self._state.notices.append(notice)
        actor.why_late = why

    def _evict(self, worker: str, for_good: bool) -> None:
        actor = next((actor for actor in self._actors.values() if actor.worker == worker), None)
        if not (actor and actor.handle):
            return
        _log.info("Worker %s is %s", worker, "dismissed" if for_good else "being replaced")
        self._kill(actor)
        if for_good:
            actor.worker, actor.due = None, math.inf
            return
        # Ray may give the new actor a chip that was handed back, so ask for all of them again.
        for slot, neighbour in self._actors.items():
            if (slot.node, slot.type) == (actor.slot.node, actor.slot.type):
                neighbour.due = 0
        # Ray lists a killed node as alive for many seconds, so ask the node itself.
        actor.call, actor.called_at = self._ping.options(**actor.on_its_node()).remote(), awake_s()

    def _hear_ping(self, actor: _Actor, has_returned: bool) -> None:
        if has_returned:
            try:
                ray.get(actor.call)
                self._depart(actor, node_lives=True)
            except RayError:
                self._depart(actor, node_lives=False)
        elif awake_s() - actor.called_at > _PING_S:
            self._depart(actor, node_lives=False)

    def _depart(self, actor: _Actor, node_lives: bool) -> None:
        if actor.worker and not self._arrived.pop(actor.worker, None):
            _log.info("Worker %s left%s", actor.worker, "" if node_lives else " with its node")
            self._state.departed[actor.worker] = node_lives
        actor.worker = actor.call = None

    def _kill(self, actor: _Actor) -> None:
        ray.kill(actor.handle)
        actor.handle = None

    def _show_demand(self, now: float) -> None:
        """Show it as pending tasks, which end with the job.

        `request_resources` would outlive a killed driver, and replace what others have requested.
        """
        demand = self._demand  # the driver's thread may replace it meanwhile
        for key, (task, since) in list(self._placeholders.items()):
            met = now - since > _DEMAND_S and ray.wait([task], timeout=0)[0]
            if met or key not in demand:
                ray.cancel(self._placeholders.pop(key)[0])
        for key in demand.keys() - self._placeholders.keys():
            _log.debug("Asking the autoscaler for %s", key)
            self._placeholders[key] = self._ping.options(**demand[key]).remote(), now


def _is_starting(actor: _Actor) -> bool:
    return bool(actor.call) and not actor.worker and not actor.why_late
