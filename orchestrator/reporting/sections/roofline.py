"""The rate against the work done for each byte, under the device's two limits."""

from functools import partial
from operator import attrgetter

from orchestrator.analysis.study import Measurement, Study
from orchestrator.reporting.charts import ChartAxis, Dot, sampling_note, scatter
from orchestrator.reporting.parts import LazyViews, Section, View
from orchestrator.rows.grouping import grouped
from orchestrator.rows.rates import peak_precision
from orchestrator.spec.columns import Row
from orchestrator.units import format_flops, format_number

_OF_ONE_ROOF = ("device", "precision", "threads", "chips")  # what decides the peak
_INTENSITY = ChartAxis("FLOPs for each byte moved (modelled)", log=True)
_RATE = ChartAxis("FLOP/s", "count", log=True)


def roofline_section(study: Study) -> Section:
    rated = (measured for measured in study.having("flops") if measured.row["bytes_moved"])
    of_setup = attrgetter(*(f"setup.{field}" for field in _OF_ONE_ROOF))
    roofs = grouped(rated, lambda measured: (of_setup(measured), peak_precision(measured.row)))
    fullest_first = sorted(roofs.values(), key=len, reverse=True)
    return Section("roofline", LazyViews(fullest_first, partial(_view, study)))


def _view(study: Study, members: list[Measurement]) -> View:
    groups = {
        f"{model} in {study.name(setup, without=_OF_ONE_ROOF)}": list(map(_dot, alike))
        for (model, setup), alike in grouped(members, attrgetter("shape.model", "setup")).items()
    }
    figure = scatter(groups, _INTENSITY, _RATE, _roof([member.row for member in members]))
    name = members[0].setup.name({"device", "precision", *study.varying} & set(_OF_ONE_ROOF))
    if (multiplied_in := peak_precision(members[0].row)) != members[0].setup.precision:
        name += f", multiplied in {multiplied_in}"
    return View(name, figure, note=sampling_note(len(members)))


def _dot(measured: Measurement) -> Dot:
    return Dot(_intensity(measured.row), measured.row["flops_per_s"], measured)


def _intensity(row: Row) -> float:
    return float(row["flops"] / row["bytes_moved"])


def _roof(rows: list[Row]) -> dict[str, list[tuple[float, float]]]:
    row = max(rows, key=lambda row: row["peak_flops_per_s"] or 0)
    if not (peak := row["peak_flops_per_s"]):
        return {}
    least, most = min(map(_intensity, rows)) / 2, max(map(_intensity, rows)) * 2
    name = f"peak: {format_flops(peak)}/s"
    if not row["bandwidth_utilization"]:
        return {name: [(least, peak), (most, peak)]}
    bandwidth = 1000 * row["bytes_moved"] / row["step_ms"] / row["bandwidth_utilization"]
    corners = least, min(most, max(least, peak / bandwidth)), most
    name += f", {format_number(bandwidth / 1e9)} GB/s"
    return {name: [(corner, min(peak, corner * bandwidth)) for corner in corners]}
