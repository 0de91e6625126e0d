"""Sets a launch up, gives it its turns, and takes it down however it ends."""

import gc
import math
import signal
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection

from orchestrator.cluster.address import cluster_at, connection_to
from orchestrator.driver.interrupts import Interrupts
from orchestrator.driver.loop import Loop
from orchestrator.driver.overview import read_best, read_errors, read_kind_table, read_overview
from orchestrator.driver.progress import Watcher
from orchestrator.driver.request import Request
from orchestrator.driver.summary import Ending, Interrupted, Summary
from orchestrator.driver.turns import Turns
from orchestrator.spec.selector import types_meant
from orchestrator.store.database import Database
from orchestrator.store.location import Location
from orchestrator.store.names import with_stored_name
from orchestrator.store.status import Status, read_status
from orchestrator.store.sweeps import claim_name
from workers.clock import awake_s
from workers.outcomes import Use

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run_launch(request: Request, location: Location, watcher: Watcher) -> Summary:
    interrupts = Interrupts()
    has_time = partial(_has_time, request, interrupts)
    try:
        store = Database(location, writing=True, notice=watcher.notice, keep_waiting=has_time)
        with interrupts, _rare_collections(), store as database:
            request = database.run(partial(_claim, request, watcher), write=True)
            launch = _Launch(request, database, watcher, interrupts)
            with database.holding(request.sweep.name):
                launch.take_turns()
            summary = database.run(launch.summarize)
    except KeyboardInterrupt:
        raise Interrupted(interrupts.received or signal.SIGINT, None) from None
    if interrupts.received:
        raise Interrupted(interrupts.received, summary)
    return summary


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Collect garbage seldom, or Python scans a launch's millions of objects over and over."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 200, 100)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _has_time(request: Request, interrupts: Interrupts) -> bool:
    return not interrupts.received and awake_s() < request.deadline


def _claim(request: Request, watcher: Watcher, connection: Connection) -> Request:
    sweep = request.sweep
    if request.is_new_file:
        sweep = with_stored_name(connection, sweep, request.options.label)
    if sweep.name != request.sweep.name:
        watcher.notice(f"Another sweep is '{request.sweep.name}' here, so this is '{sweep.name}'.")
    claim_name(connection, sweep, request.options)
    return replace(request, sweep=sweep)


class _Launch:
    """Each turn is like a resumed launch: it starts from what the store has by then."""

    def __init__(
        self, request: Request, database: Database, watcher: Watcher, interrupts: Interrupts
    ) -> None:
        self._request = request
        self._database = database
        self._watcher = watcher
        self._interrupts = interrupts
        sweep = request.sweep
        types = types_meant(sweep.grid.device_selectors())
        self._turns = Turns(f"the launch of '{sweep.name}'", types, request.deadline)
        self._last_turn: Loop | None = None
        self._first_turn_at: datetime | None = None
        self._rounds = 0
        self._tries = 0
        self._spent: defaultdict[str, Counter[Use]] = defaultdict(Counter)

    def take_turns(self) -> None:
        # On a cluster, Ray makes launches wait for each other's devices.
        on_cluster = cluster_at(self._request.options.address)
        goes_on = True
        while goes_on:
            turn = nullcontext(True) if on_cluster else self._turns.take(self._watcher.notice)
            with turn as came:
                goes_on = came and self._run_turn().gave_way
            goes_on &= _has_time(self._request, self._interrupts)
        self._interrupts.disarm()

    def _run_turn(self) -> Loop:
        request, interrupts = self._request, self._interrupts
        self._first_turn_at = self._first_turn_at or datetime.now(UTC)
        began = awake_s() if self._turns.waited_for else request.started
        with connection_to(request.options.address) as ray:
            loop = self._last_turn = Loop(request, self._database, self._watcher, began)
            try:
                ray.connect()
                loop.run(ray, interrupts, self._turns.is_over)
            except KeyboardInterrupt:
                interrupts.received = interrupts.received or signal.SIGINT
            finally:
                if interrupts.received or not loop.gave_way:
                    interrupts.disarm()
        self._rounds += loop.rounds
        self._tries += loop.tries
        for device, spent in loop.close_accounts().items():
            self._spent[device].update(spent)
        return loop

    def summarize(self, connection: Connection) -> Summary:
        sweep, loop = self._request.sweep, self._last_turn
        status = read_status(connection, sweep.name)
        other_work = None if self._tries else (loop and loop.starved_by) or self._turns.waited_for
        ending = self._ending(status, other_work)
        reused_before = self._first_turn_at if loop and loop.met_devices else None
        highlights, reused = read_overview(connection, status, reused_before)
        return Summary(
            status=status,
            ending=ending,
            elapsed_s=awake_s() - self._request.started,
            spent_by_device={device: dict(spent) for device, spent in self._spent.items()},
            rounds_measured=self._rounds,
            work_left_s=(loop and loop.work_left_s) or None,
            open_ended=sweep.grid.seeks_largest(),
            highlights=highlights,
            errors=read_errors(connection, status) if status.statuses["error"] else {},
            address=self._request.options.address,
            kind_table=read_kind_table(connection, status, sweep.kind) if sweep.kind else None,
            search=sweep.search,
            best=read_best(connection, status, sweep.search) if sweep.search else {},
            reused=reused,
            other_work=other_work if ending == "busy" else None,
        )

    def _ending(self, status: Status, other_work: str | None) -> Ending:
        loop = self._last_turn
        if self._interrupts.received:
            return "interrupted"
        if not status.pending and loop and loop.checked_every_row:
            return "finished"
        if other_work and (not loop or loop.starved_by or self._request.deadline < math.inf):
            return "busy"
        return "unavailable" if loop and loop.lacks_something else "time_limit"
