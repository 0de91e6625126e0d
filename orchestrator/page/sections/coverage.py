"""How much was measured, and what became of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from orchestrator.analysis.study import Study
from orchestrator.page.charts import Axis, bars
from orchestrator.page.parts import Section, Table, View
from orchestrator.page.wording import run_name
from orchestrator.rows.aggregate import FEWEST_ROUNDS
from orchestrator.rows.grouping import Run, by_run
from orchestrator.spec.point import point_id
from orchestrator.spec.selector import any_selects
from orchestrator.spec.sweep import Sweep
from orchestrator.store.sweeps import Status
from orchestrator.units import counted

_COLOURS = {
    "ok": "#0f766e",
    "does_not_fit": "#d97706",
    "too_slow": "#7c3aed",
    "timeout": "#be185d",
    "unsupported": "#64748b",
    "error": "#dc2626",
    "infeasible": "#a16207",
    "pending": "#d9dee5",
}


def basis(study: Study, launched: Sequence[Status], sweeps: Mapping[str, Sweep]) -> Iterator[str]:
    """How much the findings rest on."""
    yield _amount(study)
    if study.passed_over:
        yield (
            f"It leaves out {counted(study.passed_over, 'other measurement')} of the same "
            "workloads in other sweeps; `orchestrate compare` sets those side by side."
        )
    yield from (_progress(each, sweeps[each.sweep]) for each in launched)
    gaps = list(_gaps_in_imports(study, sweeps))
    yield from gaps
    if gaps or any(each.pending and not sweeps[each.sweep].search for each in launched):
        yield "An unfinished sweep leans toward its cheap points."
    rounds = [each.row["rounds"] or 0 for each in study.measurements]
    if few := sum(0 < count < FEWEST_ROUNDS for count in rounds):
        which = "The" if few == len(rounds) else f"{few:,} of the"
        yield f"{which} measurements have under three rounds, so small differences may be noise."


def _amount(study: Study) -> str:
    measured = len(study.measurements)
    imported = sum(each.row["origin"] == "imported" for each in study.measurements)
    solved = sum(row["status"] == "ok" for row in study.scenarios)
    parts = []
    if measured or not solved:
        origin = f" ({'all' if imported == measured else f'{imported:,}'} imported)"
        parts.append(counted(measured, "measurement") + (origin if imported else ""))
    if solved:
        parts.append(counted(solved, "solved scenario"))
    return f"This rests on {' and '.join(parts)}."


def _progress(status: Status, sweep: Sweep) -> str:
    name, total, ran = status.sweep, status.total, status.statuses["ok"]
    done = f"{total - status.pending:,} of {counted(total, 'trial' if sweep.search else 'point')}"
    if sweep.search:
        grid = counted(len(sweep.grid.points()), "point")
        return f"{name} has done {done} in a grid of {grid}; they lean toward its objective."
    settled = f"{name} has settled {done}; {ran:,} ran ({100 * ran / max(1, total):.3g}%)."
    return f"{settled} {status.outdated_note}" if status.outdated else settled


def _gaps_in_imports(study: Study, sweeps: Mapping[str, Sweep]) -> Iterator[str]:
    """An export does not say whether its sweep was finished, but the sweep file does."""

    @cache  # several devices' rows usually share one grid
    def selectors_by_id(name: str) -> dict[str, frozenset[str]]:
        return {point_id(point): wanted for point, wanted in sweeps[name].grid.points().items()}

    for run, rows in by_run(study.rows).items():
        sweep, measured = sweeps.get(run.sweep), any(row["origin"] == "measured" for row in rows)
        if measured or sweep is None or sweep.search or sweep.scenarios:
            continue
        asked = {
            id_
            for id_, selectors in selectors_by_id(run.sweep).items()
            if any_selects(selectors, run.device, rows[0]["device_type"])
        }
        if (present := len(asked & {row["point_id"] for row in rows})) < len(asked):
            share = f"{present:,} of {counted(len(asked), 'point')}"
            yield f"The imported rows of {run_name(*run)} cover {share}."


def coverage(study: Study, statuses: Sequence[Status]) -> Section:
    counts = {run: Counter(x["status"] for x in rows) for run, rows in by_run(study.rows).items()}
    for status in statuses:
        for device, tally in status.devices.items():
            if tally.pending:  # its rows may include outdated ones, which are pending too
                run = Run(status.sweep, status.label, device)
                counts[run] = Counter(tally.statuses | {"pending": tally.pending})
    errors = Counter(row["detail"] or "no detail" for row in study.rows if row["status"] == "error")
    findings = [
        f"{counted(errors.total(), 'point')} ended in an error, most often: {detail}"
        for detail, _ in errors.most_common(1)
    ]
    numbers = [run._asdict() | {"statuses": dict(each)} for run, each in counts.items()]
    views = [_view({run_name(*run): each for run, each in counts.items()})] if counts else []
    return Section("coverage", views, findings, numbers)


def _view(counts: Mapping[str, Counter[str]]) -> View:
    present = [status for status in _COLOURS if any(each[status] for each in counts.values())]
    groups = {
        status: {name: each[status] / each.total() for name, each in counts.items()}
        for status in present
    }
    figure = bars(groups, Axis("share of the points", "share"), stacked=True, colours=_COLOURS)
    lines = [[name, *(f"{each[status]:,}" for status in present)] for name, each in counts.items()]
    return View("every sweep", figure, Table(["sweep and device", *present], lines))
