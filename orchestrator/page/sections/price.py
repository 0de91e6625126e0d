"""Price for performance."""

from collections.abc import Sequence
from statistics import median

from orchestrator.analysis.speedups import Speedup
from orchestrator.analysis.study import Measurement, Study
from orchestrator.page.charts import Axis, bars
from orchestrator.page.parts import Section, View
from orchestrator.page.sections.speedups import headlines
from orchestrator.page.wording import Rivals, batch_caveat, times
from orchestrator.rows.grouping import grouped
from orchestrator.units import format_number

_VALUE = "examples_per_cost"


def price(study: Study, platforms: Sequence[Speedup]) -> Section:
    priced = (each for each in study.measurements if each.row[_VALUE])
    workloads = list(grouped(priced, lambda each: (each.shape, each.setup.mode)).values())
    workloads.sort(key=lambda members: -len({each.setup for each in members}))
    views = [_view(study, members) for members in workloads]
    told = headlines(study, [each for each in platforms if each.ratios(_VALUE)])
    return Section("price", views, [_sentence(study, each) for each in told])


def _view(study: Study, members: list[Measurement]) -> View:
    fields = {"device", "framework", *study.varying} - {"mode"}
    best: dict[str, Measurement] = {}
    for each in sorted(members, key=lambda each: -each.row[_VALUE]):
        best.setdefault(each.setup.name(fields), each)
    figure = bars(
        {"": {name: each.row[_VALUE] for name, each in best.items()}},
        Axis("examples for one unit of price", "count"),
        texts={name: f"batch {each.batch:,}" for name, each in best.items()},
    )
    return View(f"{members[0].shape}, {members[0].setup.mode}", figure)


def _sentence(study: Study, speedup: Speedup) -> str:
    if median(speedup.ratios(_VALUE)) < 1:
        speedup = speedup.reversed()
    other, base, shared = Rivals.of(study, speedup)
    pair = next(each for each in speedup.pairs if each.ratio(_VALUE))
    prices = f"{_price(pair.other)} and {_price(pair.base)}"
    work = times(speedup.ratios(_VALUE), f"the work of {base}{shared}")
    sentence = f"At hourly prices of {prices}, for the same money {other} does {work}."
    return sentence + batch_caveat(speedup)


def _price(measurement: Measurement) -> str:
    """An imported row has it only in its figures."""
    row = measurement.row
    return format_number(3600 * row["throughput"] / row[_VALUE] / row["chips"])
