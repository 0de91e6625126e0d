"""Grants devices to tasks: events in, instructions out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from orchestrator.schedule.blame import MAX_TRIES, Blame
from orchestrator.schedule.events import (
    Cancel,
    Dismiss,
    Ended,
    Event,
    Instruction,
    Joined,
    Left,
    Start,
)
from orchestrator.schedule.fleet import Fleet, Slot
from orchestrator.schedule.tasks import Lease, Notice, Offer, Source, Task
from orchestrator.units import format_duration
from workers.protocol import Device, Failure, Mishap

MAX_REST_S = 30.0
MAX_STARVED_S = 600.0
_WHY_WAIT = "Waiting between rounds (`measure.gap`), so that they show how the machine drifts."


class Scheduler:
    def __init__(self, source: Source, deadline: float = math.inf) -> None:
        self._source = source
        self._deadline = deadline
        self._fleet = Fleet()
        self._blame = Blame()
        self._barred: defaultdict[str, set[str]] = defaultdict(set)  # frameworks, by worker
        self._leases: dict[Lease, None] = {}
        self._waiting: list[Task] = []  # oldest first
        self._told_of_gap = False
        self.done = False  # nothing more will run, unless a worker joins

    @property
    def activity(self) -> list[tuple[Device, Lease | None]]:
        return [(slot.device, slot.lease) for slot in self._fleet.slots.values()]

    @property
    def offers(self) -> list[Offer]:
        return list(map(self._fleet.offer, self._fleet.slots.values()))

    def handle(self, event: Event, now: float) -> list[Instruction]:
        instructions: list[Instruction] = []
        match event:
            case Joined(devices):
                instructions += self._join(devices)
            case Left(worker, crash) if worker in self._fleet.slots:
                if crash and crash.lease in self._leases:
                    instructions += self._end(crash, now)
                if lease := self._fleet.slots[worker].lease:
                    instructions.append(self._cancel(lease, now))
                self._fleet.remove(worker)
            case Ended(lease) if lease in self._leases:
                instructions += self._end(event, now)

        if now >= self._deadline:
            instructions += [self._cancel(lease, now) for lease in list(self._leases)]
            while self._waiting:
                self._source.give_back(self._waiting.pop(), now)
        else:
            instructions += self._source.catch_up()
            instructions += self._grant(now)
        idle = self._fleet.idle.values()
        resting = any(now < slot.rests_until < self._deadline for slot in idle)
        in_gap = not self._leases and self._between_rounds(now)
        held = self._leases or resting or in_gap
        self.done = not (held or (self._source.behind and now < self._deadline))
        if in_gap and not self._told_of_gap:
            self._told_of_gap = True
            instructions.append(Notice(_WHY_WAIT))
        return instructions

    def _between_rounds(self, now: float) -> bool:
        offers = set(map(self._fleet.offer, self._fleet.idle.values()))
        return any(self._source.waits(each, now, self._deadline - now) for each in offers)

    def _join(self, devices: Mapping[str, Device]) -> list[Instruction]:
        new = {name: each for name, each in devices.items() if name not in self._fleet.slots}
        news = self._source.meet(list(new.values()))
        for worker, device in new.items():
            frameworks = self._source.frameworks(device) - self._barred[worker]
            self._fleet.add(Slot(worker, device, frameworks))
        return [*news]

    def _release(self, lease: Lease) -> None:
        del self._leases[lease]
        self._fleet.release(lease)

    def _cancel(self, lease: Lease, now: float) -> Cancel:
        self._release(lease)
        self._source.give_back(lease.task, now)
        return Cancel(lease)

    def _end(self, ended: Ended, now: float) -> Iterator[Instruction]:
        lease, outcome = ended.lease, ended.outcome
        task, slot = lease.task, self._fleet.slots[lease.workers[0]]
        framework = task.claims[0].framework
        self._release(lease)
        if isinstance(outcome, Mishap) and outcome.kind == "starved":
            self._source.give_back(task, now)
            yield self._rest(slot, outcome.detail, now)
            return
        slot.starved_since = None
        match outcome:
            case Failure("unavailable", detail):
                self._source.give_back(task, now)
                yield self._bar(slot, {framework}, detail)
                return
            case Mishap(_, detail) | Failure("error" | "timeout", detail):
                crashed = isinstance(outcome, Mishap)
                if self._blame.failed(task, slot, crashed, self._fleet.suitable(task.claims[0])):
                    self._waiting.insert(0, task)
                    if crashed:
                        yield Notice(f"Trying again: {detail}.")
                    return
            case _:
                for worker in self._blame.ended(task, slot, not isinstance(outcome, Failure)):
                    self._barred[worker].add(framework)
                    guilty = self._fleet.slots.get(worker)
                    if guilty and framework in guilty.frameworks:
                        why = "it fails point after point that others can run"
                        yield self._bar(guilty, {framework}, why)
        if isinstance(outcome, Mishap):
            outcome = Failure("error", f"{outcome.detail}, {MAX_TRIES} times")
        yield from self._source.complete(task, outcome, ended.stamp, now)

    def _bar(self, slot: Slot, frameworks: Set[str], why: str) -> Notice:
        self._barred[slot.worker] |= frameworks
        slot.frameworks -= frameworks
        names = " and ".join(sorted(frameworks))
        return Notice(f"Setting {slot.device.name} on {slot.device.host} aside for {names}: {why}.")

    def _rest(self, slot: Slot, why: str, now: float) -> Notice:
        """Pause for as long as the device has been busy, which lets two launches take turns."""
        if slot.starved_since is None:
            slot.starved_since = now
        busy_s = now - slot.starved_since
        if busy_s > MAX_STARVED_S:
            return self._bar(slot, slot.frameworks, f"busy for {format_duration(busy_s)}")
        slot.rests_until = now + min(busy_s, MAX_REST_S)
        return Notice(f"Discarded a round on {slot.device.name} of {slot.device.host}: {why}.")

    def _grant(self, now: float) -> Iterator[Start | Dismiss]:
        free = {name: slot for name, slot in self._fleet.idle.items() if slot.rests_until <= now}
        tasks, self._waiting = self._waiting, []
        for task in tasks:
            yield from self._place(task, free, now)
        for worker in self._blame.suspects(self._waiting):
            free.pop(worker, None)
        spent: set[Offer] = set()
        for slot in list(free.values()):
            offer = self._fleet.offer(slot)
            while slot.worker in free and offer not in spent:
                before = len(free)
                if new := self._source.next_task(offer, now, self._deadline - now):
                    yield from self._place(new, free, now)
                if len(free) == before:
                    spent.add(offer)
        for slot in list(self._fleet.idle.values()):
            if not self._source.needs(self._fleet.offer(slot)):
                self._fleet.remove(slot.worker)
                yield Dismiss(slot.worker)

    def _place(self, task: Task, free: dict[str, Slot], now: float) -> Iterator[Start]:
        """Lease all that the task claims, or keep from later tasks what is free of it so far."""
        welcome = self._blame.preference(task, self._fleet.suitable(task.claims[0]))
        chosen = self._fleet.choose(task, free, welcome)
        if chosen is None or now + task.expected_s > self._deadline:
            self._source.give_back(task, now)
            return
        ready = all(slot.worker in free for slot in chosen) and self._fleet.can_start(task, chosen)
        for slot in chosen:
            free.pop(slot.worker, None)
        if not ready:
            self._waiting.append(task)
            return
        lease = Lease(task, tuple(slot.worker for slot in chosen), now)
        self._leases[lease] = None
        self._fleet.occupy(lease)
        yield Start(lease)
