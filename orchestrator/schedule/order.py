"""Which workload a device measures next, so that a sweep is useful whenever it stops.

- Most of the time goes to cheap workloads whose axis values have been seen least.
- Each is followed by its twins in the other frameworks, so that they can be compared.
- A fifth of the time goes to uniform draws, so that the costly part of the grid is sampled too.
- A workload is started only if all of its rounds can end in time. They lie a gap apart even if the
  device must idle: back to back they would share one state of the machine, and agree too well.
"""

import random
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orchestrator.schedule.cost import Features, Series, SeriesCost, features_of, series_of
from orchestrator.schedule.tasks import Offer
from workers.protocol import FRAMEWORKS, AxisValue, Workload

UNIFORM_SHARE = 0.2
_CANDIDATES = 200
_CAUTION = 1.25  # on predictions, against the time that is left
_LATENESS_S = 1.0  # with which an idle worker may ask again


class _Entry(NamedTuple):
    workload: Workload
    features: Features
    rounds: int
    least_s: float  # for a round, where a measured batch of its family tells more than features


class _Bag:
    """The unstarted workloads of one series. Adding, removing and drawing take constant time."""

    def __init__(self, cost: SeriesCost) -> None:
        self.cost = cost
        self.entries: list[_Entry] = []
        self.positions: dict[Workload, int] = {}
        self.total_features = np.zeros(1)
        self.total_least_s = 0.0

    def add(self, entry: _Entry) -> None:
        self.positions[entry.workload] = len(self.entries)
        self.entries.append(entry)
        self.total_features = self.total_features + np.multiply(entry.features, float(entry.rounds))
        self.total_least_s += entry.rounds * entry.least_s

    def discard(self, workload: Workload) -> None:
        if workload not in self.positions:
            return
        position = self.positions[workload]
        entry = self.entries[position]
        self.entries[position] = last = self.entries[-1]
        self.positions[last.workload] = position
        del self.entries[-1], self.positions[workload]
        self.total_features -= np.multiply(entry.features, float(entry.rounds))
        self.total_least_s -= entry.rounds * entry.least_s

    def seconds(self, entry: _Entry) -> float:
        return entry.rounds * max(entry.least_s, self.cost.seconds(entry.features))

    def total_seconds(self) -> float:
        return max(self.total_least_s, self.cost.seconds(self.total_features.tolist()))


class _Started(NamedTuple):
    due: float
    rounds: int  # that are missing
    seconds: float  # for all of them


