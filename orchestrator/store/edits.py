"""How far a sweep has come whose file, or whose model, was edited after its last launch."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

from sqlalchemy import Connection, select

from orchestrator.spec.selector import any_selects, selects
from orchestrator.spec.sweep import Sweep
from orchestrator.store.schema import answers
from orchestrator.store.status import Status, Tally
from orchestrator.store.sweeps import load_sweep


def as_edited(connection: Connection, status: Status, sweep: Sweep) -> Status:
    """A point counts as done if it has a row, and the edit changed nothing that this rests on."""
    launched = load_sweep(connection, sweep.name)[0]
    settled = select(answers).filter_by(sweep=sweep.name, label=status.label, standing="settled")
    stale = sweep.outdated_models(launched)
    loads = settled.with_only_columns(answers.c.model, answers.c.dependencies).distinct()
    has_own_files = bool(sweep.grid.model_code())  # built-in models read none
    for model, text in connection.execute(loads) if has_own_files else ():
        loaded = json.loads(text or "{}")
        if not sweep.file_values(loaded).items() <= loaded.items():
            stale.add(model)
    edited = bool(stale) or (launched.content, launched.files) != (sweep.content, sweep.files)
    if not edited and not sweep.kind_points:  # a kind's presets may change with a release
        return status

    wanted = sweep.selectors_by_id()
    done: defaultdict[str, Counter[str]] = defaultdict(Counter)
    types: dict[str, str | None] = {}
    outdated = 0
    columns = (answers.c[name] for name in ("device", "device_type", "point_id", "model", "status"))
    for device, device_type, id_, model, outcome in connection.execute(
        settled.with_only_columns(*columns)
    ):
        types[device] = device_type
        if any_selects(wanted.get(id_, ()), device, device_type):
            done[device][outcome] += model not in stale
            outdated += model in stale

    totals: Counter[str] = Counter()
    for selectors, points in Counter(wanted.values()).items():
        known = [name for name in types if any_selects(selectors, name, types[name])]
        unmet = [
            selector
            for selector in selectors
            if not any(selects(selector, name, types[name]) for name in known)
        ]
        totals.update(dict.fromkeys(known + unmet, points))
    devices = {
        name: Tally.of(max(sweep.limited(points), done[name].total()), done[name])
        for name, points in sorted(totals.items())
    }
    whole = Tally.of(sum(tally.total for tally in devices.values()), sum(done.values(), Counter()))
    if not edited and whole.pending <= status.pending:
        return status
    return replace(status, **vars(whole), devices=devices, outdated=outdated, edited=edited)
