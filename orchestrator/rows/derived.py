"""An imported row, completed with all that follows from what its file states."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable

from orchestrator.datasheets import imported_peaks
from orchestrator.kinds import FIXED_COLUMNS, kind_of
from orchestrator.rows.aggregate import spread_of_interval
from orchestrator.rows.built_in import MARK, built_in_counts, built_in_workload, other_cells
from orchestrator.rows.cells import Numbers, has_id
from orchestrator.rows.grouping import grouped
from orchestrator.rows.identity import identify, typed_axes
from orchestrator.rows.points import own_cells, request_of, workload_with
from orchestrator.rows.rates import peak_precision, rates
from orchestrator.rows.release_0_1 import guess_detail_code
from orchestrator.rows.tokens import step_tokens
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import COLUMN_TYPES, INPUTS, Row
from orchestrator.spec.model_axes import LONGEST_NAME
from orchestrator.spec.point import idle_axes
from orchestrator.units import abridged, format_flops
from workers.models import MODELS
from workers.workload import SETTINGS, Workload

# A rate that needs only the row's other columns is never taken from the file.
_DERIVED = {name for name, inputs in INPUTS.items() if COLUMN_TYPES.keys() >= set(inputs)}
_TAKEN = COLUMN_TYPES.keys() - _DERIVED - {"point_id", "measurement_id", "requested_axes"}
_RATE_ROUNDING = 0.01
_MOST_MISSES = 20  # an argument with a capital letter makes every guess for its model a slow miss
_NAMES_SHOWN = 5


def some(names: Iterable[str]) -> str:
    return ", ".join(abridged(names, _NAMES_SHOWN))


class _Notices(dict[str, dict[str, None]]):
    """Names are gathered under each heading, so that a fact about many rows is said once."""

    def add(self, heading: str, *names: str) -> None:
        for name in names:
            self.setdefault(heading, {})[name] = None

    def lines(self) -> list[str]:
        return [f"{heading}: {', '.join(names)}." for heading, names in self.items()]


class Deriver:
    """Completes the rows of one file, and keeps note of all that it assumed or changed."""

    def __init__(self, numbers: Numbers, columns: Container[str]) -> None:
        self._numbers = numbers
        self._columns = columns
        self._axes = defaultdict[str, set[str]](set)  # of each model that is not built in
        self._uncounted: dict[str, None] = {}  # the models among those that have no `params`
        self._misses = Counter[str]()  # each model's ids for which no axes could be guessed
        self._peaks: dict[str, None] = {}
        self._read, self._assumed = _Notices(), _Notices()

    def column_notices(self) -> list[str]:
        by_axes = grouped(self._axes, lambda model: ", ".join(sorted(self._axes[model])))
        taken = [f"Taken as axes of {some(by_axes[axes])}: {axes}." for axes in by_axes if axes]
        return taken + self._read.lines()

    def figure_notices(self) -> list[str]:
        models = some(self._uncounted)
        unknown = [f"The size is unknown, without a `params`, of {models}."] if models else []
        return [*self._assumed.lines(), *unknown, *self._peaks]

    def complete(self, given: Row, written: Row) -> Row:
        """Return the whole row. `written` has the models' own cells as they stand in the file."""
        stated, own = given | self._settings(given), own_cells(given)
        if "batch_requested" not in self._columns:
            stated["batch_requested"] = given["batch"]
        request = self._request(stated, written)
        ours = built_in_workload(stated, own, request, self._numbers)
        if request and not ours:
            own = typed_axes(own, request, self._columns)
        ran = ours or self._other_model(stated, own)
        ids, edited = identify(stated, ran, request)
        row = {name: stated[name] for name in stated.keys() & _TAKEN} | ids
        if ours:
            counts = self._counts(ours, stated, own)
            # An export whose axes were edited has another point's counts.
            row = row | counts if edited and has_id(stated) else counts | row
        row["model_axes"] = {name.lower(): value for name, value in ran.model_axes}
        if kind := kind_of(given):
            row["model_axes"] |= {name: given[name] for name in kind.columns if name in given}
        row |= {"origin": "imported", "capped": ran.batch < row.get("batch_requested", 0)}
        if row["status"] != "ok":
            row.pop("step_ms", None)
        row.setdefault("detail_code", guess_detail_code(row.get("detail", "")))
        if "step_ms_spread" not in row:
            row["step_ms_spread"] = spread_of_interval(row)
        row["step_tokens"] = step_tokens(ran) or _stated_tokens(stated)
        row |= self._rates(row)
        self._note_changes(given, row)
        return row

    def _settings(self, given: Row) -> Row:
        """An axis that the file lacks is at its default, as in an export from before it existed."""
        settings = {name: given.get(name, AXES[name].default) for name in SETTINGS}
        for name in settings.keys() - given.keys():
            types = AXES[name].device_types
            if types and given.get("device_type") not in (None, *types):
                settings[name] = AXES[name].idle
        for name in ("mode", "precision"):
            if name not in given:
                self._assumed.add("Assumed where the file gives none", f"{name}={settings[name]}")
        return settings | idle_axes(settings["framework"], settings["mode"])

    def _request(self, stated: Row, written: Row) -> Row | None:
        """A row whose id was emptied is whatever its other columns say."""
        if "point_id" not in stated:
            return None
        model = stated["model"]
        if "requested_axes" not in stated and self._misses[model] >= _MOST_MISSES:
            return None
        request = request_of(stated, written)
        self._misses[model] += not request and has_id(stated) and model not in MODELS
        return request

    def _other_model(self, stated: Row, axes: Row) -> Workload:
        name = stated["model"]
        if name in MODELS:
            self._read.add(
                "Not taken for the built-in model, as other columns or counts set it apart "
                f"(true in a column `{MARK}` overrules that)",
                name,
            )
            if not other_cells(name, axes):
                axes = axes | {MARK: False}  # or it would be the built-in one in every analysis
        for axis in axes:
            if not axis.isidentifier() or len(axis.encode()) > LONGEST_NAME:
                raise ValueError(f"'{axis}' cannot name an axis; rename its column")
        self._axes[name].update(map(str.lower, axes))
        if "params" not in stated and ":" not in name:
            self._uncounted[name] = None
        return workload_with(stated, tuple(sorted(axes.items())), built_in=False)

    def _counts(self, ran: Workload, stated: Row, own: Row) -> Row:
        if "flops" not in stated:
            self._assumed.add("Taken for the built-in model, and given its counts", ran.model)
        unused = sorted(own.keys() - {MARK, *MODELS[ran.model].axes})
        self._read.add("Left out, as no column or axis of the built-in model", *unused)
        return built_in_counts(ran)

    def _rates(self, row: Row) -> Row:
        if "step_ms" not in row:
            return {}
        peak, bandwidth = imported_peaks(row["device"], peak_precision(row), row["chips"])
        if row.get("peak_flops_per_s"):
            return rates(row, row["peak_flops_per_s"], bandwidth)
        where = f"{row['device']} in {peak_precision(row)}"
        if not peak:
            lacks = "has no known peak; give `peak_flops_per_s` for its utilization"
            self._peaks[f"{where} {lacks}."] = None
            return rates(row, None, bandwidth)
        self._peaks[f"{where} is taken to peak at {format_flops(peak)}/s."] = None
        return rates(row, peak, bandwidth) | {"peak_source": "datasheet"}

    def _note_changes(self, given: Row, row: Row) -> None:
        kept = row["model_axes"] | row
        for name, value in given.items():
            now = kept.get(name)
            if now == value or name == "origin":
                continue
            if now is None and name in FIXED_COLUMNS:
                self._read.add("Left out where the row's other columns give it no meaning", name)
            elif name in COLUMN_TYPES and not _is_rounded(value, now):
                self._read.add("Replaced by what follows from the row's other columns", name)


def _stated_tokens(row: Row) -> int | None:
    """Another tool's file may give a rate of tokens, and not the length of its sequences."""
    from_rate = row.get("tokens_per_s", 0) * row.get("step_ms", 0) / 1000
    return row.get("step_tokens") or (round(from_rate) if 0.5 < from_rate < 2**53 else None)


def _is_rounded(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):
        return math.isclose(stated, derived, rel_tol=_RATE_ROUNDING)
    return False