class Order:
    def __init__(self, time_s: float, gap_s: float, seed: int) -> None:
        self._time_s = time_s
        self._gap_s = gap_s
        self._least_s: dict[Workload, float] = {}
        self._random = random.Random(seed)
        self._offer = Offer("", frozenset(), 0, 1)  # of the worker that is asking
        self._bags: dict[Series, _Bag] = {}
        self._started: dict[Workload, _Started] = {}
        self._started_s = 0.0
        self._soon: deque[Workload] = deque()
        self._seen: Counter[tuple[str, AxisValue]] = Counter()
        self._next_draw: Workload | None = None
        self._drawn: set[Workload] = set()
        self._spent_s = self._spent_on_draws_s = 0.0

    def __contains__(self, workload: Workload) -> bool:
        return workload in self._started or workload in self._bag(workload).positions

    def add(self, workload: Workload, rounds: int, due: float | None, least_s: float) -> None:
        """Ask for more rounds. One that already has some gives the time when the next is due."""
        bag, entry = self._bag(workload), _Entry(workload, features_of(workload), rounds, least_s)
        if least_s:
            self._least_s[workload] = least_s
        if due is None:
            bag.add(entry)
        else:
            self._started[workload] = _Started(due, rounds, bag.seconds(entry))
            self._started_s += bag.seconds(entry)

    def discard(self, workload: Workload) -> None:
        self._bag(workload).discard(workload)
        if workload in self._started:
            self._started_s -= self._started.pop(workload).seconds

    def hurry(self, workload: Workload) -> None:
        self._soon.appendleft(workload)

    def learn(self, workload: Workload, wall_s: float) -> None:
        """Take note of a finished round, of this launch or an earlier one."""
        self._bag(workload).cost.learn(features_of(workload), wall_s)
        self._seen.update(_sizes(workload))

    def charge(self, workload: Workload, wall_s: float) -> None:
        """Count time that this launch spent, whatever came of it."""
        self._spent_s += wall_s
        if workload in self._drawn:
            self._spent_on_draws_s += wall_s

    def round_seconds(self, workload: Workload) -> float:
        predicted_s = self._bag(workload).cost.seconds(features_of(workload))
        return max(predicted_s, self._least_s.get(workload, 0))

    def seconds_needed(self) -> float:
        """Of work, without gaps."""
        bags = [bag for bag in self._bags.values() if bag.entries]
        return self._started_s + sum(map(_Bag.total_seconds, bags))

    def gaps_needed(self) -> int:
        """By the workload that needs the most, roughly."""
        unstarted = (bag.entries[-1].rounds - 1 for bag in self._bags.values() if bag.entries)
        return max([0, *unstarted, *(each.rounds for each in self._started.values())])

    def take(self, offer: Offer, now: float, seconds_left: float) -> Workload | None:
        self._offer = offer
        available_s = seconds_left / _CAUTION
        workload = (
            self._continued(now, available_s)
            or self._new(self._spare_seconds(available_s))
            or next((each for each, due in self._dues(available_s) if due <= now), None)
        )
        if workload:
            self.discard(workload)
        return workload

    def waits(self, offer: Offer, now: float, seconds_left: float) -> bool:
        self._offer = offer
        return any(due > now for _, due in self._dues(seconds_left / _CAUTION))

    def _continued(self, now: float, available_s: float) -> Workload | None:
        for workload, started in self._started.items():
            if started.due > now:
                break
            if self._can_continue(workload, available_s):
                return workload
        return None

    def _dues(self, available_s: float) -> Iterator[tuple[Workload, float]]:
        """When an idle worker takes each next round. A time limit shortens the gaps evenly."""
        spare_s = self._spare_seconds(available_s) - _LATENESS_S
        for workload, started in self._started.items():
            if self._can_continue(workload, available_s):
                yield workload, started.due - max(0, self._gap_s - spare_s / started.rounds)

    def _can_continue(self, workload: Workload, available_s: float) -> bool:
        return self._allowed(workload) and self.round_seconds(workload) <= available_s

    def _spare_seconds(self, available_s: float) -> float:
        owed_s = sum(
            started.seconds
            for workload, started in self._started.items()
            if self.round_seconds(workload) <= available_s
        )
        return available_s - owed_s / self._offer.peers

    def _new(self, spare_s: float) -> Workload | None:
        return self._hurried(spare_s) or self._uniform(spare_s) or self._stratified(spare_s)

    def _hurried(self, available_s: float) -> Workload | None:
        while self._soon:
            workload = self._soon.popleft()
            if self._affordable(workload, available_s):
                return workload
        return None

    def _uniform(self, available_s: float) -> Workload | None:
        """A draw waits until the share has paid for it. Drawing anew would favour cheap ones."""
        share_s = UNIFORM_SHARE * (self._spent_s + available_s) - self._spent_on_draws_s
        ceiling_s = min(available_s, share_s)
        if not (self._next_draw and self._affordable(self._next_draw, ceiling_s)):
            draws = (self._random.choice(bag.entries).workload for bag in self._draw_bags())
            self._next_draw = next((w for w in draws if self._affordable(w, ceiling_s)), None)
        if self._next_draw is None:
            return None
        seconds = self._unstarted_seconds(self._next_draw)
        if self._spent_on_draws_s + seconds > UNIFORM_SHARE * (self._spent_s + seconds):
            return None
        self._drawn.add(self._next_draw)
        return self._next_draw

    def _stratified(self, available_s: float) -> Workload | None:
        for bag in sorted(self._open_bags(), key=self._lottery):
            sample = self._random.sample(bag.entries, min(_CANDIDATES, len(bag.entries)))
            for entries in (sample, bag.entries):  # near the end of the time, few are short enough
                priced = ((bag.seconds(entry), entry.workload) for entry in entries)
                if affordable := [each for each in priced if each[0] <= available_s]:
                    _, best = max(affordable, key=lambda each: self._novelty(each[1]) / each[0])
                    self._soon.extend(_twins(best))
                    return best
        return None

    def _lottery(self, bag: _Bag) -> float:
        """The lowest ticket goes first: a series wins more often the cheaper it is."""
        cheap_s = min(map(bag.seconds, self._random.choices(bag.entries, k=16)))
        return self._random.expovariate(1 / cheap_s)

    def _novelty(self, workload: Workload) -> float:
        return sum(1 / (1 + self._seen[size]) for size in _sizes(workload))

    def _draw_bags(self) -> list[_Bag]:
        bags = self._open_bags()
        sizes = [len(bag.entries) for bag in bags]
        return self._random.choices(bags, sizes, k=_CANDIDATES) if bags else []

    def _open_bags(self) -> list[_Bag]:
        filled = (bag for bag in self._bags.values() if bag.entries)
        return [bag for bag in filled if self._allowed(bag.entries[0].workload)]

    def _allowed(self, workload: Workload) -> bool:
        return self._offer.allows(workload.framework, workload.chips)

    def _affordable(self, workload: Workload, available_s: float) -> bool:
        unstarted = self._allowed(workload) and workload in self._bag(workload).positions
        return unstarted and self._unstarted_seconds(workload) <= available_s

    def _unstarted_seconds(self, workload: Workload) -> float:
        bag = self._bag(workload)
        return bag.seconds(bag.entries[bag.positions[workload]])

    def _bag(self, workload: Workload) -> _Bag:
        series = series_of(workload)
        if series not in self._bags:
            self._bags[series] = _Bag(SeriesCost(workload, self._time_s))
        return self._bags[series]


def _sizes(workload: Workload) -> tuple[tuple[str, AxisValue], ...]:
    return *workload.model_axes, ("batch", workload.batch)


def _twins(workload: Workload) -> Iterator[Workload]:
    for framework in FRAMEWORKS:
        if framework != workload.framework:
            for compiled in (False, True):
                yield workload._replace(framework=framework, compile=compiled)
