"""Which points of a grid have no row. Neither an export nor a result shows an untried point."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from orchestrator.analysis.selection import SelectedRows
from orchestrator.analysis.study import Shape
from orchestrator.kinds import kind_of
from orchestrator.rows.grouping import Run, by_run
from orchestrator.rows.points import auto_axes_of, model_axes_of
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import Row
from orchestrator.spec.point import canonical_json, point_id, requested_axes
from orchestrator.spec.selector import any_selects
from orchestrator.spec.sweep import Sweep
from workers.frameworks import FRAMEWORKS
from workers.workload import SETTINGS

_SAME_ON_EVERY_DEVICE = [name for name in SETTINGS if not AXES[name].device_types]

_Runs = dict[Run, list[Row]]


class _Entry(NamedTuple):
    run: Run
    environment: str | None
    point: tuple[float | None, ...]  # a shape's sizes, then the batch asked for


class Gap(NamedTuple):
    present: int
    total: int
    inferred: bool  # from the rows' values, since there is no sweep file


def gaps_in_imports(runs: _Runs, sweeps: Mapping[str, Sweep]) -> dict[Run, Gap]:
    """Return the runs that were wholly imported and lack a point."""
    imported: dict[str, _Runs] = defaultdict(dict)
    for run, rows in runs.items():
        if all(row["origin"] == "imported" and not kind_of(row) for row in rows):
            imported[run.sweep][run] = rows
    gaps: dict[Run, Gap] = {}
    for name, own in imported.items():
        if name not in sweeps:
            gaps.update(_in_inferred_grid(own))
        elif not (sweeps[name].search or sweeps[name].kind):
            gaps.update(_in_grid(own, sweeps[name]))
    return {run: gap for run, gap in gaps.items() if gap.present < gap.total}


def count_unmeasured(side: SelectedRows, sweep: Sweep, every_row: Sequence[Row]) -> int:
    """Count the selected points of a sweep that have no row.

    Two launches that were cut short lack the same points, so neither side's rows show them.
    """
    if sweep.search or sweep.kind:
        return 0
    measured = {(row["label"], row["device"], row["point_id"]) for row in every_row}
    # An environment is one framework's.
    frameworks = side.values("framework") if side.selection.reaches_back else FRAMEWORKS
    of_other_models: Row = {axis.lower(): None for axis, _ in sweep.grid.model_axis_values()}
    runs = by_run(side.rows)
    count = 0
    for point, devices in sweep.grid.iter_points():
        id_ = point_id(point)
        axes = of_other_models | {axis.lower(): value for axis, value in point.axes().items()}
        request = canonical_json(requested_axes(point))
        axes |= {"batch_requested": point.batch, "point_id": id_, "requested_axes": request}
        if point.framework in frameworks and side.selection.admits(axes):
            count += sum(
                (run.label, run.device, id_) not in measured
                and any_selects(devices, run.device, rows[0]["device_type"])
                for run, rows in runs.items()
            )
    return count


def _in_grid(runs: _Runs, sweep: Sweep) -> Iterator[tuple[Run, Gap]]:
    selectors = sweep.selectors_by_id()
    for run, rows in runs.items():
        device = run.device, rows[0]["device_type"]
        asked = {id_ for id_, wanted in selectors.items() if any_selects(wanted, *device)}
        yield run, Gap(len(asked & {row["point_id"] for row in rows}), len(asked), inferred=False)


def _in_inferred_grid(runs: _Runs) -> Iterator[tuple[Run, Gap]]:
    """Take each series for a grid of the values that it has in any of the sweep's runs."""
    by_series: dict[Hashable, list[_Entry]] = defaultdict(list)
    for run, rows in runs.items():
        for row in rows:
            shape = Shape(row["model"], model_axes_of(row))
            sizes = shape.sizes
            asked = ChainMap(auto_axes_of(row), row)
            series = shape.variant, *sizes, *(asked[name] for name in _SAME_ON_EVERY_DEVICE)
            point = *sizes.values(), row["batch_requested"]
            by_series[series].append(_Entry(run, row["environment"], point))
    present, total = Counter[Run](), Counter[Run]()
    for entries in by_series.values():
        counts = Counter(run for run, _ in {(entry.run, entry.point) for entry in entries})
        present.update(counts)
        size = _grid_size(entries)
        total.update(dict.fromkeys(counts, size) if size else counts)
    return ((run, Gap(present[run], total[run], inferred=True)) for run in runs)


def _grid_size(entries: Sequence[_Entry]) -> int | None:
    """Return None for a list of workloads, such as a published table with a batch for each."""
    axes = zip(*(entry.point for entry in entries), strict=True)
    *sizes, batches = (len(set(values)) for values in axes)
    shapes = {(entry.run, entry.environment, entry.point[:-1]) for entry in entries}
    sweeps_batch = len(shapes) < len(set(entries))
    crosses_sizes = batches == 1 and sum(count > 1 for count in sizes) > 1
    return prod(sizes) * batches if sweeps_batch or crosses_sizes else None
