"""Price for performance. The findings and the charts use the pairs of the devices' speedups."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter

from orchestrator.analysis.pairing import Speedup, best_batch
from orchestrator.analysis.study import Measurement, Study
from orchestrator.reporting.charts import ChartAxis, bars
from orchestrator.reporting.parts import LazyViews, Section, View
from orchestrator.reporting.sections.speedups import headlines
from orchestrator.reporting.wording import Rivals, predicate, speedup_fields
from orchestrator.rows.grouping import grouped
from orchestrator.spec.prices import price_problems
from orchestrator.spec.sweep import Sweep
from orchestrator.units import format_number
from workers.workload import CACHE_MODES

_VALUE = "examples_per_cost"
_COST = "cost_per_million_tokens"
_MOST_TOKEN_FINDINGS = 4
_OF_UNEVEN_BARS = "These batches differ, and a setup may not have measured its best yet."


def price_section(study: Study, platforms: list[Speedup], sweeps: Mapping[str, Sweep]) -> Section:
    priced = [speedup.winner_second(_VALUE) for speedup in platforms if speedup.ratios(_VALUE)]
    findings = [_sentence(Rivals(study, speedup)) for speedup in headlines(study, priced)]
    findings += _cheapest_tokens(study)[:_MOST_TOKEN_FINDINGS]
    if problems := " ".join(dict.fromkeys(_problems(study, sweeps))):
        findings.append(problems)
    numbers = [speedup_fields(speedup, _VALUE) | _prices(speedup) for speedup in priced]
    return Section("price", _views(study, priced), findings, numbers)


def _cheapest_tokens(study: Study) -> list[str]:
    """Tell of each model's most measured shape. A smaller shape's token would always win."""
    generating = (member for member in study.having(_COST) if member.setup.mode in CACHE_MODES)
    sentences = []
    by_model = grouped(generating, attrgetter("shape.model")).values()
    for of_model in sorted(by_model, key=len, reverse=True):
        of_shape = max(grouped(of_model, attrgetter("shape")).values(), key=len)
        for mode, members in grouped(of_shape, attrgetter("setup.mode")).items():
            best = min(members, key=lambda member: member.row[_COST])
            cost, step_ms = map(format_number, (best.row[_COST], best.row["step_ms"]))
            setup = best.setup.name({"device", "framework", *study.varying} - {"mode"})
            sentences.append(
                f"In {mode} of {best.shape}, the cheapest million tokens measured cost {cost}: "
                f"on {setup}, at batch {best.batch:,} and {step_ms} ms a step."
            )
    return sentences


def _problems(study: Study, sweeps: Mapping[str, Sweep]) -> Iterator[str]:
    """Sweeps with the same prices are taken together, since each may have run on one device."""
    tables = {name: frozenset(sweep.settings.prices.items()) for name, sweep in sweeps.items()}
    for table, rows in grouped(study.rows, lambda row: tables.get(row["sweep"])).items():
        devices = {row["device"]: row["device_type"] for row in rows}
        yield from price_problems(dict(sorted(table or ())), devices)
    priced = {row["device"] for row in study.rows if row[_VALUE]}
    for row in (measured.row for measured in study.measurements):
        if priced and row["device"] not in priced and not tables.get(row["sweep"]):
            yield f"{row['device']} has no price, because its sweep has no `prices`."


def _views(study: Study, speedups: Sequence[Speedup]) -> LazyViews:
    """A setup is drawn at each batch that a speedup uses, or else at its best."""
    paired = {measured for speedup in speedups for pair in speedup.pairs for measured in pair}
    workloads: dict[object, list[Measurement]] = defaultdict(list)
    for group in study.groups:
        if priced := [measured for measured in group.ran.values() if measured.row[_VALUE]]:
            drawn = [measured for measured in priced if measured in paired] or [best_batch(priced)]
            workloads[group.shape, group.setup.mode] += drawn
    fullest_first = sorted(workloads.values(), key=len, reverse=True)
    return LazyViews(fullest_first, partial(_view, study, paired))


def _view(study: Study, paired: set[Measurement], members: list[Measurement]) -> View:
    shape, mode = members[0].shape, members[0].setup.mode
    fields = {"device", "framework", *study.varying} - {"mode"}
    bars_of_setup = Counter(member.setup for member in members)
    column, axis = _VALUE, ChartAxis("examples for one unit of price", "count")
    if all(member.row[_COST] for member in members):
        column, axis = _COST, ChartAxis("price of a million tokens")
    values, texts = {}, {}
    for member in sorted(members, key=lambda member: -member.row[_VALUE]):
        name, batch = member.setup.name(fields), f"batch {member.batch:,}"
        if bars_of_setup[member.setup] > 1:
            name += f", {batch}"
        values[name], texts[name] = member.row[column], batch
    for setup in study.setups:
        group = study.shapes[setup].get(shape)
        if setup.mode == mode and group and not group.ran:
            smallest, status = group.first_refusal
            # Plotly draws no text on an empty bar, so the reason goes into its name.
            values[f"{setup.name(fields)}: {predicate(status)} at batch {smallest:,}"] = 0
    figure = bars({"": values}, axis, texts=texts)
    settled = all(member in paired or study.has_every_batch(member) for member in members)
    uneven = not settled and len({member.batch for member in members}) > 1
    return View(f"{shape}, {mode}", figure, note=_OF_UNEVEN_BARS if uneven else "")


def _sentence(rivals: Rivals) -> str:
    base, other = map(format_number, _prices(rivals.speedup).values())
    claim = rivals.claim("does", "the work of", _VALUE)
    return rivals.with_caveats(
        f"At hourly prices of {other} and {base}, for the same money {claim}"
    )


def _prices(speedup: Speedup) -> dict[str, float]:
    """Work the hourly prices back from the figures, which is where an imported row has them."""
    rows = (side.row for side in next(pair for pair in speedup.pairs if pair.ratio(_VALUE)))
    base, other = (3600 * row["throughput"] / row[_VALUE] / row["chips"] for row in rows)
    return {"base_price": float(f"{base:.9g}"), "other_price": float(f"{other:.9g}")}
