"""The revisions of a model: one for each state of the libraries and files that it loads.

Only a run shows what a model loads, so a revision's dependencies grow as its points are measured.
Its facts answer a launch only while every one of those has the value that it had.
The built-in models load only Python and their framework's libraries, and share their revisions.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from orchestrator.records import Dependencies, Environment, Fact, Provenance
from orchestrator.spec.point import digest
from orchestrator.units import abridged
from workers.dependencies import OUTPUT, Dependency
from workers.device_info import Device
from workers.models.method import method_version
from workers.outcomes import Failure
from workers.protocol import ModelCode
from workers.workload import Workload

_BUILT_IN = "every built-in model"  # stored in place of a name
_CHANGES_SHOWN = 3
_NEVER_AGAIN = {"release": "0.1.0"}  # no node has such a dependency


class _Key(NamedTuple):
    environment: Environment
    model: str


class Revisions:
    def __init__(self, code: Mapping[str, ModelCode], facts: Iterable[Fact]) -> None:
        """`facts` are oldest first."""
        self.code = code
        self.notices: list[str] = []  # for the driver to take
        self._devices: list[Device] = []
        self._chosen: dict[_Key, Environment] = {}  # by the environment without a revision
        self._loaded: dict[_Key, dict[str, str]] = {}  # the latest last
        for fact in facts:
            if isinstance(fact, Dependencies) and fact.model in (*code, _BUILT_IN):
                self._add(fact)

    def last_values(self) -> dict[str, str]:
        """Return the dependencies whose present values a device must bring, as last seen."""
        return {name: value for loaded in self._loaded.values() for name, value in loaded.items()}

    def meet(self, devices: Sequence[Device]) -> None:
        self._devices += devices

    def environment(self, device: Device, workload: Workload) -> Environment:
        """Return the workload's, in the revision that this launch measures."""
        key = self._plain(device, workload)
        if key not in self._chosen:
            self._chosen[key] = self._choose(key, workload)
        return self._chosen[key]

    def loaded(self, environment: Environment, model: str) -> Mapping[str, str] | None:
        return self._loaded.get(self._key(environment, model))

    def conflict(
        self, device: Device, workload: Workload, loaded: Mapping[str, str]
    ) -> Failure | None:
        """Return why a run that loaded these cannot stand beside the model's other runs."""
        known = self.loaded(self.environment(device, workload), workload.model) or {}
        if not (changes := _changes(known, {**known, **loaded})):
            return None
        why = f"{workload.model} loaded other things than in earlier rounds ({_describe(changes)})"
        # Other software is the node's fault, and another file the model's alone.
        only_files = all(Dependency.parse(name).kind == "file" for name in changes)
        return Failure("error" if only_files else "unavailable", f"{why}; launch again")

    def learn(
        self, environment: Environment, model: str, provenance: Provenance
    ) -> list[Dependencies]:
        """Return a fact of the dependencies that the stamp is the first to show, if it has any."""
        known = self.loaded(environment, model) or {}
        new = {
            name: value
            for name, value in provenance.dependencies.items()
            if name not in known or value == OUTPUT != known[name]
        }
        if not new:
            return []
        self._add(fact := Dependencies(*self._key(environment, model), new, provenance))
        return [fact]

    def retire(
        self, device: Device, workload: Workload, provenance: Provenance
    ) -> list[Dependencies]:
        """End a revision whose stored rounds cannot be repeated, and begin another."""
        key, old = self._plain(device, workload), self.environment(device, workload)
        facts = self.learn(old, key.model, replace(provenance, dependencies=_NEVER_AGAIN))
        self._chosen[key] = replace(old, revision=digest([old.id, provenance.dependencies]))
        return facts + self.learn(self._chosen[key], key.model, provenance)

    def _add(self, fact: Dependencies) -> None:
        key = _Key(fact.environment, fact.model)
        self._loaded[key] = self._loaded.pop(key, {}) | dict(fact.loaded)

    def _plain(self, device: Device, workload: Workload) -> _Key:
        code, version = self.code.get(workload.model), method_version(workload, device.type)
        return self._key(Environment.of(device, workload.framework, code, version), workload.model)

    def _key(self, environment: Environment, model: str) -> _Key:
        return _Key(environment, model if model in self.code else _BUILT_IN)

    def _choose(self, key: _Key, workload: Workload) -> Environment:
        stored = {
            environment: loaded
            for (environment, model), loaded in reversed(self._loaded.items())
            if (replace(environment, revision=None), model) == key
        }
        nodes = [node.dependencies for node in self._devices if self._plain(node, workload) == key]
        if not (stored and nodes):
            return key.environment
        for environment, loaded in stored.items():
            if any(not _changes(loaded, values) for values in nodes):
                return environment
        changes = _describe(_changes(next(iter(stored.values())), nodes[0]))
        notice = f"Measuring {key.model} again in {workload.framework} ({changes})."
        if notice not in self.notices:
            self.notices.append(notice)
        present = {name: nodes[0].get(name) for loaded in stored.values() for name in loaded}
        return replace(key.environment, revision=digest([len(stored), present]))


def _changes(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    return {
        name: f"{value} → {now.get(name)}"
        for name, value in before.items()
        if now.get(name) != value and OUTPUT not in (value, now.get(name))
    }


def _describe(changes: Mapping[str, str]) -> str:
    lines = [f"{name}: {change}" for name, change in changes.items()]
    return "; ".join(abridged(lines, _CHANGES_SHOWN))
