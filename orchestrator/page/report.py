"""Which sections a report has, and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

from orchestrator.analysis import speedups
from orchestrator.analysis.heat import GridValues
from orchestrator.analysis.study import Study
from orchestrator.page.parts import Section
from orchestrator.page.sections import (
    coverage,
    offloading,
    price,
    roofline,
    scaling,
    searches,
    step,
    utilization,
    weights,
)
from orchestrator.page.sections import speedups as speedup_sections
from orchestrator.spec.columns import Row
from orchestrator.spec.sweep import Sweep
from orchestrator.store.sweeps import Status
from workers.protocol import MAX

_IN_JSON = ("coverage", "regression", "platforms", "software", "scaling", "search")


@dataclass(frozen=True)
class Report:
    title: str
    basis: list[str]  # how much the findings rest on
    findings: list[str]
    sections: list[Section] = field(repr=False)
    rows: Sequence[Row] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """As `report --json` prints it."""
        numbers = {each.key: each.numbers for each in self.sections if each.key in _IN_JSON}
        return {"title": self.title, "basis": self.basis, "findings": self.findings, **numbers}


def build_report(
    study: Study, statuses: Sequence[Status], sweeps: Mapping[str, Sweep], launched: Sequence[str]
) -> Report:
    """`sweeps` are those whose file is at hand or stored."""
    platforms = speedups.platforms(study, _ceilings(study, sweeps))
    searched = {name: each.search for name, each in sweeps.items() if each.search}
    sections = [
        searches.searches(study, searched),
        speedup_sections.platforms(study, platforms),
        price.price(study, platforms),
        speedup_sections.software(study, speedups.software(study)),
        utilization.by_batch_and_width(study, _grid_values(sweeps)),
        utilization.spread_over_points(study),
        weights.weights(study, searched),
        roofline.roofline(study),
        step.forward_and_backward(study),
        step.breakdown(study),
        step.infeed(study),
        scaling.scaling(study),
        offloading.gains(study),
        offloading.splits(study),
        coverage.coverage(study, statuses),
    ]
    title = ", ".join(each.sweep for each in statuses)
    findings = [finding for section in sections for finding in section.findings]
    return Report(
        title,
        list(coverage.basis(study, [each for each in statuses if each.sweep in launched], sweeps)),
        findings,
        sections,
        study.rows,
    )


def _ceilings(study: Study, sweeps: Mapping[str, Sweep]) -> speedups.Ceilings:
    asked = [(row["sweep"], row["model"], row["batch_requested"] or inf) for row in study.rows]
    for name, sweep in sweeps.items():
        asked += [
            (name, model, inf if MAX in values else max(values))
            for model, axis, values in sweep.grid.values()
            if axis == "batch"
        ]
    return {(sweep, model): batch for sweep, model, batch in sorted(set(asked))}


def _grid_values(sweeps: Mapping[str, Sweep]) -> GridValues:
    """So that a value with no row yet shows as a gap."""
    found: dict[tuple[str, str], set[float]] = {}
    for sweep in (each for each in sweeps.values() if not each.scenarios):
        for model, axis, values in sweep.grid.values():
            found.setdefault((model, axis), set()).update(
                x for x in values if type(x) in (int, float)
            )
    return found
