"""The unmeasured points of a grid, from the measured ones of their own series."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from orchestrator.analysis.sizes import Sizes, numeric_axes, would_fit
from orchestrator.analysis.step_model import FEWEST_ROWS, StepModel
from orchestrator.errors import InputError
from orchestrator.records import NO_BATCH_FITS
from orchestrator.rows.grouping import grouped, of_latest_environments
from orchestrator.rows.points import point_of
from orchestrator.spec.columns import Row
from orchestrator.spec.grid import Points
from orchestrator.spec.point import point_id, requested_axes
from orchestrator.spec.selector import any_selects
from orchestrator.spec.values import MAX_POINTS
from orchestrator.units import counted
from workers.workload import MAX, Workload

FIGURES = ("predicted_step_ms", "predicted_low_ms", "predicted_high_ms")


@dataclass(frozen=True)
class SeriesSummary:
    """How many points of one series on one device were measured and predicted, and how well."""

    device: str
    series: str
    measured: int
    median_error: float | None  # cross-validated; None with too few rows to learn from
    unmeasured: int
    predicted: int
    extrapolated: int  # of those
    would_not_fit: int


@dataclass(frozen=True)
class Prediction:
    series: list[SeriesSummary]
    rows: list[Row]


def predict_grid(
    points: Points, rows: Sequence[Row], label: str, limits: Mapping[str, int]
) -> Prediction:
    """`label` is the sweep's last, and `limits` has the memory limit of each device known."""
    prediction = Prediction([], [])
    by_id = {point_id(point): point for point in points}
    for device, own in grouped(rows, lambda row: row["device"]).items():
        labels = grouped(own, lambda row: row["label"])
        current = labels.get(label) or max(labels.values(), key=len)
        if len({row["environment"] for row in current}) > 1:
            current = of_latest_environments(current)
        known = [(by_id.get(row["point_id"]) or point_of(row), row) for row in current]
        by_series = grouped(known, lambda pair: _series_of(pair[0]))
        settled, device_type = {row["point_id"] for row in current}, own[0]["device_type"] or ""
        unmeasured = [
            (point, id_)
            for id_, point in by_id.items()
            if id_ not in settled and any_selects(points[point], device, device_type)
        ]
        for series, wanted in grouped(unmeasured, lambda pair: _series_of(pair[0])).items():
            predictor = _Predictor(by_series.get(series, []), limits.get(device), device_type)
            found = predictor.rows(dict(wanted), device)
            prediction.rows.extend(found)
            prediction.series.append(predictor.summary(series, device, found))
    return prediction


def implied_grid(rows: Sequence[Row]) -> Points:
    """Return every combination of each series' values, for imported rows without a sweep file."""
    points: Points = {}
    pairs = [(point_of(row), row["device"].lower()) for row in rows]
    for series, members in grouped(pairs, lambda pair: _series_of(pair[0])).items():
        axes = [(*point.model_axes, ("batch", point.batch)) for point, _ in members]
        values = [dict.fromkeys(column) for column in zip(*axes, strict=True)]
        if len(points) + math.prod(map(len, values)) > MAX_POINTS:
            raise InputError(f"Its values make more than {MAX_POINTS:,} points; give a sweep file.")
        devices = frozenset(device for _, device in members)
        for *own, (_, batch) in product(*values):
            points[Workload(series.model, tuple(own), batch, *series.settings)] = devices
    return points


def _series_of(point: Workload) -> Workload:
    """Return what points that differ only in size have in common. Infinity stands for any size."""
    sizes = numeric_axes(point)
    axes = [(name, math.inf if name in sizes else value) for name, value in point.model_axes]
    return Workload(point.model, tuple(axes), 0, *point.settings)


class _Predictor:
    """What the rows of one series on one device say about its other points."""

    def __init__(
        self, known: list[tuple[Workload, Row]], limit_bytes: int | None, device_type: str
    ) -> None:
        ok = ((point, row) for point, row in known if row["status"] == "ok")
        # Requests that were capped to one batch count once.
        times = {point.with_batch(row["batch"]): row["step_ms"] for point, row in ok}
        self._ran = list(times)
        self._memory = self._ran, list(_refused(known)), limit_bytes, device_type
        self._model, self._ranges = None, {}
        if len(times) >= FEWEST_ROWS:
            sizes = Sizes.of(self._ran)
            self._model = StepModel(sizes, list(times.values()))
            columns = sizes.axes | sizes.totals
            self._ranges = {name: (values.min(), values.max()) for name, values in columns.items()}
            self._constant = {name for name, values in sizes.axes.items() if np.ptp(values) == 0}

    def rows(self, ids: dict[Workload, str], device: str) -> list[Row]:
        """Return a row for each point. Its `extrapolated` is None where there is no prediction."""
        points = list(ids)
        sizes = Sizes.of(points)
        rows: list[Row] = []
        timed = []
        outlooks = zip(points, would_fit(points, *self._memory), self._outside(sizes), strict=True)
        for point, (fits, refusal), outside in outlooks:
            if point.batch == MAX:
                fits = refusal = None
            row = {"point_id": ids[point], **point.axes(), "batch": point.batch or None}
            row |= {"device": device, **dict.fromkeys(FIGURES), "extrapolated": None, "fits": fits}
            row["detail"] = refusal or self._why_unpredictable(point, outside)
            if not row["detail"]:
                row["extrapolated"] = bool(outside)
                row["detail"] = f"outside the measured {', '.join(outside)}" if outside else None
                timed.append(len(rows))
            rows.append(row)
        if self._model:
            for index, figures in zip(timed, self._model.predict(sizes, timed), strict=True):
                rows[index].update(zip(FIGURES, figures, strict=True))
        return rows

    def summary(self, series: Workload, device: str, rows: list[Row]) -> SeriesSummary:
        hidden = {"model", "framework", *numeric_axes(series)}
        axes = requested_axes(series)
        settings = (f"{name}={axes[name]}" for name in axes if name not in hidden)
        return SeriesSummary(
            device,
            " ".join([series.framework, series.model, *settings]),
            measured=len(self._ran),
            median_error=self._model.median_error if self._model else None,
            unmeasured=len(rows),
            predicted=sum(row["extrapolated"] is not None for row in rows),
            extrapolated=sum(row["extrapolated"] is True for row in rows),
            would_not_fit=sum(row["fits"] is False for row in rows),
        )

    def _why_unpredictable(self, point: Workload, outside: list[str]) -> str | None:
        if not self._model:
            measured = counted(len(self._ran), "measurement")
            return f"its series has {measured}; {FEWEST_ROWS} are needed"
        if point.batch == MAX:
            return "its batch is still to be found"
        unlearned = ", ".join(name for name in outside if name in self._constant)
        return f"only one value of {unlearned} was measured" if unlearned else None

    def _outside(self, sizes: Sizes) -> list[list[str]]:
        """Return for each workload the names of its sizes that lie outside the measured range."""
        names: list[list[str]] = [[] for _ in sizes.work]
        columns = sizes.axes | sizes.totals
        for name, (low, high) in self._ranges.items():
            for index in np.flatnonzero((columns[name] < low) | (columns[name] > high)):
                names[index].append(name)
        return names


def _refused(known: list[tuple[Workload, Row]]) -> Iterator[Workload]:
    """Yield the workloads that are known not to fit."""
    for point, row in known:
        if row["status"] == "does_not_fit":
            halved_to_the_end = row["detail_code"] == NO_BATCH_FITS
            yield point.with_batch(1 if halved_to_the_end else row["batch"])
        elif row["capped"]:
            yield point
