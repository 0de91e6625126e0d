"""How much of each device is used: by batch and width, and over all points."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import filterfalse
from operator import attrgetter

from orchestrator.analysis.heat import Cell, HeatMap, heat_maps
from orchestrator.analysis.study import Measurement, Study
from orchestrator.reporting.charts import ChartAxis, boxes, heat
from orchestrator.reporting.parts import LazyViews, Section, View
from orchestrator.reporting.wording import COLUMN_TITLES, series_name
from orchestrator.rows.grouping import grouped
from orchestrator.spec.sweep import Sweep
from orchestrator.units import counted, format_flops, format_number, format_share

_UTILIZATION = "flops_utilization"
_BANDWIDTH = "bandwidth_utilization"
_MARKS = {"does_not_fit": "no fit", "too_slow": "slow", "unsupported": "n/a"}
_FEWEST_IN_A_BOX = 5
_MOST_BOXES = 40
_OF_MEDIANS = (
    "Each cell is the median of whatever ran on the other axes, so cells differ in more than "
    "batch and width."
)


def heat_section(study: Study, sweeps: Iterable[Sweep]) -> Section:
    findings = []
    computing = filterfalse(_decodes, study.having("flops_per_s"))
    for device, members in grouped(computing, attrgetter("setup.device")).items():
        by_fault = grouped(members, _is_over_the_peak)
        if possible := by_fault.get(False):
            findings.append(_best_rate(study, possible))
        if over := by_fault.get(True):
            findings.append(
                f"{device} is over its peak in {counted(len(over), 'measurement')}, such as "
                f"{over[0]}. The FLOPs, time or precision must be wrong there."
            )
    decoding = filter(_decodes, study.having("bytes_moved"))
    for members in grouped(decoding, attrgetter("setup.device")).values():
        findings.append(_best_bandwidth(study, members))
    views = LazyViews(list(heat_maps(study, sweeps)), partial(_view, study))
    return Section("heat_maps", views, findings)


def spread_section(study: Study) -> Section:
    computing = list(filterfalse(_decodes, study.having(_UTILIZATION)))
    decoding = list(filter(_decodes, study.having(_BANDWIDTH)))
    views = _spreads(study, computing, _UTILIZATION, "every setup")
    return Section("utilization_spread", views + _spreads(study, decoding, _BANDWIDTH, "decode"))


def _spreads(study: Study, measurements: list[Measurement], column: str, title: str) -> list[View]:
    fields = {"device", "framework", *study.varying}
    by_model = grouped(measurements, attrgetter("shape.model", "setup"))
    groups: dict[str, list[float]] = defaultdict(list)
    for (model, setup), members in by_model.items():
        name = model if len(members) >= _FEWEST_IN_A_BOX else "models with few points"
        box = groups[f"{name} on {setup.name(fields)}"]
        box += [member.row[column] for member in members]
    shares = sorted((name, box) for name, box in groups.items() if len(box) >= _FEWEST_IN_A_BOX)
    axis, views = ChartAxis(COLUMN_TITLES[column], "share"), []
    for start in range(0, len(shares), _MOST_BOXES):
        name = f"from {shares[start][0]}" if len(shares) > _MOST_BOXES else title
        views.append(View(name, boxes(dict(shares[start : start + _MOST_BOXES]), axis)))
    return views


def _decodes(measured: Measurement) -> bool:
    """Memory bounds such a step, so its bandwidth tells more than its FLOPs do."""
    return bool(measured.setup.mode == "decode")


def _is_over_the_peak(measured: Measurement) -> bool:
    """A measured peak is only the best rate seen so far, which a step may beat."""
    return measured.row["peak_source"] != "measured" and (measured.row[_UTILIZATION] or 0) > 1


def _best_rate(study: Study, measurements: list[Measurement]) -> str:
    best = max(measurements, key=lambda measured: measured.row["flops_per_s"])
    row, setup = best.row, study.name(best.setup, without=["device"])
    rate = f"{format_flops(row['flops_per_s'])}/s"
    if share := row[_UTILIZATION]:
        rate += f", {format_share(share)} of its {row['peak_source'] or 'given'} peak"
    return f"{row['device']} reached {rate}, on {best} in {setup}."


def _best_bandwidth(study: Study, measurements: list[Measurement]) -> str:
    def gigabytes_per_s(measured: Measurement) -> float:
        return float(measured.row["bytes_moved"] / measured.row["step_ms"] / 1e6)

    best = max(measurements, key=gigabytes_per_s)
    rate = f"{format_number(gigabytes_per_s(best))} GB/s"
    if share := best.row[_BANDWIDTH]:
        rate += f", {format_share(share)} of its peak bandwidth"
    setup = study.name(best.setup, without=["device", "mode"])
    return f"In decode, {best.setup.device} moved {rate}, on {best} in {setup}."


def _view(study: Study, heat_map: HeatMap) -> View:
    values, refusals = heat_map.values(), heat_map.refusals()
    is_share = heat_map.target in (_UTILIZATION, _BANDWIDTH)

    def text(cell: Cell) -> str:
        if cell not in values:
            status = refusals.get(cell, "")
            return _MARKS.get(status, status)
        if is_share:
            return format_share(values[cell])
        return format_flops(values[cell]).replace(" ", "").removesuffix("FLOP")

    rows = [[(width, batch) for width in heat_map.widths] for batch in heat_map.batches]
    figure = heat(
        (heat_map.axis, heat_map.widths),
        ("batch", heat_map.batches),
        [list(map(values.get, cells)) for cells in rows],
        [list(map(text, cells)) for cells in rows],
        ChartAxis(COLUMN_TITLES[heat_map.target], "share" if is_share else "count"),
    )
    name = series_name(study, heat_map.series)
    if heat_map.fixed is None:
        return View(f"{name}: median over the other axes", figure, note=_OF_MEDIANS)
    fixed = " ".join(f"{axis}={value}" for axis, value in heat_map.fixed)
    return View(f"{name}: {fixed}" if fixed else name, figure)
